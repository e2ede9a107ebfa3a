/* Starting and lifting a lockdown. */
#include "daemon/control/ops.h"
#include "daemon/control/ops_token.h"
#include "daemon/lockdown.h"
#include "gateway/halt.h"
#include "scopes/lockdown.h"

/* Anyone may know of a lockdown, but not of the jobs. */
static json_t *
describe(const struct op *op)
{
	json_t *state = lockdown_describe(daemon_of(op)->tokens);

	if (op->rights & (RIGHT_ADMIN | RIGHT_APPROVE | RIGHT_AUDIT))
		halt_describe(daemon_of(op)->halt, state);
	return state;
}

/* An approver who sees something wrong may stop everything; only an admin starts it again. */
static void
start(struct op *op)
{
	struct error err;

	if (!(op->rights & (RIGHT_ADMIN | RIGHT_APPROVE))) {
		op_fail(op,
		        error_fill(&err, REASON_NOT_PERMITTED, 0,
		                   "%s may not start a lockdown; gatelatch.yaml lists the admins "
		                   "and approvers who may",
		                   op->user));
		return;
	}
	lockdown_begin(daemon_of(op), op->user, token_op_in_force, op);
	op->data = describe(op);
}

static void
lifted(void *ctx, const struct error *err)
{
	struct op *op = ctx;

	op->data = describe(op);
	token_op_durable(op, err);
}

static void
lift(struct op *op)
{
	lockdown_end(daemon_of(op), op->user, lifted, op);
}

static void
get(struct op *op)
{
	op_done(op, describe(op));
}

const struct op_type lockdown_ops[] = {
	{ "lockdown.start", RIGHT_ANY, start },
	{ "lockdown.lift", RIGHT_ADMIN, lift },
	{ "lockdown.get", RIGHT_ANY, get },
	/* The plugin asks before each turn. */
	{ "lockdown.get", RIGHT_AGENT, get },
	{ 0 },
};
