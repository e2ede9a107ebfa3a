#include "cli/approvals/decide.h"

#include "approvals/signature.h"
#include "cli/approvals/show.h"
#include "cli/approvals/sign.h"

bool
decide_state_is(const json_t *approval, const char *state)
{
	return strcmp(approval_text(approval, "state"), state) == 0;
}

json_t *
decide_fetch(const struct cli *cli, const char *id, struct error *err)
{
	json_auto_t *approval =
	    cli_call(cli, "approvals.get", json_pack("{so}", "id", json_text(slice_of(id))), err);

	if (!approval ||
	    strcmp(approval_digest(approval).text, approval_text(approval, "digest")) == 0)
		return TAKE(approval);
	error_set(err,
	          "request %s does not match its digest, so it cannot be trusted; run "
	          "`gatelatch audit verify`",
	          id);
	return NULL;
}

static bool
on_progress(UNUSED void *ctx, struct slice item, struct error *err)
{
	json_auto_t *approval = json_parse(item, err);

	if (json_object_get(approval, "waiting"))
		decide_report(approval);
	return approval != NULL;
}

static bool
add_proof(const struct cli *cli, json_t *params, int64_t grant_ms, struct error *err)
{
	autobuf struct buf statement = { 0 };

	approval_statement(&statement, approval_text(params, "digest"), grant_ms);

	json_auto_t *proofs = sign_proofs(cli, SIGN_APPROVAL, buf_slice(&statement), err);

	if (json_array_size(proofs) > 1)
		return error_as(err, REASON_USAGE, "give either --key or --signature, not both");
	json_object_set(params, "proof", json_array_get(proofs, 0));
	return proofs != NULL;
}

json_t *
decide_approve(const struct cli *cli, const json_t *approval, int64_t grant_ms, bool wait,
               struct error *err)
{
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;
	json_auto_t *params = json_pack("{ss ss sb}", "id", approval_text(approval, "id"), "digest",
	                                approval_text(approval, "digest"), "wait", wait);

	if (grant_ms == GRANT_ALWAYS)
		json_object_set_new(params, "always", json_true());
	else if (grant_ms > 0)
		json_object_set_new(params, "grantMs", json_integer(grant_ms));
	if (cli_has(cli, "insist"))
		json_object_set_new(params, "insist", json_true());
	if (!add_proof(cli, params, grant_ms, err) || !cli_connect(cli, &rpc, err) ||
	    !rpc_send(&rpc, "approvals.approve", TAKE(params), err))
		return NULL;

	json_t *result = rpc_receive(&rpc, on_progress, NULL, err);

	if (!result && strcmp(err->reason, REASON_NO_DAEMON) == 0)
		error_wrap(err,
		           "the outcome is not known yet; see `gatelatch approvals show %s` later",
		           approval_text(approval, "id"));
	return result;
}

json_t *
decide_deny(const struct cli *cli, const char *id, const char *reason, struct error *err)
{
	return cli_call(cli, "approvals.deny",
	                json_pack("{so so*}", "id", json_text(slice_of(id)), "reason",
	                          reason ? json_text(slice_of(reason)) : NULL),
	                err);
}

void
decide_report(const json_t *approval)
{
	const char *id = approval_text(approval, "id");
	const char *reason = json_get_str(approval, "reason");

	if (decide_state_is(approval, "pending"))
		cli_say("%s is still pending, with %zu of %d votes.", id,
		        json_array_size(json_object_get(approval, "votes")),
		        (int)json_get_int(approval, "quorum", 1));
	else if (json_object_get(approval, "waiting"))
		cli_say("%s is approved, and will be applied as soon as it can be: %s", id,
		        approval_text(approval, "waiting"));
	else
		cli_say("%s: %s%s%s", id, approval_text(approval, "state"), reason ? ": " : "",
		        reason ? reason : "");
}
