/* A followed call, from its record to its outcome. */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/halt/halt.h"
#include "gateway/relay/call.h"
#include "gateway/throttle.h"
#include "gateway/turns.h"
#include "history/history.h"

/* A call must reach an outcome, and give up any connection with wider scopes, in the end. */
#define UNANSWERED_MS HOUR_MS
/* Answered calls are kept for at most so long, and only so many of them. */
#define AFTERMATH_MS HOUR_MS
#define MAX_ANSWERED 16

static void
record_outcome(const struct call *call, const char *outcome, struct answer answer)
{
	struct redactor *redactor = call->gate->redactor;
	autobuf struct buf members = { 0 };

	if (!call->verdict.change)
		return;
	buf_add(&members, buf_slice(&call->who));
	emit_str(&members, "ref", call_ref(call));
	emit_slice(&members, "method", buf_slice(&call->method));
	emit_str(&members, "outcome", outcome);
	if (answer.status == ANSWER_OK)
		redact_emit(redactor, &members, "run", scan_get(answer.body, "runId"), NULL);
	else if (answer.status == ANSWER_ERROR)
		redact_emit(redactor, &members, "message", scan_get(answer.body, "message"), NULL);
	else
		redact_emit_text(redactor, &members, "message", answer.body);
	gate_append(call->gate, call->token, "outcome", buf_slice(&members));
}

static void
give_up(struct call *call, const char *reason, const char *why)
{
	bool sent = call->stage == CALL_SENT;
	autofree char *message = xasprintf(
	    "%s; %s", why,
	    sent && call->verdict.change ? "the call may have run, so check before you repeat it"
	                                 : "nothing was changed");

	record_outcome(call, sent ? "unknown" : "not_sent",
	               (struct answer){ ANSWER_LOST, slice_of(why) });
	call_refuse(call,
	            &(struct refusal){ reason, message, .final = sent && call->verdict.change });
	call_free(call);
}

void
call_lose(struct call *call, const char *why)
{
	give_up(call, REASON_NO_UPSTREAM, why);
}

static void
on_unanswered(void *call)
{
	call_lose(call, "the gateway did not answer in an hour");
}

static void
on_stale(void *call)
{
	call_free(call);
}

static void
keep_answered(struct call *call)
{
	struct call *oldest = NULL;
	struct call *other;
	size_t count = 0;

	TAILQ_FOREACH (other, &call->client->calls, in_client) {
		if (other->stage == CALL_ANSWERED && count++ == 0)
			oldest = other;
	}
	if (count >= MAX_ANSWERED)
		call_free(oldest);
	call->stage = CALL_ANSWERED;
	call_rest(call);
	timer_start(&call->timer, call->gate->loop, AFTERMATH_MS, on_stale, call);
	client_check_end(call->client);
}

static void
on_answer(struct call *call, struct slice frame)
{
	struct answer answer = link_answer(frame);
	bool ok = answer.status == ANSWER_OK;
	bool first = call->stage == CALL_SENT;

	if (first)
		record_outcome(call, ok ? "applied" : "failed", answer);
	history_answered(call->gate->history, first ? call->ticket : 0, ok);
	call_answer(call, answer);
	if (ok && first && call->verdict.owner_turn)
		buf_add(&call->run, scan_get(answer.body, "runId"));
	/* `agent` and its like say "accepted" at once, and answer again when the turn ends. */
	if (ok && first &&
	    (call->run.len > 0 || scan_string_is(scan_get(answer.body, "status"), "accepted")))
		keep_answered(call);
	else
		call_free(call);
}

void
call_answered(struct client *client, const struct envelope *envelope)
{
	struct slice id = scan_plain(envelope->id);
	struct call *call;

	TAILQ_FOREACH (call, &client->calls, in_client) {
		if (call->stage >= CALL_SENT && call->link == NULL &&
		    slice_is(id, call->upstream_id)) {
			on_answer(call, envelope->frame);
			return;
		}
	}
}

/* The gateway sends a turn's tool events only to the connection that started it. */
static void
on_turn_event(struct call *call, const struct envelope *envelope)
{
	struct slice payload = scan_get(envelope->frame, "payload");
	struct slice state = scan_plain(scan_get(payload, "state"));

	if (!slice_eq(scan_get(payload, "runId"), buf_slice(&call->run)))
		return;
	if (slice_is(envelope->event, "chat") &&
	    (slice_is(state, "final") || slice_is(state, "error") || slice_is(state, "aborted")))
		call_free(call);
	else if (slice_is(envelope->event, "agent") && call->client->wants_tool_events &&
	         scan_string_is(scan_get(payload, "stream"), "tool") && !client_slow(call->client))
		outbound_event(call->client, envelope->event, payload, NO_SLICE, false);
}

static void
on_own_message(void *ctx, const struct envelope *envelope)
{
	struct call *call = ctx;

	if (envelope->id.ptr)
		on_answer(call, envelope->frame);
	else if (call->run.len > 0)
		on_turn_event(call, envelope);
}

static void
on_own_ended(void *ctx, UNUSED int code, const char *why)
{
	struct call *call = ctx;

	call->link = NULL;
	if (call->stage == CALL_ANSWERED)
		call_free(call);
	else
		call_lose(call, why);
}

static void
transmit(struct call *call, struct link *link)
{
	const struct verdict *verdict = &call->verdict;
	struct request request = call_request(call);
	struct error err;

	if (!gate_still_allows(call->gate, call->token, verdict, &err)) {
		give_up(call, err.reason, err.text);
		return;
	}
	if (verdict->send_method[0]) {
		request.method = slice_of(verdict->send_method);
		request.params = buf_slice(&verdict->send_params);
	}
	struct slice run =
	    verdict->change ? scan_plain(scan_get(request.params, "idempotencyKey")) : NO_SLICE;
	if (run.len > 0 && verdict_has_effect(verdict, "chat"))
		turn_started(call->gate->turns, run, call->token->subject, call->token->id);
	if (verdict->stops)
		halt_note_stop(call->gate->halt, request.method, request.params);
	if (verdict->change)
		call->ticket =
		    history_allowed(call->gate->history, &request, verdict, call->token->id);
	/* Its record may hold only a hash of what the history keeps whole. */
	if (call->ticket)
		throttle_logged(call->gate->throttle, call->token->subject, request.params.len);
	link_request(link, call->upstream_id, request.method, request.params, &call->kept);
	call->stage = CALL_SENT;
	timer_start(&call->timer, call->gate->loop, UNANSWERED_MS, on_unanswered, call);
	call_forget_params(call);
	if (call->link == NULL)
		call_rest(call);
}

static void
on_own_ready(void *ctx, UNUSED struct slice hello)
{
	struct call *call = ctx;

	transmit(call, call->link);
}

void
call_send(struct call *call)
{
	static const struct link_handler handler = { on_own_ready, on_own_message, NULL,
		                                     on_own_ended };
	const struct client *client = call->client;
	unsigned native = call->verdict.native;

	if (client == NULL || client->link == NULL) {
		call_lose(call, "the connection was closed");
	} else if ((native & ~client->native) == 0) {
		transmit(call, client->link);
	} else {
		struct slice caps =
		    call->verdict.owner_turn ? SLICE("[\"tool-events\"]") : NO_SLICE;
		call->stage = CALL_DIALLING;
		call->link = link_open(call->gate->upstream, native, caps, &handler, call);
	}
}
