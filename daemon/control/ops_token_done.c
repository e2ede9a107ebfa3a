/* Ending an op on tokens once the store has answered. */
#include "daemon/control/ops_token.h"

void
token_op_durable(void *ctx, const struct error *err)
{
	struct op *op = ctx;
	json_auto_t *result = TAKE(op->data);

	if (err)
		op_fail(op, err);
	else
		op_done(op, json_incref(result));
}

void
token_op_in_force(void *ctx, const struct error *err)
{
	struct error unsaved = err ? *err : (struct error){ 0 };

	error_prefix(&unsaved, "it is in force, but would not outlast a restart yet");
	token_op_durable(ctx, err ? &unsaved : NULL);
}
