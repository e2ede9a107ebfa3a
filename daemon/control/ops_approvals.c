/* The control API for held requests and grants. */
#include "approvals/review.h"
#include "approvals/signature.h"
#include "base/clock.h"
#include "control/follow.h"
#include "daemon/control/ops.h"

static const char *
required_id(struct op *op)
{
	const char *id = json_get_str(op->params, "id");
	struct error err;

	if (!id) {
		error_as(&err, REASON_USAGE, "%s needs an `id`", op->name);
		op_fail(op, &err);
	}
	return id;
}

static void
finish(void *ctx, const json_t *result, const struct error *err)
{
	if (err)
		op_fail(ctx, err);
	else
		op_done(ctx, json_deep_copy(result));
}

static void
get(struct op *op)
{
	const char *id = required_id(op);
	struct error err;

	if (!id)
		return;

	json_t *approval = approvals_get(daemon_of(op)->approvals, id, &err);

	if (approval)
		op_done(op, approval);
	else
		op_fail(op, &err);
}

static void
send_summary(struct op *op, const json_t *approval)
{
	json_auto_t *summary = json_copy((json_t *)approval);
	autobuf struct buf line = { 0 };

	json_object_del(summary, "params");
	json_object_del(summary, "preview");
	json_object_del(summary, "result");
	json_append(&line, summary);
	op_item(op, buf_slice(&line));
}

static const struct following summaries = { send_summary, json_deep_copy };

static bool
send_open(void *ctx, struct slice summary, UNUSED struct error *err)
{
	op_item(ctx, summary);
	return true;
}

static void
watch(struct op *op)
{
	struct error err;

	if (approvals_list(daemon_of(op)->store, send_open, op, &err))
		op_follow(op, daemon_of(op)->approvals, NULL, &summaries);
	else
		op_fail(op, &err);
}

static void
on_approved(void *ctx, const json_t *approval, const struct error *err)
{
	struct op *op = ctx;

	if (!err && json_member_is(approval, "state", "approved") &&
	    !json_is_false(json_object_get(op->params, "wait")))
		op_follow(op, daemon_of(op)->approvals, json_get_str(approval, "id"), &summaries);
	else
		finish(op, approval, err);
}

static bool
read_grant(const json_t *params, int64_t *ms, struct error *err)
{
	const json_t *value = json_object_get(params, "grantMs");
	const json_t *always = json_object_get(params, "always");

	if (always && !json_is_false(always)) {
		*ms = GRANT_ALWAYS;
		return (json_is_true(always) && !value) ||
		       error_as(err, REASON_USAGE,
		                "always is true or false, and goes without grantMs");
	}
	if (!value)
		return true;
	*ms = json_integer_value(value);
	return (*ms >= SECOND_MS && *ms % SECOND_MS == 0) ||
	       error_as(err, REASON_USAGE, "a grant lasts a whole number of seconds, at least one");
}

static void
vote(struct op *op, bool approve)
{
	const char *id = required_id(op);
	struct error err;

	if (!id)
		return;

	struct ballot ballot = {
		.approve = approve,
		.user = op->user,
		.digest = json_get_str(op->params, "digest"),
		.reason = json_get_str(op->params, "reason"),
		.proof = json_object_get(op->params, "proof"),
	};

	if (read_grant(op->params, &ballot.grant_ms, &err))
		approvals_vote(daemon_of(op)->approvals, id, &ballot, on_approved, op);
	else
		op_fail(op, &err);
}

static void
approve(struct op *op)
{
	vote(op, true);
}

static void
deny(struct op *op)
{
	vote(op, false);
}

static void
list_grants(struct op *op)
{
	op_done(op, json_pack("{so}", "grants", approvals_grants(daemon_of(op)->approvals)));
}

static void
revoke_grant(struct op *op)
{
	const char *id = required_id(op);

	if (id)
		approvals_revoke_grant(daemon_of(op)->approvals, id, op->user, finish, op);
}

static void
list_approvers(struct op *op)
{
	op_done(op, json_pack("{so}", "keys", approvers_list(daemon_of(op)->approvals)));
}

static bool
read_key_change(const struct op *op, bool adding, struct key_change *change, struct error *err)
{
	const char *type = json_get_str(op->params, "type");

	*change = (struct key_change){
		.name = json_get_str(op->params, "name"),
		.fingerprint = json_get_str(op->params, "fingerprint"),
		.user = op->user,
		.owner = op->peer.uid == 0 || op->peer.uid == geteuid(),
		.proofs = json_object_get(op->params, "proofs"),
	};
	if (!change->name)
		return error_as(err, REASON_USAGE, "%s needs a `name`", op->name);
	if (adding)
		change->add = signature_key(type ? type : "ssh",
		                            json_slice(json_object_get(op->params, "key")), err);
	return !adding || change->add;
}

static void
change_approvers(struct op *op, bool adding)
{
	autobuf struct buf statement = { 0 };
	struct key_change change;
	struct error err;

	if (!read_key_change(op, adding, &change, &err)) {
		op_fail(op, &err);
	} else if (json_is_true(json_object_get(op->params, "prepare"))) {
		approvers_statement(daemon_of(op)->approvals, &change, &statement);
		op_done(op, json_pack("{ss so}", "namespace", SIGN_APPROVERS, "statement",
		                      json_text(buf_slice(&statement))));
	} else {
		approvers_change(daemon_of(op)->approvals, &change, finish, op);
	}
	json_decref(change.add);
}

static void
add_approver(struct op *op)
{
	change_approvers(op, true);
}

static void
remove_approver(struct op *op)
{
	change_approvers(op, false);
}

const struct op_type approvals_ops[] = {
	{ "approvals.list", RIGHT_APPROVE, query_run },
	{ "approvals.get", RIGHT_APPROVE, get },
	{ "approvals.watch", RIGHT_APPROVE, watch },
	{ "approvals.approve", RIGHT_APPROVE, approve },
	{ "approvals.deny", RIGHT_APPROVE, deny },
	{ "grants.list", RIGHT_APPROVE, list_grants },
	{ "grants.revoke", RIGHT_APPROVE, revoke_grant },
	{ "approvers.list", RIGHT_APPROVE, list_approvers },
	{ "approvers.add", RIGHT_ADMIN, add_approver },
	{ "approvers.remove", RIGHT_ADMIN, remove_approver },
	{ 0 },
};
