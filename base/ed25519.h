/* Checking an Ed25519 signature, with OpenSSL. */
#pragma once

#include "base/slice.h"

/* key is the 32 raw bytes of a public key. */
MUST_USE bool ed25519_verify(struct slice key, struct slice message, struct slice signature);
