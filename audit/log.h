/*
 * Reading the log, from any thread or process. These see what is committed, archived or not. A
 * search passes over an archive that was moved away, and notes it for log_take_missing.
 */
#pragma once

#include "audit/checkpoint.h"
#include "audit/filter.h"

struct store;

/* The records from first up to, but not including, end. */
struct range {
	uint64_t first;
	uint64_t end;
};

#define WHOLE_LOG ((struct range){ 0, UINT64_MAX })

/* Appends the latest checkpoint to text, which may be NULL. */
MUST_USE bool log_head(struct store *store, struct tree_head *head, struct buf *text,
                       struct error *err);
MUST_USE bool log_public_key(struct store *store, struct log_key *key, struct error *err);

/* Gets a copy that is valid during the call. It runs outside any transaction, so it may be slow. */
typedef bool log_each_fn(void *ctx, struct slice line, struct error *err);

/* Each record in range that matches, oldest first. filter may be NULL. */
MUST_USE bool log_each(struct store *store, const struct filter *filter, struct range range,
                       log_each_fn *each, void *ctx, struct error *err);
/* Moves range->first up, so that no more than the latest count matches are left. */
MUST_USE bool log_keep_latest(struct store *store, const struct filter *filter, struct range *range,
                              uint64_t count, struct error *err);

/* The time of the first record, also where its archive is absent. Leaves *time if there is none. */
MUST_USE bool log_began(struct store *store, struct time_text *time, struct error *err);
/* A new array that describes each archive, oldest first, and says whether it is `present`. */
MUST_USE json_t *log_archives(struct store *store, struct error *err);
/* A new array of the archives that were needed and absent since the last call; NULL if none was. */
MUST_USE json_t *log_take_missing(struct store *store);

/* Adds to the filter's tokens all that were derived from them, at any depth. */
MUST_USE bool log_add_descendants(struct store *store, struct filter *filter, struct error *err);

/* A new array of base64 hashes. Each has been checked against head. */
MUST_USE json_t *log_prove_record(struct store *store, const struct tree_head *head, uint64_t seq,
                                  struct error *err);
MUST_USE json_t *log_prove_growth(struct store *store, const struct tree_head *head, uint64_t older,
                                  struct error *err);
/* False unless hashes is such an array. */
MUST_USE bool proof_from_json(const json_t *hashes, struct proof *proof);
