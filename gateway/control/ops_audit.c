/* The log's questions, each on a thread of its own. */
#include "audit/review.h"
#include "gateway/control/op.h"
#include "gateway/daemon.h"

static json_t *
review(const struct op *op, rpc_item_fn *item, void *ctx, struct error *err)
{
	return review_run(op->daemon->store, op->name, op->params, item, ctx, err);
}

#define OP(name, right, function) { name, RIGHT_##right, .run_apart = review },

const struct op_type audit_ops[] = { REVIEW_OPS(OP){ 0 } };
