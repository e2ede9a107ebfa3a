#include "gateway/call.h"

#include <stdio.h>

#include "base/scan.h"
#include "gateway/halt.h"
#include "gateway/quota.h"
#include "gateway/turns.h"
#include "scopes/lockdown.h"

/* A call becomes a denial if its token has ended or is over its rate, or if the log is failing. */
static void
admit(struct gate *gate, struct token *token, struct verdict *verdict)
{
	struct error err;

	if (verdict->decision != DECISION_DENY &&
	    ((verdict->change && !store_writable(gate->store, &err)) ||
	     !token_usable(token, &err) ||
	     !throttle_call(gate->throttle, token->subject, verdict->effects, &err) ||
	     !tokens_spend(gate->tokens, token, &err)))
		verdict_refuse(verdict, &err);
	gate->calls[verdict->decision]++;
}

bool
call_decide_read(struct gate *gate, const struct request *request, struct verdict *verdict)
{
	judge_at_once(gate->judge, request, verdict);
	return verdict->decision == DECISION_ALLOW && !verdict->change && !verdict->filter &&
	       verdict->send_method[0] == '\0' && verdict->reply.len == 0 &&
	       verdict->ticket[0] == '\0' && !gate->config->wait_for_all;
}

bool
call_admit_read(struct gate *gate, struct token *token, const struct request *request,
                struct verdict *verdict, struct buf *record, struct refusal *refusal)
{
	admit(gate, token, verdict);
	gate_emit_call(gate, record, request, verdict);
	if (!gate_append(gate, token->subject, "call", buf_slice(record)))
		*refusal = (struct refusal){ REASON_AUDIT_UNAVAILABLE, LOG_FULL_MESSAGE };
	else if (verdict->decision != DECISION_ALLOW)
		*refusal = refusal_of(verdict);
	else
		return true;
	return false;
}

static void
refuse(struct call *call, struct refusal refusal)
{
	call->transport->refuse(call, &refusal);
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct call *call = ctx;

	if (call->verdict.decision == DECISION_DENY) {
		refuse(call, refusal_of(&call->verdict));
	} else if (err) {
		refuse(call, (struct refusal){ REASON_AUDIT_UNAVAILABLE, err->text });
	} else if (call->verdict.decision == DECISION_HOLD) {
		call->transport->hold(call);
	} else {
		call->stage = CALL_CONNECTING;
		call->transport->connect(call);
	}
}

/* An allowed change, and all that an agent asks, waits until its record is durable. */
static void
record(struct call *call)
{
	struct gate *gate = call->gate;
	const char *subject = call->request.subject, *kind = call->transport->kind;
	autobuf struct buf members = { 0 };
	struct error full;

	call->stage = CALL_RECORDING;
	buf_add(&members, buf_slice(&call->who));
	call->transport->describe(call, &members);
	if (call->token == NULL || (call->verdict.decision == DECISION_ALLOW &&
	                            (call->verdict.change || gate->config->wait_for_all))) {
		quota_commit(gate->throttle, subject, kind, buf_slice(&members), on_recorded, call);
	} else if (gate_append(gate, subject, kind, buf_slice(&members))) {
		on_recorded(call, NULL);
	} else {
		error_set(&full, LOG_FULL_MESSAGE);
		on_recorded(call, &full);
	}
}

void
call_start_decided(void *ctx, const struct verdict *verdict)
{
	struct call *call = ctx;

	if (call->withdrawn) {
		refuse(call, (struct refusal){ REASON_DENIED, "the client left" });
		return;
	}
	verdict_copy(&call->verdict, verdict);
	if (call->token)
		admit(call->gate, call->token, &call->verdict);
	/* The queue writes the `call` record of what it holds. A tool has its own record too. */
	if (call->verdict.decision == DECISION_HOLD && call->applier != APPLY_BY_ASKER)
		call->transport->hold(call);
	else
		record(call);
}

void
call_start(struct call *call)
{
	judge_with(call->gate->judge, call->transport->decide, call_start_decided, call);
}

/* An agent's token is the one that started its turn, so that revoking it cancels what was asked. */
struct author
call_author(const struct call *call)
{
	const char *token =
	    call->token ? call->token->id : turn_find(call->gate->turns, slice_of(call->run)).token;

	return (struct author){ token, call->run, call->tool.started_by, call->tool.untrusted };
}

static void
on_held(struct waiter *waiter, const char *id)
{
	struct call *call = CONTAINER(waiter, struct call, waiter);

	snprintf(call->approval, sizeof(call->approval), "%s", id);
	call->transport->held(call);
}

static void
on_settled(struct waiter *waiter, const struct outcome *outcome)
{
	struct call *call = CONTAINER(waiter, struct call, waiter);
	const struct answer answer = { outcome->ok ? ANSWER_OK : ANSWER_ERROR, outcome->body };

	if (outcome->id)
		snprintf(call->approval, sizeof(call->approval), "%s", outcome->id);
	if (outcome->reason)
		refuse(call,
		       (struct refusal){ outcome->reason, outcome->message, .approval = outcome->id,
		                         .details = outcome->details });
	else
		call->transport->answer(call, &answer);
}

