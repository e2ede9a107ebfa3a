/* Checking a signature, with OpenSSL. */
#pragma once

#include <openssl/types.h>

#include "base/slice.h"

/* hash is OpenSSL's name for it, or NULL for Ed25519. A NULL key verifies nothing. */
MUST_USE bool key_verify(EVP_PKEY *key, const char *hash, struct slice message,
                         struct slice signature);

/* key is the 32 raw bytes of a public key. */
MUST_USE bool ed25519_verify(struct slice key, struct slice message, struct slice signature);
