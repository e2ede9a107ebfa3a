#include "audit/checkpoint.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/alloc.h"
#include "base/encode.h"
#include "base/file.h"
#include "base/verify.h"

#define ED25519_TYPE "\x01"
#define KEY_ID_SIZE 4
#define SIGNATURE_SIZE 64
#define SIGNATURE_DASH "\xe2\x80\x94 "

struct signer {
	EVP_PKEY *secret;
	struct log_key key;
};

static void
add_key_id(struct buf *out, const struct log_key *key)
{
	struct slice parts[] = { slice_of(key->origin), SLICE("\n" ED25519_TYPE),
		                 slice_at(key->bytes, sizeof(key->bytes)) };
	struct digest hash = sha256_parts(parts, COUNT(parts));

	buf_add(out, slice_at(hash.bytes, KEY_ID_SIZE));
}

void
log_key_format(struct buf *out, const struct log_key *key)
{
	autobuf struct buf id = { 0 };
	autobuf struct buf typed = { 0 };

	add_key_id(&id, key);
	buf_puts(&typed, ED25519_TYPE);
	buf_add(&typed, slice_at(key->bytes, sizeof(key->bytes)));
	buf_printf(out, "%s+", key->origin);
	hex_encode(out, buf_slice(&id));
	buf_putc(out, '+');
	base64_encode(out, buf_slice(&typed));
}

bool
log_key_parse(struct slice text, struct log_key *key, struct error *err)
{
	autobuf struct buf typed = { 0 };
	autobuf struct buf again = { 0 };
	struct slice rest = slice_trim(text);
	struct slice origin;
	struct slice id;

	if (!slice_split(&rest, '+', &origin) || !slice_split(&rest, '+', &id) ||
	    !slice_copy(origin, key->origin, sizeof(key->origin)) || !base64_decode(&typed, rest) ||
	    typed.len != 1 + sizeof(key->bytes))
		return error_set(err, "that is not a log's key: expected ORIGIN+ID+KEY, as "
		                      "`gatelatch audit key` prints it");
	memcpy(key->bytes, &typed.data[1], sizeof(key->bytes));
	log_key_format(&again, key);
	if (!slice_eq(buf_slice(&again), slice_trim(text)))
		return error_set(err, "the log's key does not match its own id; copy it again");
	return true;
}

bool
signer_create(const char *path, struct error *err)
{
	EVP_PKEY *secret = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
	BIO *pem = BIO_new(BIO_s_secmem());
	BUF_MEM *text = NULL;
	bool ok = secret && pem &&
	          PEM_write_bio_PrivateKey(pem, secret, NULL, NULL, 0, NULL, NULL) &&
	          BIO_get_mem_ptr(pem, &text) > 0;

	ok = ok ? file_create(path, slice_at(text->data, text->length), 0600, err)
	        : error_set(err, "OpenSSL cannot make an Ed25519 key");
	BIO_free(pem);
	EVP_PKEY_free(secret);
	return ok;
}

static EVP_PKEY *
read_secret(const char *path, struct error *err)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!file_read(path, 4096, &text, err))
		return NULL;

	BIO *pem = BIO_new_mem_buf(buf_str(&text), (int)text.len);
	/* An empty passphrase, so that OpenSSL never prompts for one. */
	EVP_PKEY *secret = pem ? PEM_read_bio_PrivateKey(pem, NULL, NULL, (char[]){ "" }) : NULL;

	BIO_free(pem);
	if (secret && EVP_PKEY_get_id(secret) == EVP_PKEY_ED25519)
		return secret;
	EVP_PKEY_free(secret);
	error_set(err, "%s is not an Ed25519 private key", path);
	return NULL;
}

struct signer *
signer_open(const char *path, const char *origin, struct error *err)
{
	struct signer *signer = NEW(struct signer);
	size_t len = sizeof(signer->key.bytes);

	signer->secret = read_secret(path, err);
	if (signer->secret &&
	    EVP_PKEY_get_raw_public_key(signer->secret, signer->key.bytes, &len) &&
	    slice_copy(slice_of(origin), signer->key.origin, sizeof(signer->key.origin)))
		return signer;
	if (signer->secret)
		error_set(err, "cannot sign for %s with %s", origin, path);
	signer_close(signer);
	return NULL;
}

