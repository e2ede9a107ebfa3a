#include "base/seal.h"

#include <limits.h>

#include <openssl/evp.h>

#include "base/file.h"
#include "base/random.h"

#define NONCE_SIZE 12
#define TAG_SIZE 16

bool
seal_key_load(const char *path, struct seal_key *key, struct error *err)
{
	CLEANUP(buf_wipe) struct buf saved = { 0 };

	if (access(path, F_OK) != 0 && errno == ENOENT) {
		random_bytes(key->bytes, sizeof(key->bytes));
		return file_create(path, slice_at(key->bytes, sizeof(key->bytes)), 0600, err);
	}
	if (!file_read(path, sizeof(key->bytes), &saved, err) && err->errnum != 0)
		return false;
	if (saved.len != sizeof(key->bytes))
		return error_set(
		    err,
		    "%s is not a key of %zu bytes; restore it from a backup, or remove it "
		    "to have a new one made",
		    path, sizeof(key->bytes));
	memcpy(key->bytes, saved.data, sizeof(key->bytes));
	return true;
}

/* Sealing writes the tag; unsealing checks it. */
static bool
run_cipher(struct buf *out, const struct seal_key *key, bool sealing, const void *nonce, void *tag,
           struct slice label, struct slice in)
{
	EVP_CIPHER_CTX *ctx = EVP_CIPHER_CTX_new();
	unsigned char *to = (unsigned char *)buf_reserve(out, in.len + TAG_SIZE);
	int len = 0;
	bool ok = ctx && in.len < INT_MAX &&
	          EVP_CipherInit_ex(ctx, EVP_aes_256_gcm(), NULL, key->bytes, nonce, sealing) &&
	          EVP_CipherUpdate(ctx, NULL, &len, (const void *)label.ptr, (int)label.len) &&
	          EVP_CipherUpdate(ctx, to, &len, (const void *)in.ptr, (int)in.len) &&
	          (sealing || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
	          EVP_CipherFinal_ex(ctx, to, &len) &&
	          (!sealing || EVP_CIPHER_CTX_ctrl(ctx, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));

	EVP_CIPHER_CTX_free(ctx);
	buf_grew(out, ok ? in.len : 0);
	return ok;
}

void
seal(struct buf *out, const struct seal_key *key, struct slice label, struct slice plain)
{
	unsigned char nonce[NONCE_SIZE];
	unsigned char tag[TAG_SIZE];

	random_bytes(nonce, sizeof(nonce));
	buf_add(out, slice_at(nonce, sizeof(nonce)));
	if (!run_cipher(out, key, true, nonce, tag, label, plain))
		abort();
	buf_add(out, slice_at(tag, sizeof(tag)));
}

bool
unseal(struct buf *out, const struct seal_key *key, struct slice label, struct slice sealed)
{
	unsigned char tag[TAG_SIZE];
	struct slice cipher = slice_skip(sealed, NONCE_SIZE);

	if (cipher.len < TAG_SIZE)
		return false;
	memcpy(tag, slice_skip(cipher, cipher.len - TAG_SIZE).ptr, TAG_SIZE);
	return run_cipher(out, key, false, sealed.ptr, tag, label,
	                  slice_head(cipher, cipher.len - TAG_SIZE));
}
