#include "scopes/jwt/keys.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/crypto.h"
#include "base/encode.h"
#include "base/file.h"

#define KEYS_FILE "keys/tokens.pem"
#define KEYS_FILE_MAX ((size_t)KEYS_MAX * 512)
#define COORDINATE_SIZE 32
#define PEM_BEGIN "-----BEGIN "

static void
key_free(struct signing_key *key)
{
	json_decref(key->jwk);
	buf_wipe(&key->private_pem);
	buf_free(&key->public_pem);
	*key = (struct signing_key){ 0 };
}

static bool
add_coordinate(json_t *jwk, const char *name, const EVP_PKEY *pkey, const char *param)
{
	unsigned char bytes[COORDINATE_SIZE];
	autobuf struct buf text = { 0 };
	BIGNUM *number = NULL;
	bool ok = EVP_PKEY_get_bn_param(pkey, param, &number) == 1 &&
	          BN_bn2binpad(number, bytes, sizeof(bytes)) > 0;

	BN_free(number);
	if (!ok)
		return false;
	base64url_encode(&text, slice_at(bytes, sizeof(bytes)));
	return json_object_set_new(jwk, name, json_string(text.data)) == 0;
}

static bool
describe(struct signing_key *key, const EVP_PKEY *pkey)
{
	autobuf struct buf id = { 0 };

	key->jwk = json_pack("{ss ss}", "kty", "EC", "crv", "P-256");
	if (!add_coordinate(key->jwk, "x", pkey, OSSL_PKEY_PARAM_EC_PUB_X) ||
	    !add_coordinate(key->jwk, "y", pkey, OSSL_PKEY_PARAM_EC_PUB_Y))
		return false;

	autofree char *canonical = json_dumps(key->jwk, JSON_COMPACT | JSON_SORT_KEYS);
	struct digest thumbprint = sha256(slice_of(canonical));

	base64url_encode(&id, slice_at(thumbprint.bytes, sizeof(thumbprint.bytes)));
	json_object_update_new(
	    key->jwk, json_pack("{ss ss ss}", "kid", id.data, "use", "sig", "alg", "ES256"));
	return slice_copy(buf_slice(&id), key->id, sizeof(key->id));
}

static bool
write_pem(struct buf *out, const EVP_PKEY *pkey, bool private)
{
	BIO *bio = BIO_new(BIO_s_secmem());
	char *data = NULL;
	bool ok = bio && (private ? PEM_write_bio_PrivateKey(bio, pkey, NULL, NULL, 0, NULL, NULL)
	                          : PEM_write_bio_PUBKEY(bio, pkey)) == 1;

	if (ok) {
		long len = BIO_get_mem_data(bio, &data);

		buf_add(out, slice_at(data, (size_t)len));
	}
	BIO_free(bio);
	return ok;
}

/* Takes pkey, which may be NULL. */
static bool
key_adopt(struct signing_key *key, EVP_PKEY *pkey)
{
	char curve[32] = "";
	bool ok = pkey && EVP_PKEY_get_group_name(pkey, curve, sizeof(curve), NULL) == 1 &&
	          strcmp(curve, SN_X9_62_prime256v1) == 0 && describe(key, pkey) &&
	          write_pem(&key->private_pem, pkey, true) &&
	          write_pem(&key->public_pem, pkey, false);

	EVP_PKEY_free(pkey);
	/* TLS shares this thread's error queue, and would take a leftover for its own. */
	ERR_clear_error();
	if (!ok)
		key_free(key);
	return ok;
}

static bool
key_generate(struct signing_key *key, struct error *err)
{
	return key_adopt(key, EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256")) ||
	       error_set(err, "OpenSSL cannot make a P-256 key; check its providers");
}

bool
keyring_create(const char *home, struct error *err)
{
	autofree char *folder = xasprintf("%s/keys", home);
	autofree char *path = xasprintf("%s/" KEYS_FILE, home);
	CLEANUP(key_free) struct signing_key key = { 0 };

	if (!folder_make(folder, 0700, err) || !key_generate(&key, err))
		return false;
	return file_create(path, buf_slice(&key.private_pem), 0600, err) || err->errnum == EEXIST;
}

static bool
parse_keys(struct keyring *ring, struct slice text)
{
	BIO *bio = BIO_new_mem_buf(text.ptr, (int)text.len);
	char no_passphrase[] = "";
	char *rest = NULL;
	bool ok = bio != NULL;

	while (ok) {
		long len = BIO_get_mem_data(bio, &rest);

		if (!slice_has(slice_at(rest, (size_t)len), SLICE(PEM_BEGIN)))
			break;
		ok = ring->count < KEYS_MAX &&
		     key_adopt(&ring->keys[ring->count],
		               PEM_read_bio_PrivateKey(bio, NULL, NULL, no_passphrase));
		ring->count += ok;
	}
	BIO_free(bio);
	return ok && ring->count > 0;
}

bool
keyring_load(struct keyring *ring, const char *home, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };
	struct stat status;

	ring->path = xasprintf("%s/" KEYS_FILE, home);
	if (stat(ring->path, &status) != 0)
		return error_as(err, REASON_CONFIG, "%s: %s; `gatelatch init` makes it", ring->path,
		                strerror(errno));
	if (status.st_mode & 077)
		return error_as(err, REASON_CONFIG, "%s is open to other users; chmod 600 it",
		                ring->path);
	buf_reserve(&text, KEYS_FILE_MAX);
	if (status.st_size <= (off_t)KEYS_FILE_MAX &&
	    !file_read(ring->path, KEYS_FILE_MAX, &text, err))
		return false;
	return parse_keys(ring, buf_slice(&text)) ||
	       error_as(err, REASON_CONFIG,
	                "%s is not a list of P-256 private keys; restore it, or remove it and run "
	                "`gatelatch init`, which ends every access token",
	                ring->path);
}

void
keyring_free(struct keyring *ring)
{
	for (size_t i = 0; i < ring->count; i++)
		key_free(&ring->keys[i]);
	free(ring->path);
	*ring = (struct keyring){ 0 };
}

const struct signing_key *
keyring_find(const struct keyring *ring, const char *id)
{
	for (size_t i = 0; id && i < ring->count; i++)
		if (strcmp(ring->keys[i].id, id) == 0)
			return &ring->keys[i];
	return NULL;
}

static bool
save(const struct keyring *ring, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	buf_reserve(&text, KEYS_FILE_MAX);
	for (size_t i = 0; i < ring->count; i++)
		buf_add(&text, buf_slice(&ring->keys[i].private_pem));
	return file_replace(ring->path, buf_slice(&text), 0600, err);
}

bool
keyring_rotate(struct keyring *ring, key_needed_fn *needed, const void *ctx, struct error *err)
{
	/* Borrows the old keys until it is saved. */
	struct keyring next = { .path = ring->path, .count = 1 };

	for (size_t i = 0; i < ring->count; i++) {
		if (!needed(ctx, &ring->keys[i]))
			continue;
		if (next.count == KEYS_MAX)
			return error_set(err, "all %d keys have live tokens; revoke some, or wait",
			                 KEYS_MAX);
		next.keys[next.count++] = ring->keys[i];
	}
	if (!key_generate(&next.keys[0], err) || !save(&next, err)) {
		key_free(&next.keys[0]);
		return false;
	}
	for (size_t i = 0; i < ring->count; i++)
		if (!keyring_find(&next, ring->keys[i].id))
			key_free(&ring->keys[i]);
	*ring = next;
	return true;
}
