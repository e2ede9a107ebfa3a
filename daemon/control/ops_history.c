/* Versions, drift and restores. Each op first looks at the gateway, to be current. */
#include "audit/store.h"
#include "base/alloc.h"
#include "daemon/control/ops.h"
#include "daemon/restore.h"
#include "gateway/upstream.h"
#include "history/history.h"

#define RESTORE_SCOPES "persona:write cron:write cron:exec config:write"

/* What an op does once the look is over. stale says why that failed, if it did. */
struct step {
	struct op *op;
	void (*run)(struct op *op, const struct error *stale);
};

struct restoring {
	struct op *op;
	json_t *plan;
	struct scopes scopes;
	struct buf params;
	struct waiter waiter;
};

static void
on_refreshed(void *ctx, const struct error *err)
{
	autofree struct step *step = ctx;

	step->run(step->op, err);
}

static void
refresh_then(struct op *op, void (*run)(struct op *op, const struct error *stale))
{
	struct error err;

	if (!daemon_of(op)->history) {
		error_as(&err, REASON_CONFIG, "the history is turned off in gatelatch.yaml");
		op_fail(op, &err);
		return;
	}

	struct step *step = NEW(struct step);

	*step = (struct step){ op, run };
	history_refresh(daemon_of(op)->history, on_refreshed, step);
}

static const char *
resource_of(const struct op *op)
{
	return json_get_str(op->params, "resource") ?: "";
}

/* A version may come as a number or as text. To be freed; NULL if it was not given. */
static char *
version_of(const struct op *op, const char *key)
{
	const json_t *value = json_object_get(op->params, key);

	if (!value || json_is_null(value))
		return NULL;
	return json_is_string(value) ? slice_dup(json_slice(value))
	                             : json_dumps(value, JSON_ENCODE_ANY);
}

/* What is stored is worth showing without a gateway, so long as the answer says so. */
static void
answer(struct op *op, json_t *result, const struct error *err, const struct error *stale)
{
	if (!result) {
		op_fail(op, err);
		return;
	}
	if (stale)
		json_object_set_new(result, "stale", json_text(slice_of(stale->text)));
	op_done(op, result);
}

static void
list(struct op *op, const struct error *stale)
{
	const struct history *history = daemon_of(op)->history;
	struct error err;
	int64_t from = json_get_int(op->params, "from", 1);
	int64_t limit = json_get_int(op->params, "limit", INT64_MAX);
	json_t *versions =
	    json_object_get(op->params, "resource")
	        ? history_versions(history, resource_of(op), from > 1 ? from : 1, limit, &err)
	        : history_list(history, &err);

	answer(op, versions ? json_pack("{so}", "versions", versions) : NULL, &err, stale);
}

static void
get(struct op *op, const struct error *stale)
{
	autofree char *version = version_of(op, "version");
	struct error err;

	answer(op, history_get(daemon_of(op)->history, resource_of(op), version ?: "current", &err),
	       &err, stale);
}

static void
diff(struct op *op, const struct error *stale)
{
	autofree char *from = version_of(op, "from");
	autofree char *to = version_of(op, "to");
	struct error err;

	answer(op, history_diff(daemon_of(op)->history, resource_of(op), from, to, &err), &err,
	       stale);
}

static void
drift(struct op *op, const struct error *stale)
{
	struct error err;

	answer(op, json_pack("{so}", "drift", history_drift(daemon_of(op)->history, &err)), &err,
	       stale);
}

static void
on_accepted(void *ctx, const struct error *err)
{
	struct op *op = ctx;
	json_auto_t *accepted = op->data;

	answer(op, err ? NULL : TAKE(accepted), err, NULL);
}

/* The param under key, if given, is the version that was on the user's screen. */
static bool
still_as_seen(const struct op *op, const char *key, struct error *err)
{
	const json_t *seen = json_object_get(op->params, key);

	if (!seen || json_is_null(seen))
		return true;
	if (!json_is_integer(seen))
		return error_as(err, REASON_USAGE, "`%s` must be a version's number", key);
	return history_is_at(daemon_of(op)->history, resource_of(op), json_integer_value(seen),
	                     err);
}

static void
accept_drift(struct op *op, UNUSED const struct error *stale)
{
	struct daemon *daemon = daemon_of(op);
	struct error err;

	if (store_writable(daemon->store, &err) && still_as_seen(op, "version", &err))
		op->data = history_accept(daemon->history, resource_of(op), op->user, &err);
	if (op->data)
		store_commit(daemon->store, &(struct change){ 0 }, on_accepted, op);
	else
		op_fail(op, &err);
}

