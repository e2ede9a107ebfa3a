/*
 * Signed JWTs, and the only code that sees libjwt. Alone, its decoder skips the signature for an
 * empty key, takes HS256 keyed with the public PEM, passes duplicate claims and unknown `crit`
 * headers, and crashes on a huge token. So it gets only text that is already known to be well
 * formed.
 */
#pragma once

#include "scopes/jwt/keys.h"

#define JWS_MAX_LEN 8192

/* Appends the compact form of claims, signed with the ring's first key. */
MUST_USE bool jws_sign(const struct keyring *ring, const json_t *claims, struct buf *out,
                       struct error *err);

/* A new reference to the claims, which nothing vouches for. */
MUST_USE json_t *jws_peek(struct slice text, struct error *err);

/* Whether one of the ring's keys signed text. The claims are the caller's to check. */
MUST_USE bool jws_verify(const struct keyring *ring, struct slice text, struct error *err);
