/*
 * The questions that can be asked of the log. The daemon answers each in a process of its own, and
 * a command answers them itself when no daemon runs. docs/reference/control-api.md has their
 * params and results.
 */
#pragma once

#include "base/rpc.h"

#define RECEIPT_VERSION 1
#define REVIEW_HASH "audit.hash"

struct redactor;
struct store;

/* X(the op's name, the right that it needs, its function). */
#define REVIEW_OPS(X)                                   \
	X("audit.query", AUDIT, review_query)           \
	X("audit.count", AUDIT, review_count)           \
	X("audit.timeline", AUDIT, review_timeline)     \
	X("audit.report", AUDIT, review_report)         \
	X("audit.checkpoint", AUDIT, review_checkpoint) \
	X("audit.archives", AUDIT, review_archives)     \
	X("audit.prove", AUDIT, review_prove)           \
	X("audit.receipt", AUDIT, review_receipt)       \
	X("audit.verify", AUDIT, review_verify)         \
	/* It confirms guesses at a redacted secret. */ \
	X(REVIEW_HASH, ADMIN, review_hash)

/* Adds to the params of audit.hash how the log marks their value. */
void review_add_marks(json_t *params, struct redactor *redactor);

/* Blocks. params is an object. Returns a new reference to the result. */
MUST_USE json_t *review_run(struct store *store, const char *op, const json_t *params,
                            rpc_item_fn *item, void *ctx, struct error *err);