static void
restoring_end(struct restoring *restoring, const char *id, const struct error *err)
{
	waiter_detach(&restoring->waiter);
	json_object_set_new(restoring->plan, "approval", json_string(id ?: ""));
	answer(restoring->op, id ? json_incref(restoring->plan) : NULL, err, NULL);
	json_decref(restoring->plan);
	scopes_free(&restoring->scopes);
	buf_wipe(&restoring->params);
	free(restoring);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	restoring_end(CONTAINER(waiter, struct restoring, waiter), id, NULL);
}

static struct request
request_of(const struct restoring *restoring)
{
	return (struct request){ RESTORE_SUBJECT, &restoring->scopes,
		                 json_slice(json_object_get(restoring->plan, "method")),
		                 buf_slice(&restoring->params) };
}

static void on_judged(void *ctx, const struct verdict *verdict);

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct restoring *restoring = CONTAINER(waiter, struct restoring, waiter);
	struct request request = request_of(restoring);
	struct error err;

	/* That was an earlier, equal restore's uncollected outcome; this one has yet to be held. */
	if (outcome->id) {
		restore_judge(daemon_of(restoring->op), &request, on_judged, restoring);
		return;
	}
	error_as(&err, outcome->reason, "%.*s",
	         SLICE_ARG(outcome->message ? slice_of(outcome->message) : outcome->body));
	restoring_end(restoring, NULL, &err);
}

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct restoring *restoring = ctx;
	autoverdict struct verdict held;
	struct error err;

	verdict_copy(&held, verdict);
	held.decision = DECISION_HOLD;
	restoring->waiter = (struct waiter){ .held = on_held, .done = on_outcome };

	const struct request request = request_of(restoring);
	const struct ask ask = { request, &held,
		                 slice_is(request.method, METHOD_RESTORE) ? APPLY_BY_HISTORY
		                                                          : APPLY_BY_GATEWAY,
		                 .minter = restoring->op->user };

	if (verdict->decision == DECISION_DENY)
		error_as(&err, verdict->reason,
		         "%s (A restore is judged like any call. `gatelatch harden` puts its own "
		         "settings back.)",
		         verdict->message);
	else if (approvals_hold(daemon_of(restoring->op)->approvals, &ask, &restoring->waiter,
	                        &err))
		return;
	restoring_end(restoring, NULL, &err);
}

static void
hold_restore(struct op *op, json_t *plan)
{
	struct restoring *restoring = NEW(struct restoring);
	json_auto_t *params = history_reveal(daemon_of(op)->history, plan);
	struct error err;

	*restoring = (struct restoring){ op, plan };
	json_append(&restoring->params, params);

	struct request request = request_of(restoring);

	if (scopes_parse(&restoring->scopes, SLICE(RESTORE_SCOPES), &err))
		restore_judge(daemon_of(op), &request, on_judged, restoring);
	else
		restoring_end(restoring, NULL, &err);
}

static json_t *
plan_restore(const struct op *op, struct error *err)
{
	const struct daemon *daemon = daemon_of(op);
	const char *agent = json_get_str(op->params, "agent");
	bool partial = json_is_true(json_object_get(op->params, "partial"));
	autofree char *version = version_of(op, "version");

	if (!agent)
		return still_as_seen(op, "seen", err)
		           ? history_plan_restore(daemon->history, resource_of(op), version,
		                                  partial, err)
		           : NULL;

	const struct rewind rewind = {
		agent, slice_is_nocase(slice_of(upstream_default_agent(daemon->upstream)), agent),
		json_get_str(op->params, "to"), partial
	};

	return history_plan_rewind(daemon->history, &rewind, err);
}

static void
restore(struct op *op, const struct error *stale)
{
	struct error err;

	if (stale && strcmp(stale->reason, REASON_NO_UPSTREAM) == 0) {
		op_fail(op, stale);
		return;
	}

	json_t *plan = plan_restore(op, &err);

	if (plan && !json_is_true(json_object_get(op->params, "dryRun")))
		hold_restore(op, plan);
	else
		answer(op, plan, &err, NULL);
}

#define AFTER_REFRESH(step)                   \
	static void run_##step(struct op *op) \
	{                                     \
		refresh_then(op, step);       \
	}

AFTER_REFRESH(list)
AFTER_REFRESH(get)
AFTER_REFRESH(diff)
AFTER_REFRESH(drift)
AFTER_REFRESH(accept_drift)
AFTER_REFRESH(restore)

const struct op_type history_ops[] = {
	{ "history.list", RIGHT_AUDIT, run_list },
	{ "history.get", RIGHT_AUDIT, run_get },
	{ "history.diff", RIGHT_AUDIT, run_diff },
	{ "history.restore", RIGHT_APPROVE, run_restore },
	{ "drift.list", RIGHT_AUDIT, run_drift },
	{ "drift.accept", RIGHT_APPROVE, run_accept_drift },
	{ 0 },
};
