#include "base/ed25519.h"

#include <openssl/err.h>
#include <openssl/evp.h>

bool
ed25519_verify(struct slice key, struct slice message, struct slice signature)
{
	EVP_PKEY *public =
	    EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, (const void *)key.ptr, key.len);
	EVP_MD_CTX *ctx = EVP_MD_CTX_new();
	bool ok = public && ctx && EVP_DigestVerifyInit(ctx, NULL, NULL, NULL, public) == 1 &&
	          EVP_DigestVerify(ctx, (const void *)signature.ptr, signature.len,
	                           (const void *)message.ptr, message.len) == 1;

	EVP_MD_CTX_free(ctx);
	EVP_PKEY_free(public);
	/* TLS shares this thread's error queue, and would take a leftover for its own. */
	ERR_clear_error();
	return ok;
}