bool
call_hold(struct call *call, const char *peer, struct slice members)
{
	const struct ask ask = {
		.request = call->request,
		.verdict = &call->verdict,
		.applier = call->applier,
		.token = call_author(call).token,
		.minter = call->token ? call->token->minter : NULL,
		.peer = peer,
		.id = call->approval,
		.tool = call->tool,
		.members = members,
	};
	struct error err;

	/* The queue writes the records, and keeps the params whole. */
	throttle_logged(call->gate->throttle, ask.request.subject,
	                (call->token ? call->who.len : members.len) + ask.request.params.len);
	call->stage = CALL_HELD;
	call->waiter = (struct waiter){ .held = on_held, .done = on_settled };
	if (approvals_hold(call->gate->approvals, &ask, &call->waiter, &err))
		return true;
	refuse(call, (struct refusal){ err.reason, err.text });
	return false;
}

/* The last check: time has passed since the decision, for the disk or a handshake. */
static bool
still_allowed(const struct call *call, struct error *err)
{
	const struct verdict *verdict = &call->verdict;
	bool passes_lockdown = call->token && (!verdict->change || verdict->stops);

	if (call->withdrawn)
		return error_set(err, "the client left");
	/* An HTTP answer is cut off when its token expires, so none is begun after that. */
	if (call->token && (call->token->state == TOKEN_REVOKED || !call->transport->rpc) &&
	    !token_live(call->token, err))
		return false;
	if (!passes_lockdown && tokens_locked_down(call->gate->tokens))
		return error_as(err, REASON_DENIED, "a lockdown has begun");
	if (verdict->owner_turn && !call->gate->judge->plugin_active)
		return error_as(err, REASON_DENIED, "gatelatch's plugin is no longer active");
	return true;
}

/* The request as the verdict has rewritten it. */
static struct request
outgoing(const struct call *call)
{
	struct request request = call->request;

	if (call->verdict.send_method[0]) {
		request.method = slice_of(call->verdict.send_method);
		request.params = buf_slice(&call->verdict.send_params);
	}
	return request;
}

/* Tells those who watch the gateway of a change, so that they know whose it is. */
static void
announce(struct call *call)
{
	const struct verdict *verdict = &call->verdict;
	const struct request request = outgoing(call);
	const struct author author = call_author(call);
	struct gate *gate = call->gate;

	if (call->token && verdict_has_effect(verdict, "chat"))
		turn_started(gate->turns, scan_plain(scan_get(request.params, "idempotencyKey")),
		             (struct turn){ request.subject, call->token->id });
	if (call->token && verdict->stops)
		halt_note_stop(gate->halt, request.method, request.params);
	call->claim = history_allowed(gate->history, &request, verdict, &author);
	/* The record may hold only a hash of what the history keeps whole, or an agent writes. */
	if (call->claim || call->token == NULL)
		throttle_logged(gate->throttle, request.subject, request.params.len);
}

/* The only way to CALL_SENT. */
static bool
depart(struct call *call, struct error *err)
{
	if (!still_allowed(call, err))
		return false;
	if (call->verdict.change && call->transport->rpc)
		announce(call);
	call->stage = CALL_SENT;
	return true;
}

void
call_transmit(void *ctx)
{
	struct call *call = ctx;
	const struct request request = outgoing(call);
	struct error err;

	if (depart(call, &err))
		call->transport->send(call, &request);
	else
		call_give_up(call, err.reason, err.text);
}

static const char *
obstacle(void *ctx)
{
	struct call *call = ctx;
	struct error err;

	if (depart(call, &err))
		return NULL;
	verdict_refuse(&call->verdict, &err);
	return call->verdict.message;
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct call *call = ctx;

	call_conclude(call, answer);
	call->transport->answer(call, answer);
}

void
call_send_through(struct call *call, struct caller caller)
{
	const struct request request = outgoing(call);
	autofree char *method = slice_dup(request.method);

	caller_call(caller,
	            (struct outcall){ method, request.params, call->verdict.native, on_answer, call,
	                              call->verdict.effects },
	            obstacle);
}

void
call_conclude(struct call *call, const struct answer *answer)
{
	static const char *const outcomes[] = { [ANSWER_OK] = "applied",
		                                [ANSWER_ERROR] = "failed",
		                                [ANSWER_NOT_SENT] = "not_sent",
		                                [ANSWER_LOST] = "unknown" };
	autobuf struct buf members = { 0 };

	if (call->verdict.change && call->transport->describe_outcome) {
		buf_add(&members, buf_slice(&call->who));
		call->transport->describe_outcome(call, outcomes[answer->status], answer, &members);
		gate_append(call->gate, call->request.subject, "outcome", buf_slice(&members));
	}
	if (answer->status != ANSWER_LOST)
		history_answered(call->gate->history, call->claim, answer->status == ANSWER_OK);
	call->stage = CALL_CONCLUDED;
}

void
call_give_up(struct call *call, const char *reason, const char *why)
{
	bool sent = call->stage == CALL_SENT;

	call_conclude(call,
	              &(struct answer){ sent ? ANSWER_LOST : ANSWER_NOT_SENT, slice_of(why) });
	refuse(call, (struct refusal){ reason, why, .final = sent && call->verdict.change });
}

void
call_clear(struct call *call)
{
	timer_stop(&call->timer);
	waiter_detach(&call->waiter);
	token_release(call->token);
	verdict_free(&call->verdict);
	buf_free(&call->who);
}
