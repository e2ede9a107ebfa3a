/* What the policy's rules decide for the uses of one effect that a role's scopes cover. */
#pragma once

#include "base/json.h"
#include "policies/catalog/catalog.h"
#include "policies/policy.h"

/* A new object: the decision of each rule that decides some use of effect within scopes. */
MUST_USE json_t *rulings_find(const struct policy *policy, const struct scopes *scopes,
                              const struct effect *effect);

/* Whether a scope is for that effect, or for a method that always has it. */
bool scope_is_for(const struct policy *policy, struct scope held, const struct effect *effect);
