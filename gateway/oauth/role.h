/* A grant or API key can outlast many policies, so each use of it looks at its role again. */
#pragma once

#include "policies/policy.h"
#include "scopes/tokens.h"

/* Adds to out what both the grant and its role, as that is now, allow. Fails if that is nothing. */
MUST_USE bool role_remaining(const struct policy *policy, const struct token *grant,
                             struct scopes *out, struct error *err);
