/* One question to the log, as the function that answers it sees it. */
#pragma once

#include "audit/log.h"
#include "audit/review.h"

struct question {
	struct store *store;
	const json_t *params;
	rpc_item_fn *item;
	void *ctx;
};

#define DECLARE(name, right, function) \
	MUST_USE json_t *function(const struct question *ask, struct error *err);
REVIEW_OPS(DECLARE)
#undef DECLARE

/*
 * Refuses a param that is not among names, which are separated by spaces, since a misspelt filter
 * would pass for an answer. With a filter, also takes and reads the params that make one.
 */
MUST_USE bool ask_read(const struct question *ask, const char *names, struct filter *filter,
                       struct error *err);

/* Each passes for a missing param, and leaves *out alone. Text is borrowed. */
MUST_USE bool ask_number(const struct question *ask, const char *name, uint64_t *out,
                         struct error *err);
MUST_USE bool ask_text(const struct question *ask, const char *name, struct slice *out,
                       struct error *err);

/* Counts by value, as an object of integers. An absent value is not counted. */
void tally_add(json_t *tally, struct slice value);
/* A new array of {name: value, "count": N}, the largest first; or with by_value, in that order. */
MUST_USE json_t *tally_sorted(json_t *tally, const char *name, bool by_value);
