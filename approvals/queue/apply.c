/* From approved to an outcome: judge again, compare with the preview, write `sending`, send. */
#include "approvals/queue/queue.h"
#include "audit/redact.h"
#include "base/clock.h"
#include "base/scan.h"
#include "policies/stops.h"

#define RETRY_MS 500
/* How often the gateway's own guard may refuse a call that still looks current. */
#define MAX_CONFLICTS 3

static const char *
method_to_send(const struct held *held)
{
	const char *rewritten = json_get_str(held->sealed, "sendMethod");

	return rewritten ? rewritten : held_text(held, "method");
}

void
held_read_live(struct held *held, live_state_done_fn *done)
{
	const struct approvals_env *env = &held->queue->env;
	bool rewritten = json_object_get(held->sealed, "sendMethod") != NULL;

	held->live = (struct live_state){
		.caller = held_applier(held) == APPLY_BY_PLUGIN    ? env->plugin
		          : held_applier(held) == APPLY_BY_HISTORY ? env->history
		                                                   : env->gateway,
		.redactor = env->redactor,
		.method = json_string(method_to_send(held)),
		.params = json_object_get(held->sealed, rewritten ? "sendParams" : "params"),
		.secrets = json_get_str(held->sealed, "secrets"),
		.plain = held_applier(held) == APPLY_BY_ASKER,
		.done = done,
	};
	preview_read_live(&held->live);
}

/* Leaves it approved, to be tried again. The reason is saved only if it has changed. */
static void
put_off(struct held *held, const char *why)
{
	struct change change = { .persist = held->state == STATE_SENDING };

	held->retry_at = clock_steady() + RETRY_MS;
	if (held->state == STATE_APPROVED && strcmp(held_text(held, "waiting"), why) == 0) {
		live_state_free(&held->live);
		held->applying = false;
		held->busy = false;
		held_step(held);
		return;
	}

	json_t *reason = json_text(slice_of(why));

	json_object_set(held_draft(held), "waiting", reason);
	held_record(held, &change, "waiting", json_pack("{so}", "reason", reason));
	held_save(held, STATE_APPROVED, &change, NULL);
}

static bool
only_stops(const struct held *held)
{
	const struct approvals_env *env = &held->queue->env;
	const json_t *params = json_object_get(held->sealed, "params");
	autobuf struct buf text = { 0 };

	if (!params || held_applier(held) != APPLY_BY_GATEWAY)
		return false;
	json_append(&text, params);
	return policy_only_stops(env->policy(env->ctx), slice_of(held_text(held, "method")),
	                         buf_slice(&text));
}

/* Why it must not go out at this instant, or NULL. */
static const char *
obstacle(void *ctx)
{
	struct held *held = ctx;
	const struct approvals_env *env = &held->queue->env;
	const struct queued_vote *queued;

	held_check_token(held);
	if (held->cancel)
		return held->cancel;
	if (clock_now() >= held->expires)
		return "it has expired";
	STAILQ_FOREACH (queued, &held->queued_votes, link)
		if (!queued->approve)
			return "an approver is denying it";
	if (held_applier(held) == APPLY_BY_GATEWAY && !env->reachable(env->ctx))
		return "the gateway is not there";
	return env->lockdown(env->ctx, only_stops(held))
	           ? "a lockdown is in force, or gatelatch is stopping"
	           : NULL;
}

/* Once a resource has moved on, a repeated call means a new change, not its old answer. */
static void
outdate_earlier(const struct held *held)
{
	json_t *resource = json_object_get(held->sealed, "resource");
	struct held *other;

	if (!held->live.basis)
		return;
	TAILQ_FOREACH (other, &held->queue->requests, link)
		if (other->state == STATE_APPLIED &&
		    json_equal(json_object_get(other->sealed, "resource"), resource))
			other->outdated = true;
}

