#include "daemon/restore.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "history/history.h"

struct judging {
	struct daemon *daemon;
	struct scopes scopes;
	json_t *steps;
	size_t next;
	bool asking; /* inside judge_request, which may answer at once */
	struct verdict verdict;
	judged_fn *done;
	void *ctx;
};

/* It has every effect of its steps, so that it needs the approvers of each. */
static void
merge(struct verdict *all, const struct verdict *step)
{
	struct slice rest = slice_of(step->effects), effect;

	if (step->decision == DECISION_DENY) {
		verdict_deny(all, step->reason, step->rule, "%s", step->message);
		return;
	}
	all->native |= step->native;
	if (!all->effect[0])
		VERDICT_SET(all->effect, slice_of(step->effect));
	while (slice_split(&rest, ' ', &effect)) {
		autofree char *name = slice_dup(effect);
		size_t len = strlen(all->effects);

		if (!verdict_has_effect(all, name))
			snprintf(&all->effects[len], sizeof(all->effects) - len, "%s%s",
			         len ? " " : "", name);
	}
}

static void judge_rest(struct judging *judging);

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct judging *judging = ctx;

	merge(&judging->verdict, verdict);
	if (judging->asking)
		judging->asking = false;
	else
		judge_rest(judging);
}

/* False if the answer comes later. */
static bool
judge_step(struct judging *judging, const json_t *step)
{
	const json_t *params = json_object_get(step, "params");
	struct slice method = json_slice(json_object_get(step, "method"));
	autoverdict struct verdict verdict = { 0 };
	autobuf struct buf text = { 0 };

	if (slice_is(method, METHOD_PLUGIN_WRITE)) {
		policy_decide_write(judging->daemon->policy, RESTORE_SUBJECT, params, &verdict);
		merge(&judging->verdict, &verdict);
		return true;
	}
	json_append(&text, params);
	judging->asking = true;
	judge_request(
	    &judging->daemon->judge,
	    &(struct request){ RESTORE_SUBJECT, &judging->scopes, method, buf_slice(&text) },
	    on_judged, judging);

	bool answered = !judging->asking;

	judging->asking = false;
	return answered;
}

static void
judge_rest(struct judging *judging)
{
	while (judging->verdict.decision != DECISION_DENY &&
	       judging->next < json_array_size(judging->steps))
		if (!judge_step(judging, json_array_get(judging->steps, judging->next++)))
			return;
	judging->done(judging->ctx, &judging->verdict);
	verdict_free(&judging->verdict);
	scopes_free(&judging->scopes);
	json_decref(judging->steps);
	free(judging);
}

static bool
prepare(struct judging *judging, const struct request *request, struct error *err)
{
	const struct history *history = judging->daemon->history;

	if (!history)
		return error_set(err, "the history is turned off in gatelatch.yaml");
	judging->steps = history_restore_steps(history, request->params, err);
	return judging->steps && scopes_merge(&judging->scopes, request->scopes, err);
}

void
restore_judge(struct daemon *daemon, const struct request *request, judged_fn *done, void *ctx)
{
	struct error err;

	if (!slice_is(request->method, METHOD_RESTORE) ||
	    strcmp(request->subject, RESTORE_SUBJECT) != 0) {
		judge_request(&daemon->judge, request, done, ctx);
		return;
	}

	struct judging *judging = NEW(struct judging);

	*judging =
	    (struct judging){ daemon,
		              .verdict = { DECISION_HOLD, .change = true, .rule = "restore" },
		              .done = done, .ctx = ctx };
	VERDICT_SET(judging->verdict.agent, scan_plain(scan_get(request->params, "agentId")));
	if (!prepare(judging, request, &err))
		verdict_deny(&judging->verdict, REASON_APPROVAL_STALE, "restore", "%s", err.text);
	else if (judge_facts(&daemon->judge).lockdown)
		verdict_deny(
		    &judging->verdict, REASON_DENIED, "lockdown",
		    "gatelatch is in lockdown, and takes no changes until an admin lifts it.");
	judge_rest(judging);
}
