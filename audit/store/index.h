/*
 * The index: for each whole span of 64 records, of 16 such spans, of 16 of those and so on, a
 * summary of its times and of the values in it. A search skips the spans that cannot match. Each
 * summary is written once, after the others of its height, so indexing costs no scattered writes.
 */
#pragma once

#include "audit/record.h"
#include "audit/store/db.h"

/* A span of height h holds 2^h records. */
#define INDEX_LOW 6
#define INDEX_STEP 4
#define INDEX_HIGH 22
#define INDEX_BLOCK (UINT64_C(1) << INDEX_LOW)

/* What a summary holds for a value: a peer by its host, and a method by its area as well. */
uint32_t index_term(enum field field, struct slice text);
/* "cron." of "cron.add"; absent without a dot. */
struct slice method_area(struct slice method);

/* The height comes first, so that the spans which a search compares share their pages. */
struct db_key index_key(uint64_t end, unsigned height);

/* Whether a span of that height ends just before record end. */
static inline bool
index_ends_at(uint64_t end, unsigned height)
{
	return height <= INDEX_HIGH && end % (UINT64_C(1) << height) == 0;
}

/* Replaces out with what the span's summary should be, given the records or spans below it. */
void index_summarise(struct txn *txn, uint64_t end, unsigned height, struct buf *out);
/* Stores the summaries of the spans that end just before record end. */
void index_extend(struct txn *txn, uint64_t end, struct buf *scratch);

/* A view of a stored summary. */
struct summary {
	struct slice earliest;
	struct slice latest;
	bool crowded; /* it had too many terms to list, so it may hold any */
	struct slice terms;
};

bool index_get(struct txn *txn, uint64_t end, unsigned height, struct summary *summary);
bool summary_has(const struct summary *summary, uint32_t term);
