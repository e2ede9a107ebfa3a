/* What a config.patch, config.set or config.apply would do to OpenClaw's config. */
#pragma once

#include "base/json.h"

/* What the gateway shows in place of a secret. Sent back, it keeps the secret. */
#define CONFIG_REDACTED "__OPENCLAW_REDACTED__"

/* In the payload of config.get, the config that a write starts from. Borrowed; NULL if missing. */
json_t *config_of_answer(const json_t *payload);

/* A new reference to the object that the JSON5 in params.raw spells. */
MUST_USE json_t *config_raw(const json_t *params, struct error *err);

/*
 * A new config: before, patched as the gateway does it. Null deletes, objects merge, and arrays of
 * objects merge by id unless replace_paths (an array, or NULL) names them.
 */
MUST_USE json_t *config_merge(const json_t *before, const json_t *patch,
                              const json_t *replace_paths);

/* A new reference to the config as the call would leave it. */
MUST_USE json_t *config_after(const json_t *before, struct slice method, const json_t *params,
                              struct error *err);

/*
 * A new array of {path, before, after}, one for each leaf that differs; a side that lacks the leaf
 * is left out. Arrays and empty objects are leaves. Paths are dotted, and spelt as in a scope: a
 * key's dots, stars and bytes that no scope may hold are percent-encoded. Either config may be
 * NULL.
 */
MUST_USE json_t *config_changes(const json_t *before, const json_t *after);

/* The same for the payload of config.get and a call's result, less what only seems to differ. */
MUST_USE json_t *config_changes_since(const json_t *payload, const json_t *after);
