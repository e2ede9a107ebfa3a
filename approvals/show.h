/* A request, as approvals.get gives it, in words for a person. */
#pragma once

#include "base/json.h"

struct screen {
	struct buf *out;
	bool colour;
	size_t columns; /* 0: do not wrap */
	size_t lines;   /* written so far */
};

/* All of it. */
void approval_show(struct screen *screen, const json_t *approval);
/* Its summary and its warnings. */
void approval_show_gist(struct screen *screen, const json_t *approval);
/* What it would change, what came before it, and what a grant has to do with it. */
void approval_show_change(struct screen *screen, const json_t *approval);

/* Appends "in 59m", "3m ago" or "now", for a member that holds a time. */
void approval_when(struct buf *out, const json_t *object, const char *key);
/* A string member, borrowed; empty if there is none. */
const char *approval_text(const json_t *object, const char *key);
