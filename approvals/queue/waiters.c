/* The clients that wait on a request, and what they are told. */
#include "approvals/queue/queue.h"
#include "base/clock.h"

void
waiter_attach(struct waiter *waiter, struct held *held)
{
	struct waiter **at = &held->waiters;

	while (*at)
		at = &(*at)->next;
	*at = waiter;
	waiter->request = held;
	waiter->next = NULL;
	waiter->told = false;
}

void
waiter_detach(struct waiter *waiter)
{
	if (!waiter->request)
		return;

	struct waiter **at = &waiter->request->waiters;

	while (*at != waiter)
		at = &(*at)->next;
	*at = waiter->next;
	waiter->request = NULL;
}

bool
waiter_is_approved(const struct waiter *waiter)
{
	return waiter->request && (waiter->request->state == STATE_APPROVED ||
	                           waiter->request->state == STATE_SENDING);
}

void
approvals_pending_message(struct buf *out, const char *id, bool approved)
{
	if (approved)
		buf_printf(out, "This change is approved as %s, and has not ended yet,", id);
	else
		buf_printf(out,
		           "gatelatch is holding this change for approval as %s. It runs once an "
		           "approver runs `gatelatch approvals approve %s`,",
		           id, id);
	buf_puts(out,
	         " so there is no need to send it again. If you do, you are told how it ended, "
	         "and why.");
}

void
waiters_tell(struct held *held)
{
	struct waiter *waiter = held->waiters;

	/* What a grant lets its asker do is about to be answered, so it is not pending. */
	if (held_applier(held) == APPLY_BY_ASKER && json_object_get(held->summary, "grant") &&
	    !json_object_get(held->summary, "waiting"))
		return;
	/* A callback may detach any of them, so the search starts over after each. */
	while (waiter) {
		if (waiter->told || !waiter->held) {
			waiter = waiter->next;
			continue;
		}
		waiter->told = true;
		waiter->held(waiter, held->id);
		waiter = held->waiters;
	}
}

static void
finish_first(struct held *held, const struct outcome *outcome)
{
	struct waiter *waiter = held->waiters;

	waiter_detach(waiter);
	waiter->done(waiter, outcome);
}

void
waiters_finish(struct held *held, const struct outcome *outcome)
{
	while (held->waiters)
		finish_first(held, outcome);
}

static const char *
explain(const struct held *held, struct buf *out)
{
	const char *why = held_text(held, "reason");
	const char *approver = held_text(held, "approver");

	buf_printf(out, "Request %s ", held->id);
	switch (held->state) {
	case STATE_DENIED:
		buf_printf(out, "was denied%s%s%s%s. Nothing was changed.", *approver ? " by " : "",
		           approver, *why ? ": " : "", why);
		return REASON_APPROVAL_DENIED;
	case STATE_CANCELLED:
		buf_printf(out, "was cancelled: %s.", why);
		return REASON_APPROVAL_DENIED;
	case STATE_EXPIRED:
		buf_printf(out, "expired: %s. Nothing was changed; send it again to ask anew.",
		           why);
		return REASON_APPROVAL_EXPIRED;
	case STATE_STALE:
		buf_printf(out, "was not applied: %s. Read the current state, and ask again.", why);
		return REASON_APPROVAL_STALE;
	default:
		buf_printf(out,
		           "was sent, but its outcome is unknown: %s. It will not be sent "
		           "again; check whether it took effect.",
		           why);
		return REASON_NO_UPSTREAM;
	}
}

#define REPLAYED "This is the outcome of an earlier, identical call; nothing was sent now. "

/* Stock clients print a payload whole, and of an error only its message. */
static void
mark_replayed(const struct held *held, struct buf *out)
{
	json_auto_t *body = json_parse(buf_slice(&held->answer), NULL);

	if (!json_is_object(body)) {
		buf_add(out, buf_slice(&held->answer));
		return;
	}
	if (held->state == STATE_FAILED)
		json_object_set_new(
		    body, "message",
		    json_pack("s+", "gatelatch: " REPLAYED, json_get_str(body, "message") ?: ""));
	else
		json_object_set_new(body, "gatelatch",
		                    json_pack("{sb ss}", "replayed", true, "approvalId", held->id));
	json_append(out, body);
}

static void
hand_over(struct held *held)
{
	autobuf struct buf message = { 0 };
	struct outcome outcome = { .id = held->id, .ok = held->state == STATE_APPLIED };
	bool answered = held->state == STATE_APPLIED || held->state == STATE_FAILED;

	if (answered && held->waiters)
		stored_get_answer(held);
	if (answered && held->answer.len > 0) {
		if (held->replayed)
			mark_replayed(held, &message);
		outcome.body = buf_slice(held->replayed ? &message : &held->answer);
	} else {
		outcome.ok = false;
		buf_puts(&message, held->replayed ? REPLAYED : "");
		outcome.reason = explain(held, &message);
		outcome.message = buf_str(&message);
		outcome.details = buf_slice(&held->conflict);
	}
	waiters_finish(held, &outcome);
}

static void
on_permission_spent(void *ctx, const struct error *err)
{
	struct held *held = ctx;
	struct outcome permit = { .id = held->id,
		                  .ok = true,
		                  .grant = json_get_str(held->summary, "grant")
		                               ?: json_get_str(held->summary, "granted"),
		                  .body = SLICE("{}") };
	struct outcome refusal = {
		.id = held->id,
		.reason = err ? REASON_AUDIT_UNAVAILABLE : REASON_APPROVAL_EXPIRED,
		.message = err ? err->text : "An identical call used this approval. Ask again.",
	};

	held->dropped = !err;
	if (!err && held->waiters)
		finish_first(held, &permit);
	waiters_finish(held, &refusal);
	held->busy = false;
	held_step(held);
}

/* A permission is spent on disk before it is given, so that no crash can give it twice. */
static void
spend_permission(struct held *held)
{
	const struct approvals_env *env = &held->queue->env;
	struct change change = { 0 };

	if (env->lockdown(env->ctx, false))
		return;
	held_record(held, &change, "collected", NULL);
	stored_drop(held, &change);
	held->busy = true;
	store_commit(env->store, &change, on_permission_spent, held);
}

static bool
worth_keeping(const struct held *held)
{
	/* After these nothing has run and nobody has said no, so the same call starts afresh. */
	if (held->state == STATE_EXPIRED || held->state == STATE_CANCELLED ||
	    held->state == STATE_STALE)
		return false;
	return !held->cancel && !held->outdated && clock_now() < held->expires;
}

void
waiters_deliver(struct held *held)
{
	bool permission = held->state == STATE_APPLIED && held_applier(held) == APPLY_BY_ASKER;
	struct change change = { .persist = true };

	if (worth_keeping(held) && !held->waiters) {
		stored_shed(held);
		return;
	}
	if (worth_keeping(held) && permission) {
		spend_permission(held);
		return;
	}
	held->dropped = true;
	if (permission)
		waiters_finish(held,
		               &(struct outcome){ .id = held->id,
		                                  .reason = REASON_APPROVAL_EXPIRED,
		                                  .message = "The approval lapsed. Ask again." });
	hand_over(held);
	stored_drop(held, &change);
	store_commit(held->queue->env.store, &change, NULL, NULL);
}
