#include "control/dispatch.h"

#include "control/lockdown.h"

/* Also sets op->module. */
static const struct op_type *
find_type(struct op *op, bool agent)
{
	for (const struct op_table *table = op->dispatcher->tables; table->types; table++) {
		op->module = table->module;
		for (const struct op_type *type = table->types; type->name; type++) {
			if (strcmp(type->name, op->name) == 0 &&
			    (type->right == RIGHT_AGENT) == agent)
				return type;
		}
	}
	return NULL;
}

struct op *
op_prepare(const struct op *call, bool agent, struct op_sink sink)
{
	struct op *op = op_new(call, sink);

	op->type = find_type(op, agent);
	return op;
}

static void
refuse_user(struct op *op, enum right right)
{
	const char *list = right == RIGHT_ADMIN     ? "admins"
	                   : right == RIGHT_APPROVE ? "approvers"
	                   : right == RIGHT_AUDIT   ? "auditors"
	                                            : "agents";
	struct error err;

	error_as(&err, REASON_NOT_PERMITTED,
	         "the user %s may not use %s; add them to users.%s in gatelatch.yaml, and restart "
	         "the daemon",
	         op->user, op->name, list);
	op_fail(op, &err);
}

void
op_run(struct op *op)
{
	const struct op_type *type = op->type;
	struct error err;

	if (type == NULL) {
		error_as(&err, REASON_USAGE,
		         "this socket has no op \"%.64s\"; see docs/reference/control-api.md",
		         op->name);
		op_fail(op, &err);
	} else if ((op->rights & type->right) != type->right) {
		refuse_user(op, type->right);
	} else if (!lockdown_admits(op, &err)) {
		op_fail(op, &err);
	} else {
		type->run(op);
	}
}
