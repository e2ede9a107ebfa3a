/* A held request, as a person reads it in a terminal. */
#pragma once

#include "base/json.h"

/* Writes the whole request, as approvals.get gives it, to stdout. */
void approval_print(const json_t *approval);
/* Appends "in 59m", "3m ago" or "now", for a member that holds a time. */
void approval_when(struct buf *out, const json_t *object, const char *key);
/* A string member, borrowed; empty if there is none. */
const char *approval_text(const json_t *object, const char *key);
