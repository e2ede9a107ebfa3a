/* Moving a skill's key out of OpenClaw's config, to a credential that the daemon adds. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/*
 * Reads orders of the form SKILL:VARIABLE=URL, which may be NULL. Returns a new array of {name,
 * variable, url, host, port, key}, without the keys that have moved already. ours may be NULL.
 */
MUST_USE json_t *keys_plan(const json_t *orders, const json_t *openclaw, const struct config *ours,
                           struct error *err);
/* Puts placeholders in the tree of OpenClaw's config file. */
MUST_USE bool keys_replace(const json_t *moves, json_t *own, struct error *err);
/* Whether keys_store could. A move may have `gateway` and `frames` in place of `variable`. */
MUST_USE bool keys_check(const json_t *moves, const struct config *ours, struct error *err);
/* Writes each key to a file of its own in the state folder, and names it in gatelatch.yaml. */
MUST_USE bool keys_store(const json_t *moves, const struct config *ours, struct error *err);
/*
 * A new array of the names of the credentials whose keys return to their skills when OpenClaw's
 * config goes from before to after. ours may be NULL.
 */
MUST_USE json_t *keys_returning(const json_t *before, const json_t *after,
                                const struct config *ours);
/* Takes out again those that have these names. */
MUST_USE bool keys_drop(const json_t *names, const struct config *ours, struct error *err);
