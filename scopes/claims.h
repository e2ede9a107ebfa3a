/* What the JWT of an access token says. */
#pragma once

#include "scopes/tokens.h"

/* A new reference to the claims of an access token. */
MUST_USE json_t *claims_of(const struct token *token);
