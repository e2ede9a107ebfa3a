/* The SHA256_* calls need no allocation and no provider lookup, which EVP's cost each time. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/encode.h"

struct digest
sha256(struct slice bytes)
{
	return sha256_parts(&bytes, 1);
}

struct digest
sha256_parts(const struct slice *parts, size_t count)
{
	struct digest digest;
	SHA256_CTX state;
	bool good = SHA256_Init(&state);

	for (size_t i = 0; good && i < count; i++)
		good = SHA256_Update(&state, parts[i].ptr, parts[i].len);
	if (!good || !SHA256_Final(digest.bytes, &state))
		abort();
	return digest;
}

struct digest_text
sha256_hex(struct slice bytes)
{
	autobuf struct buf hex = { 0 };
	struct digest digest = sha256(bytes);
	struct digest_text out;

	hex_encode(&hex, slice_at(digest.bytes, sizeof(digest.bytes)));
	memcpy(out.text, hex.data, sizeof(out.text));
	return out;
}

struct digest
hmac_sha256(struct slice key, struct slice bytes)
{
	struct digest digest;

	if (!HMAC(EVP_sha256(), key.ptr ? key.ptr : "", (int)key.len,
	          (const unsigned char *)bytes.ptr, bytes.len, digest.bytes, NULL))
		abort();
	return digest;
}

void
sha1(struct slice bytes, unsigned char out[SHA1_SIZE])
{
	SHA_CTX state;

	if (!SHA1_Init(&state) || !SHA1_Update(&state, bytes.ptr, bytes.len) ||
	    !SHA1_Final(out, &state))
		abort();
}

bool
secret_eq(struct slice a, struct slice b)
{
	return a.len == b.len && CRYPTO_memcmp(a.ptr, b.ptr, a.len) == 0;
}
