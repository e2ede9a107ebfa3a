/* The ops that query the log, and archive it. */
#include "audit/review.h"
#include "base/when.h"
#include "daemon/archiver.h"
#include "daemon/control/ops.h"

/* A query's process has no key, so it is given what needs one. */
static void
review(struct op *op)
{
	if (strcmp(op->name, REVIEW_HASH) == 0)
		review_add_marks(op->params, daemon_of(op)->redactor);
	query_run(op);
}

static void
archive(struct op *op)
{
	const char *before;
	struct when when;
	struct error err;

	if (op_params(op, &err, "{ss !}", "before", &before) &&
	    when_parse(slice_of(before), clock_now(), &when, &err))
		archiver_ask(daemon_of(op)->archiver, op, when.first);
	else
		op_fail(op, &err);
}

#define OP(name, right, function) { name, RIGHT_##right, review },

const struct op_type audit_ops[] = {
	{ "audit.archive", RIGHT_ADMIN, archive },
	REVIEW_OPS(OP){ 0 },
};
