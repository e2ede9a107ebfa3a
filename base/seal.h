/* Keeps a secret at rest: AES-256-GCM, from OpenSSL, with a random nonce for each message. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct seal_key {
	unsigned char bytes[32];
};

/* Reads the key at path, or makes it, with mode 0600, if there is none. */
MUST_USE bool seal_key_load(const char *path, struct seal_key *key, struct error *err);

/* Both append to out. The label is bound but not stored, so sealed bytes cannot change places. */
void seal(struct buf *out, const struct seal_key *key, struct slice label, struct slice plain);
MUST_USE bool unseal(struct buf *out, const struct seal_key *key, struct slice label,
                     struct slice sealed);
