/* Which calls only stop things, by the catalog's `stops`. */
#pragma once

#include "policies/policy.h"

/* Whether a call does nothing but stop something, such as a turn or a job. */
bool policy_only_stops(const struct policy *policy, struct slice method, struct slice params);
