#include "control/lockdown.h"

#include "audit/store.h"
#include "base/emit.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

/* Each changes the gateway, or trusts more than before, while someone suspects an attack. */
static const struct refused_op {
	const char *name;
	const char *param; /* only with this; or NULL */
	const char *what;
} refused_ops[] = {
	{ "upstream.rotate", NULL, "`gatelatch upstream rotate`" },
	{ "drift.accept", NULL, "`gatelatch drift accept`" },
	{ "approvals.approve", "grantMs", "`gatelatch approvals approve --for`" },
	{ "approvals.approve", "always", "`gatelatch approvals approve --always`" },
};

static bool
applies(const struct refused_op *refused, const struct op *op)
{
	const json_t *value =
	    refused->param ? json_object_get(op->params, refused->param) : json_true();

	return json_is_true(value) || json_number_value(value) != 0;
}

/* The op's row that applies, else any of its rows. */
static const struct refused_op *
find_refused(const struct op *op)
{
	const struct refused_op *found = NULL;

	for (size_t i = 0; i < COUNT(refused_ops); i++) {
		const struct refused_op *each = &refused_ops[i];

		if (strcmp(each->name, op->name) != 0)
			continue;
		found = each;
		if (applies(each, op))
			break;
	}
	return found;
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
	if (!tokens_locked_down(op->dispatcher->tokens) || !applies(refused, op))
		return true;

	bool admitted = insists && (op->rights & RIGHT_ADMIN);

	emit_str(&members, "event", admitted ? "insisted" : "refused");
	emit_str(&members, "user", op->user);
	emit_str(&members, "method", op->name);
	store_append(op->dispatcher->store, "lockdown", buf_slice(&members));
	return admitted || error_as(err, "lockdown",
	                            "gatelatch is in lockdown; lift it first, or have an admin add "
	                            "--insist to %s",
	                            refused->what);
}
