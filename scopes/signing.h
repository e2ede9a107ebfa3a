/* The keys that sign tokens, as the rest of the daemon sees them. */
#pragma once

#include "scopes/tokens.h"

/* A new JWK set (RFC 7517): the signing key first, then each older one that has a live token. */
MUST_USE json_t *signing_jwks(const struct tokens *tokens);

/* Signs with a new key from now on, and destroys those without a live token. Waits on the disk. */
MUST_USE bool signing_rotate(struct tokens *tokens, const char *user, tokens_done_fn *done,
                             void *ctx, struct error *err);