void
signer_close(struct signer *signer)
{
	if (signer)
		EVP_PKEY_free(signer->secret);
	free(signer);
}

const struct log_key *
signer_key(const struct signer *signer)
{
	return &signer->key;
}

bool
checkpoint_sign(struct buf *out, const struct signer *signer, const struct tree_head *head,
                struct error *err)
{
	autobuf struct buf body = { 0 };
	autobuf struct buf signature = { 0 };
	unsigned char bytes[SIGNATURE_SIZE];
	size_t len = sizeof(bytes);

	buf_printf(&body, "%s\n%" PRIu64 "\n", signer->key.origin, head->size);
	base64_encode(&body, digest_slice(&head->root));
	buf_putc(&body, '\n');

	EVP_MD_CTX *ctx = EVP_MD_CTX_new();
	bool ok = ctx && EVP_DigestSignInit(ctx, NULL, NULL, NULL, signer->secret) == 1 &&
	          EVP_DigestSign(ctx, bytes, &len, (unsigned char *)body.data, body.len) == 1;

	EVP_MD_CTX_free(ctx);
	if (!ok)
		return error_set(err, "OpenSSL cannot sign a checkpoint");
	add_key_id(&signature, &signer->key);
	buf_add(&signature, slice_at(bytes, len));
	buf_printf(out, "%s\n" SIGNATURE_DASH "%s ", body.data, signer->key.origin);
	base64_encode(out, buf_slice(&signature));
	buf_putc(out, '\n');
	return true;
}

struct note {
	struct slice origin;
	struct slice body; /* what is signed */
	struct slice signatures;
};

static bool
note_parse(struct slice text, struct note *note, struct tree_head *head)
{
	struct slice rest = text;
	struct slice size;
	struct slice root;
	struct slice gap;

	if (!slice_split(&rest, '\n', &note->origin) || !slice_split(&rest, '\n', &size) ||
	    !slice_split(&rest, '\n', &root) || !slice_split(&rest, '\n', &gap) || gap.len > 0)
		return false;
	note->body = slice_head(text, note->origin.len + size.len + root.len + 3);
	note->signatures = rest;
	return slice_to_u64(size, &head->size) && digest_from_base64(root, &head->root);
}

/* Appends the signature, if line holds one that claims to be key's. */
static bool
claims(struct slice line, const struct log_key *key, struct buf *signature)
{
	autofree char *prefix = xasprintf(SIGNATURE_DASH "%s ", key->origin);
	autobuf struct buf id = { 0 };
	autobuf struct buf bytes = { 0 };

	add_key_id(&id, key);
	if (!slice_starts(line, prefix) ||
	    !base64_decode(&bytes, slice_skip(line, strlen(prefix))) ||
	    !slice_eq(slice_head(buf_slice(&bytes), KEY_ID_SIZE), buf_slice(&id)))
		return false;
	buf_add(signature, slice_skip(buf_slice(&bytes), KEY_ID_SIZE));
	return true;
}

bool
checkpoint_open(struct slice text, const struct log_key *key, struct tree_head *head,
                struct error *err)
{
	autobuf struct buf signature = { 0 };
	struct note note;
	struct slice line;

	if (!note_parse(text, &note, head))
		return error_set(
		    err, "it is not a checkpoint as `gatelatch audit checkpoint` prints it");
	if (!slice_is(note.origin, key->origin))
		return error_set(err, "it is of the log %.*s, but the key is that of %s",
		                 SLICE_ARG(slice_head(note.origin, ORIGIN_SIZE)), key->origin);
	while (slice_split(&note.signatures, '\n', &line))
		if (claims(line, key, &signature))
			return ed25519_verify(slice_at(key->bytes, sizeof(key->bytes)), note.body,
			                      buf_slice(&signature)) ||
			       error_set(err, "its signature is wrong");
	return error_set(err, "it has no signature by this key");
}

bool
checkpoint_peek(struct slice text, struct tree_head *head)
{
	struct note note;

	return note_parse(text, &note, head);
}
