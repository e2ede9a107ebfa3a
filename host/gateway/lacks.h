/* What a config names and the gateway's jail will not have, for its operator to read beforehand. */
#pragma once

#include "config/openclaw.h"

/*
 * A new array of {name, why, fix}; NULL if it cannot be jailed at all. policy is the operator's
 * file, and may be missing.
 */
MUST_USE json_t *lacks_find(const struct openclaw *oc, json_t *needs, const char *policy,
                            struct error *err);
