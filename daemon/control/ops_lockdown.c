/* Starting and lifting a lockdown, and the ops that it refuses. */
#include "base/emit.h"
#include "control/dispatch.h"
#include "daemon/control/ops_token.h"
#include "daemon/lockdown.h"
#include "gateway/halt/halt.h"
#include "scopes/lockdown.h"

/* Each changes the gateway, or trusts more than before, while someone suspects an attack. */
static const struct refused_op {
	const char *name;
	const char *param; /* only with this; or NULL */
	const char *what;
} refused_ops[] = {
	{ "upstream.rotate", NULL, "`gatelatch upstream rotate`" },
	{ "drift.accept", NULL, "`gatelatch drift accept`" },
	{ "approvals.approve", "grantMs", "`gatelatch approvals approve --for`" },
};

static const struct refused_op *
find_refused(const struct op *op)
{
	for (size_t i = 0; i < COUNT(refused_ops); i++) {
		const struct refused_op *each = &refused_ops[i];

		if (strcmp(each->name, op->name) == 0)
			return each;
	}
	return NULL;
}

bool
lockdown_admits(struct op *op, struct error *err)
{
	const struct refused_op *refused = find_refused(op);
	bool insists = json_is_true(json_object_get(op->params, "insist"));
	autobuf struct buf members = { 0 };

	if (!refused)
		return true;
	json_object_del(op->params, "insist");
	if (!tokens_locked_down(op->daemon->tokens) ||
	    (refused->param && json_number_value(json_object_get(op->params, refused->param)) == 0))
		return true;

	bool admitted = insists && (op->rights & RIGHT_ADMIN);

	emit_str(&members, "event", admitted ? "insisted" : "refused");
	emit_str(&members, "user", op->user);
	emit_str(&members, "method", op->name);
	store_append(op->daemon->store, "lockdown", buf_slice(&members));
	return admitted || error_as(err, "lockdown",
	                            "gatelatch is in lockdown; lift it first, or have an admin add "
	                            "--insist to %s",
	                            refused->what);
}

/* Anyone may know of a lockdown, but not of the jobs. */
static json_t *
describe(const struct op *op)
{
	json_t *state = lockdown_describe(op->daemon->tokens);

	if (op->rights & (RIGHT_ADMIN | RIGHT_APPROVE | RIGHT_AUDIT))
		halt_describe(op->daemon->halt, state);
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
	if (!tokens_locked_down(op->daemon->tokens))
		halt_announce(op->daemon, op->user);
	lockdown_start(op->daemon->tokens, op->user, token_op_in_force, op);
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
	lockdown_lift(op->daemon->tokens, op->user, lifted, op);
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