static json_t *
redacted_result(const struct held *held, struct slice body)
{
	autobuf struct buf text = { 0 };
	struct error err;

	if (!scan_check(body, &err))
		return NULL;
	redact_json(held->queue->env.redactor, &text, body, NULL);

	json_t *result = json_parse(buf_slice(&text), &err);

	/* A config write answers with the whole config, and a file write with the whole file. */
	json_object_del(result, "config");
	json_object_del(json_object_get(result, "file"), "content");
	/* A node answers with what it found, such as a photo or a place. */
	if (json_object_del(result, "payloadJSON") == 0)
		json_object_del(result, "payload");
	return json_pack("{so*}", "result", result);
}

static void
succeed(struct held *held, struct slice payload)
{
	const char *reply = json_get_str(held->sealed, "reply");

	if (payload.len == 0)
		payload = SLICE("null");
	buf_add(&held->answer, reply ? slice_of(reply) : payload);
	preview_note_write(&held->live, payload, held->queue->revisions);
	outdate_earlier(held);
	held_end(held, STATE_APPLIED, redacted_result(held, payload), "%s", "");
}

static void
end_in_conflict(struct held *held, const char *why)
{
	preview_emit_conflict(&held->live, &held->conflict);
	held_end(held, STATE_STALE, NULL, "%s", why);
}

static void
fail(struct held *held, struct slice error)
{
	autobuf struct buf message = { 0 };

	scan_string(scan_get(error, "message"), &message);
	if (!preview_is_conflict(&held->live, error)) {
		buf_add(&held->answer, error);
		held_end(held, STATE_FAILED, NULL, "the gateway refused it: %s", buf_str(&message));
	} else if (++held->conflicts < MAX_CONFLICTS) {
		put_off(held, "another write came first, so it is being compared again");
	} else {
		end_in_conflict(held, buf_str(&message));
	}
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct held *held = ctx;
	autofree char *why = NULL;

	switch (answer->status) {
	case ANSWER_OK:
		succeed(held, answer->body);
		break;
	case ANSWER_ERROR:
		fail(held, answer->body);
		break;
	case ANSWER_NOT_SENT:
		why = slice_dup(answer->body);
		put_off(held, why);
		/* Each such attempt costs two records. */
		held->retry_at = clock_steady() + 4 * RETRY_MS;
		break;
	case ANSWER_LOST:
		held_end(held, STATE_UNKNOWN, NULL, "%.*s", SLICE_ARG(answer->body));
		break;
	}
}

static void
on_sending(struct held *held, const struct error *err)
{
	autobuf struct buf params = { 0 };
	autobuf struct buf effects = { 0 };
	const json_t *effect;
	size_t i;

	if (err) {
		held->retry_at = clock_steady() + RETRY_MS;
		return;
	}
	if (obstacle(held)) {
		put_off(held, obstacle(held));
		return;
	}
	preview_guarded_params(&held->live, &params);
	json_array_foreach (json_object_get(held->summary, "effects"), i, effect)
		buf_printf(&effects, "%s ", json_string_value(effect));
	held->busy = true;

	struct slice sent = params.len ? buf_slice(&params) : NO_SLICE;
	unsigned native = (unsigned)json_get_int(held->sealed, "native", 0);

	caller_call(held->live.caller,
	            (struct outcall){ method_to_send(held), sent, native, on_answer, held,
	                              buf_str(&effects) },
	            obstacle);
}

/* While it waited, a key may have been removed or the policy made stricter. */
static bool
still_approved(const struct held *held)
{
	const char *grant = json_get_str(held->summary, "grant");

	/* A grant that is gone was revoked. */
	if (grant)
		return grant_covers(json_object_get(held->queue->grants, grant), held);
	return quorum_met(held->queue, held->summary, json_object_get(held->summary, "votes"));
}

