/*
 * What the gateway may not change at will, in the folders that it can write. It is an array of
 *
 *   pattern   a path in lower case, in which * stands for part of one name
 *   kind      config, persona, code or fixed; see agent/plugin/writes.h
 *   root      the workspace that it lies in, if any
 *   agents    whose that is
 *
 * An entry covers all below it. The first that covers a path decides.
 */
#pragma once

#include "config/openclaw.h"

/* Each is a new array. state is the real path of that folder, and policy the operator's file. */
MUST_USE json_t *kept_find(const struct openclaw *oc, const char *state, json_t *needs,
                           const char *policy);
/* The names at a workspace's root that its agent's jails must leave alone. */
MUST_USE json_t *kept_from_agent(const json_t *kept, const char *root);
