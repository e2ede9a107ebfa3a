/* The ops that query the log. */
#include "audit/review.h"
#include "daemon/control/ops.h"

/* A query's process has no key, so it is given what needs one. */
static void
review(struct op *op)
{
	if (strcmp(op->name, REVIEW_HASH) == 0)
		review_add_marks(op->params, daemon_of(op)->redactor);
	query_run(op);
}

#define OP(name, right, function) { name, RIGHT_##right, review },

const struct op_type audit_ops[] = { REVIEW_OPS(OP){ 0 } };
