/* A timeline's steps. The latest few wait here, so that what only serves one can fold into it. */
#pragma once

#include "audit/review/ask.h"

struct steps;

/* Borrows ask, which gets each step as an item. */
struct steps *steps_new(const struct question *ask);
void steps_free(struct steps *steps);

/* A log_each_fn. */
MUST_USE bool steps_add(void *steps, struct slice line, struct error *err);
MUST_USE bool steps_end(struct steps *steps, struct error *err);
