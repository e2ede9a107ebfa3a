/*
 * How `harden`, which edits OpenClaw's config with or without a daemon, keeps its own change from
 * being taken for drift: it leaves that change in the state folder beforehand.
 */
#pragma once

#include "base/json.h"

MUST_USE bool note_leave(const char *home, const char *user, json_t *before, json_t *after,
                         struct error *err);

/* If the note tells of exactly this change, removes it and returns its user, to be freed. */
MUST_USE char *note_take(const char *home, json_t *before, json_t *after);
