/* A job's schedule, in words. */
#pragma once

#include "base/json.h"

/*
 * Appends to both; runs gets those of the next few that are certain, a line each. False if the
 * schedule is to be shown as written.
 */
MUST_USE bool schedule_describe(const json_t *schedule, int64_t now, struct buf *words,
                                struct buf *runs);

/* Whether a member is this word, read as loosely as the gateway reads it. */
bool job_word_is(const json_t *object, const char *key, const char *word);
