/* Hashes, from OpenSSL. They abort rather than return a wrong digest. Safe on any thread. */
#pragma once

#include "base/slice.h"

#define SHA1_SIZE 20
#define SHA256_SIZE 32

struct digest {
	unsigned char bytes[SHA256_SIZE];
};

struct digest_text {
	char text[2 * SHA256_SIZE + 1];
};

struct digest sha256(struct slice bytes);
struct digest sha256_parts(const struct slice *parts, size_t count);
struct digest_text sha256_hex(struct slice bytes);
struct digest hmac_sha256(struct slice key, struct slice bytes);

/* For the WebSocket handshake alone. */
void sha1(struct slice bytes, unsigned char out[SHA1_SIZE]);

/* In constant time for equal lengths. */
bool secret_eq(struct slice a, struct slice b);
