/*
 * How `harden`, which edits OpenClaw's config with or without a daemon, keeps its own changes from
 * being taken for drift: it notes each in the state folder beforehand.
 */
#pragma once

#include "audit/redact.h"
#include "base/json.h"

MUST_USE bool note_leave(const char *home, const char *user, json_t *before, json_t *after,
                         struct error *err);

/*
 * If the note's latest changes make exactly this one, removes it and returns its user, to be freed.
 * Both configs are redacted, as the history keeps them.
 */
MUST_USE char *note_take(const char *home, struct redactor *redactor, json_t *before,
                         json_t *after);
