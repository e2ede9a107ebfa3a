/* The states of a request, and the one way from each to the next. */
#include "approvals/queue/queue.h"
#include "audit/redact.h"
#include "base/clock.h"

#define TO(state) (1U << STATE_##state)

static const struct {
	const char *name;
	unsigned next;
} states[] = {
	[STATE_NEW] = { "new", TO(PENDING) | TO(APPROVED) },
	[STATE_PENDING] = { "pending",
	                    TO(PENDING) | TO(APPROVED) | TO(DENIED) | TO(EXPIRED) | TO(CANCELLED) },
	/* Straight to applied when the asker carries it out. */
	[STATE_APPROVED] = { "approved", TO(APPROVED) | TO(SENDING) | TO(APPLIED) | TO(DENIED) |
	                                     TO(EXPIRED) | TO(CANCELLED) | TO(STALE) },
	/* Back to approved only when the gateway is known not to have run it. */
	[STATE_SENDING] = { "sending",
	                    TO(APPLIED) | TO(FAILED) | TO(UNKNOWN) | TO(APPROVED) | TO(STALE) },
	[STATE_APPLIED] = { "applied", 0 },
	[STATE_FAILED] = { "failed", 0 },
	[STATE_UNKNOWN] = { "unknown", 0 },
	[STATE_DENIED] = { "denied", 0 },
	[STATE_EXPIRED] = { "expired", 0 },
	[STATE_CANCELLED] = { "cancelled", 0 },
	[STATE_STALE] = { "stale", 0 },
};

enum state
state_of(const json_t *summary)
{
	for (size_t i = 0; i < COUNT(states); i++)
		if (json_member_is(summary, "state", states[i].name))
			return (enum state)i;
	return STATE_NEW;
}

bool
approval_is_open(const json_t *approval)
{
	return state_is_open(state_of(approval));
}

json_t *
held_draft(struct held *held)
{
	if (!held->draft)
		held->draft = json_copy(held->summary);
	return held->draft;
}

void
held_record(struct held *held, struct change *change, const char *event, json_t *members)
{
	static const char *const copied[] = {
		"subject",  "token",  "method",   "effect", "agent",
		"resource", "digest", "approver", "grant",
	};
	json_auto_t *record = json_pack("{ss ss}", "event", event, "approval", held->id);

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(record, copied[i], json_object_get(held_draft(held), copied[i]));
	json_object_update_new(record, members);
	stored_record(change, "approval", record);
}

static void
on_saved(void *ctx, const struct error *err)
{
	struct held *held = ctx;
	json_auto_t *draft = TAKE(held->draft);

	/* An end stands even if the disk never takes it: the stored state is then the safer one. */
	if (!err || (!state_is_open(state_of(draft)) && !held->saved)) {
		json_decref(held->summary);
		held->summary = json_incref(draft);
		held->state = state_of(draft);
		held->unsaved = err != NULL;
		queue_announce(held);
	}
	held->busy = false;
	if (held->saved)
		TAKE(held->saved)(held, err);
	if (held->applying && !held->busy) {
		held->applying = false;
		live_state_free(&held->live);
	}
	held_step(held);
}

void
held_save(struct held *held, enum state state, struct change *change, held_saved_fn *saved)
{
	json_t *draft = held_draft(held);

	if (!(states[held->state].next & (1U << state)))
		abort();
	json_object_set_new(draft, "state", json_string(states[state].name));
	json_object_set_new(draft, "updatedAt", json_string(clock_format(clock_now()).text));
	if (state != STATE_APPROVED)
		json_object_del(draft, "waiting");
	stored_put_summary(held, draft, change);
	held->busy = true;
	held->saved = saved;
	store_commit(held->queue->env.store, change, on_saved, held);
}

void
held_end(struct held *held, enum state state, json_t *members, const char *format, ...)
{
	struct change change = { .persist = true };
	autobuf struct buf plain = { 0 };
	autobuf struct buf reason = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&plain, format, args);
	va_end(args);
	redact_text(held->queue->env.redactor, &reason, buf_slice(&plain));
	if (!members)
		members = json_object();
	if (reason.len > 0)
		json_object_set_new(members, "reason", json_text(buf_slice(&reason)));
	json_object_update(held_draft(held), members);
	json_object_set_new(members, "outcome", json_string(states[state].name));
	held_record(held, &change, states[state].name, members);
	if (held->answer.len > 0)
		stored_put_answer(held, &change);
	held_save(held, state, &change, NULL);
}
