/* What the catalog says of a change to OpenClaw's config that no call spells out. */
#pragma once

#include "base/json.h"
#include "policies/policy.h"

/* An effect that the path of one of config_changes has, and that effects does not name; or NULL. */
const char *config_effect_beyond(const struct policy *policy, const json_t *change,
                                 const char *effects);
