#include "base/verify.h"

#include <openssl/err.h>
#include <openssl/evp.h>

bool
key_verify(EVP_PKEY *key, const char *hash, struct slice message, struct slice signature)
{
	EVP_MD_CTX *ctx = EVP_MD_CTX_new();
	bool ok = key && ctx &&
	          EVP_DigestVerifyInit_ex(ctx, NULL, hash, NULL, NULL, key, NULL) == 1 &&
	          EVP_DigestVerify(ctx, (const void *)signature.ptr, signature.len,
	                           (const void *)message.ptr, message.len) == 1;

	EVP_MD_CTX_free(ctx);
	/* TLS shares this thread's error queue, and would take a leftover for its own. */
	ERR_clear_error();
	return ok;
}

bool
ed25519_verify(struct slice key, struct slice message, struct slice signature)
{
	EVP_PKEY *public =
	    EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, (const void *)key.ptr, key.len);
	bool ok = key_verify(public, NULL, message, signature);

	EVP_PKEY_free(public);
	return ok;
}
