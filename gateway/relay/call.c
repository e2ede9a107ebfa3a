/* A followed call, from its verdict to its record. */
#include "gateway/relay/call.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "gateway/judge.h"
#include "gateway/proxy/ticket.h"

#define MAX_CALLS 1024
#define LARGE_PARAMS ((size_t)64 << 10)
#define REPLAY_MESSAGE                                                                          \
	"that idempotencyKey is an earlier run's, whose answer needs chat:read for its agent; " \
	"nothing was started, so use a new random key"

static void
keep_params(struct call *call, const struct inbound *in)
{
	call->params = in->params;
	if (in->params.len == 0 ||
	    (in->params.len >= LARGE_PARAMS && ws_keep(call->client->ws, in->frame, &call->kept)))
		return;
	buf_add(&call->kept, in->params);
	call->params = buf_slice(&call->kept);
}

void
call_forget_params(struct call *call)
{
	buf_wipe(&call->kept);
	call->params = NO_SLICE;
}

void
call_rest(struct call *call)
{
	struct client *client = call->client;

	if (client && call->busy) {
		client->busy_count--;
		client->busy_bytes -= call->busy_bytes;
		client_throttle(client);
	}
	call->busy = false;
}

static void
part(struct call *call)
{
	call_rest(call);
	struct client *client = TAKE(call->client);
	if (client == NULL)
		return;
	TAILQ_REMOVE(&client->calls, call, in_client);
	client->call_count--;
	client_check_end(client);
}

void
call_free(struct call *call)
{
	part(call);
	timer_stop(&call->timer);
	waiter_detach(&call->waiter);
	link_close(call->link);
	token_release(call->token);
	verdict_free(&call->verdict);
	buf_free(&call->who);
	buf_free(&call->id);
	buf_free(&call->method);
	buf_free(&call->run);
	call_forget_params(call);
	free(call);
}

void
call_refuse(struct call *call, const struct refusal *refusal)
{
	if (call->client)
		client_refuse(call->client, buf_slice(&call->id), refusal);
}

void
call_answer(struct call *call, struct answer answer)
{
	const struct verdict *verdict = &call->verdict;
	struct client *client = call->client;
	bool ok = answer.status == ANSWER_OK;
	autobuf struct buf filtered = { 0 };
	autobuf struct buf wrapped = { 0 };

	if (client == NULL)
		return;
	struct viewer viewer = client_viewer(client);
	if (ok && call->stage != CALL_ANSWERED &&
	    filter_withholds_replay(&viewer, buf_slice(&call->method), answer.body)) {
		call_refuse(call, &(struct refusal){ REASON_BAD_REQUEST, REPLAY_MESSAGE });
		return;
	}
	if (ok && verdict->reply.len > 0) {
		answer.body = buf_slice(&verdict->reply);
	} else if (ok && verdict->filter && answer.body.ptr) {
		filter_answer(&viewer, buf_slice(&call->method), answer.body, &filtered);
		answer.body = buf_slice(&filtered);
	}
	if (ok && verdict->ticket[0] && answer.body.ptr) {
		ticket_wrap(&wrapped, answer.body, verdict, call->token);
		answer.body = buf_slice(&wrapped);
	}
	client_answer(client, buf_slice(&call->id), ok, answer.body);
	if (ok && verdict->reply_event.len > 0)
		outbound_event(client, SLICE("chat"), buf_slice(&verdict->reply_event), NO_SLICE,
		               true);
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct call *call = ctx;

	if (err == NULL) {
		call_send(call);
		return;
	}
	call_refuse(call, &(struct refusal){ REASON_AUDIT_UNAVAILABLE, err->text });
	call_free(call);
}

static void
record(struct call *call)
{
	const struct verdict *verdict = &call->verdict;
	struct gate *gate = call->gate;
	autobuf struct buf members = { 0 };

	buf_add(&members, buf_slice(&call->who));
	gate_emit_call(gate, &members, buf_slice(&call->method), call->params, verdict);
	if (verdict->decision == DECISION_DENY) {
		struct refusal refusal = refusal_of(verdict);
		gate_append(gate, call->token, "call", buf_slice(&members));
		call_refuse(call, &refusal);
		call_free(call);
		return;
	}
	emit_str(&members, "ref", call_ref(call));
	call->stage = CALL_RECORDING;
	gate_record(gate, call->token, buf_slice(&members), verdict, on_recorded, call);
}

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct call *call = ctx;

	verdict_copy(&call->verdict, verdict);
	gate_admit(call->gate, call->token, &call->verdict);
	if (call->verdict.decision == DECISION_HOLD)
		call_hold(call);
	else
		record(call);
}

struct request
call_request(const struct call *call)
{
	return (struct request){ call->token->subject, &call->token->scopes,
		                 buf_slice(&call->method), call->params };
}

static void
decide(void *call, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	struct request request = call_request(call);

	policy_decide(policy, &request, facts, verdict);
}

void
call_start(struct client *client, const struct inbound *in, const struct verdict *verdict)
{
	struct call *call = NEW(struct call);

	call->gate = client->gate;
	call->client = client;
	call->token = token_hold(client->token);
	snprintf(call->upstream_id, sizeof(call->upstream_id), FOLLOWED_PREFIX "%s-%" PRId64,
	         client->id, client->calls_made);
	buf_add(&call->who, buf_slice(&client->who));
	buf_add(&call->id, in->id);
	buf_add(&call->method, in->method);
	keep_params(call, in);
	TAILQ_INSERT_TAIL(&client->calls, call, in_client);
	call->busy = true;
	call->busy_bytes = call->kept.len;
	client->busy_count++;
	client->busy_bytes += call->busy_bytes;

	if (++client->call_count > MAX_CALLS) {
		struct error err;
		error_as(&err, REASON_RATE_LIMITED,
		         "%d calls on this connection are unanswered; wait for some", MAX_CALLS);
		verdict_copy(&call->verdict, verdict);
		verdict_refuse(&call->verdict, &err);
		record(call);
	} else if (verdict->wants_fact) {
		judge_with(call->gate->judge, decide, on_judged, call);
	} else {
		on_judged(call, verdict);
	}
}

bool
calls_in_flight(const struct client *client)
{
	const struct call *call;

	TAILQ_FOREACH (call, &client->calls, in_client) {
		/* A restart closes the link just before its own outcome is durable. */
		if (call->stage == CALL_HELD ? client->ws != NULL : call->stage != CALL_ANSWERED)
			return true;
	}
	return false;
}

void
calls_lose_link(struct client *client)
{
	struct call *next = TAILQ_FIRST(&client->calls);

	for (struct call *call; (call = next);) {
		next = TAILQ_NEXT(call, in_client);
		if (call->stage == CALL_SENT && call->link == NULL)
			call_lose(call, "the gateway went away");
	}
}

void
calls_release(struct client *client)
{
	for (struct call *call; (call = TAILQ_FIRST(&client->calls));) {
		if (call->stage == CALL_JUDGING || call->stage == CALL_RECORDING)
			part(call);
		else if (call->stage == CALL_HELD)
			call_stop_waiting(call);
		else if (call->stage == CALL_ANSWERED)
			call_free(call);
		else
			call_lose(call, "the connection was closed");
	}
}