static void
on_live_state(struct live_state *live, const struct error *err)
{
	struct held *held = CONTAINER(live, struct held, live);
	struct change change = { 0 };
	struct error why;

	if (err && strcmp(err->reason, REASON_NO_UPSTREAM) == 0) {
		put_off(held, err->text);
	} else if (err) {
		held_end(held, STATE_STALE, NULL, "%s", err->text);
	} else if (!preview_still_true(live, json_object_get(held->sealed, "basis"),
	                               held->queue->revisions, &why)) {
		end_in_conflict(held, why.text);
	} else if (obstacle(held)) {
		put_off(held, obstacle(held));
	} else if (!still_approved(held)) {
		held_end(held, STATE_STALE, NULL,
		         "the votes that approved it no longer meet the policy");
	} else if (held_applier(held) == APPLY_BY_ASKER) {
		buf_puts(&held->answer, "{}");
		held_end(held, STATE_APPLIED, NULL, "%s", "");
	} else {
		held_record(held, &change, "sending", NULL);
		held_save(held, STATE_SENDING, &change, on_sending);
	}
}

/* Whether the call still does what it did when it was held, and may go with the same rights. */
static bool
same_effects(const struct held *held, const struct verdict *verdict)
{
	json_t *effects = json_object_get(held->summary, "effects");
	const char *resource = json_get_str(held->sealed, "resource");
	struct slice rest = slice_of(verdict->effects);
	struct slice effect;

	for (size_t i = 0; slice_split(&rest, ' ', &effect); i++)
		if (!slice_eq(effect, json_slice(json_array_get(effects, i))))
			return false;
	return (json_get_int(held->sealed, "native", 0) & ~(int64_t)verdict->native) == 0 &&
	       json_member_is(held->sealed, "sendMethod", verdict->send_method) &&
	       strcmp(verdict->agent, held_text(held, "agent")) == 0 &&
	       strcmp(verdict->resource, resource ? resource : "") == 0;
}

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct held *held = ctx;
	bool denied = verdict->decision == DECISION_DENY;
	struct slice reason = slice_of(verdict->reason);

	if (obstacle(held)) {
		put_off(held, obstacle(held));
	} else if (denied && slice_is(reason, REASON_NO_UPSTREAM)) {
		put_off(held, verdict->message);
	} else if (denied && slice_is(reason, REASON_DENIED)) {
		json_object_del(held_draft(held), "approver");
		held_end(held, STATE_DENIED, NULL, "the policy now refuses it: %s",
		         verdict->message);
	} else if (denied) {
		held_end(held, STATE_STALE, NULL, "it is no longer valid: %s", verdict->message);
	} else if (!same_effects(held, verdict)) {
		held_end(held, STATE_STALE, NULL, "it would now do something else than was shown");
	} else {
		held_read_live(held, on_live_state);
	}
}

static void
judge_again(struct held *held, struct slice held_scopes)
{
	const struct approvals_env *env = &held->queue->env;
	const json_t *params = json_object_get(held->sealed, "params");
	autoscopes struct scopes scopes = { 0 };
	autobuf struct buf text = { 0 };
	struct error err;

	if (!scopes_parse(&scopes, held_scopes, &err)) {
		held_end(held, STATE_STALE, NULL, "%s", err.text);
		return;
	}
	if (params)
		json_append(&text, params);

	struct request request = {
		.subject = held_text(held, "subject"),
		.scopes = &scopes,
		.method = slice_of(held_text(held, "method")),
		.params = params ? buf_slice(&text) : NO_SLICE,
	};

	env->judge(env->ctx, &request, on_judged, held);
}

static bool
must_take_turns(const struct held *a, const struct held *b)
{
	const char *kind = preview_kind(method_to_send(a));

	if (strcmp(kind, preview_kind(method_to_send(b))) != 0)
		return false;
	/* One file, job or config can go by several names, so all of one kind share a queue. */
	return strcmp(kind, PREVIEW_CALL) != 0 ||
	       strcmp(held_text(a, "resource"), held_text(b, "resource")) == 0;
}

void
held_apply(struct held *held)
{
	struct slice scopes = json_slice(json_object_get(held->sealed, "scopes"));
	const struct held *other;

	if (clock_steady() < held->retry_at)
		return;
	TAILQ_FOREACH (other, &held->queue->requests, link)
		if (other->applying && must_take_turns(held, other))
			return;
	held->applying = true;
	held->busy = true;
	if (obstacle(held))
		put_off(held, obstacle(held));
	else if (scopes.ptr)
		judge_again(held, scopes);
	else
		held_read_live(held, on_live_state);
}
