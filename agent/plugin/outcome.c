/* agent.outcome: how one of the agent's requests ended, for a turn that has moved on. */
#include "agent/plugin/request.h"
#include "approvals/review.h"
#include "approvals/show.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "control/follow.h"

static bool
is_overdue(const json_t *approval)
{
	int64_t at = 0;

	return strcmp(approval_text(approval, "method"), "cron.add") == 0 &&
	       clock_parse(json_slice(json_at(approval, "params.schedule.at")), &at) &&
	       at < clock_now();
}

/* It has nothing that the agent wrote, since the model takes it as a system message. */
static json_t *
describe(const json_t *approval)
{
	const char *method = approval_text(approval, "method");
	const char *state = approval_text(approval, "state");

	return json_pack(
	    "{ss sO* sb sb}", "state", state, "reason",
	    strcmp(state, "denied") == 0 ? json_object_get(approval, "reason") : NULL, "permission",
	    slice_starts(slice_of(method), METHOD_TOOL) || strcmp(method, METHOD_CONNECT) == 0,
	    "overdue", is_overdue(approval));
}

static bool
is_old_news(const json_t *approval, int64_t since)
{
	int64_t ended = 0;

	return !approval_is_open(approval) &&
	       clock_parse(json_slice(json_object_get(approval, "updatedAt")), &ended) &&
	       ended < since;
}

void
plugin_await_outcome(struct op *op)
{
	static const struct following quietly = { .result = describe };
	struct approvals *queue = ((const struct plugin *)op->module)->gate->approvals;
	autofree char *subject = xasprintf("agent:%s", approval_text(op->params, "agent"));
	struct error err;
	json_auto_t *approval = approvals_get(queue, approval_text(op->params, "approval"), &err);

	if (strcmp(approval_text(approval, "subject"), subject) != 0 ||
	    is_old_news(approval, json_get_int(op->params, "since", 0)))
		op_done(op, NULL);
	else if (approval_is_open(approval))
		op_follow(op, queue, approval_text(approval, "id"), &quietly);
	else
		op_done(op, describe(approval));
}
