/* A client's wait for a held call. */
#include <stdio.h>

#include "base/emit.h"
#include "gateway/relay/call.h"
#include "gateway/throttle.h"

/* The CLI gives up after 10 s, and would then say nothing of the approval. */
#define PATIENCE_MS (8 * SECOND_MS)

void
call_stop_waiting(struct call *call)
{
	autobuf struct buf message = { 0 };

	if (call->approval[0]) {
		approvals_pending_message(&message, call->approval);
		call_refuse(call, &(struct refusal){ REASON_PENDING, buf_str(&message),
		                                     .approval = call->approval });
	}
	call_free(call);
}

static void
on_impatient(void *ctx)
{
	struct call *call = ctx;

	if (call->approval[0])
		call_stop_waiting(call);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	struct call *call = CONTAINER(waiter, struct call, waiter);

	snprintf(call->approval, sizeof(call->approval), "%s", id);
	call_rest(call);
	if (!call->client->patient && call->timer.running == NULL)
		call_stop_waiting(call);
}

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct call *call = CONTAINER(waiter, struct call, waiter);

	if (outcome->reason)
		call_refuse(call, &(struct refusal){ outcome->reason, outcome->message,
		                                     .approval = outcome->id });
	else
		call_answer(
		    call, (struct answer){ outcome->ok ? ANSWER_OK : ANSWER_ERROR, outcome->body });
	call_free(call);
}

void
call_hold(struct call *call)
{
	const struct client *client = call->client;
	autobuf struct buf members = { 0 };
	struct error err;

	emit_str(&members, "conn", client ? client->id : NULL);
	const struct ask ask = {
		.request = call_request(call),
		.verdict = &call->verdict,
		.applier = APPLY_BY_GATEWAY,
		.token = call->token->id,
		.minter = call->token->minter,
		.peer = client ? client->peer : NULL,
		.members = buf_slice(&members),
	};
	/* The queue writes the records, and keeps the params whole. */
	throttle_logged(call->gate->throttle, call->token->subject,
	                call->who.len + call->params.len);
	call->stage = CALL_HELD;
	call->waiter = (struct waiter){ .held = on_held, .done = on_outcome };
	if (!approvals_hold(call->gate->approvals, &ask, &call->waiter, &err)) {
		call_refuse(call, &(struct refusal){ err.reason, err.text });
		call_free(call);
	} else if (client == NULL) {
		call_free(call);
	} else {
		call_forget_params(call);
		if (!client->patient)
			timer_start(&call->timer, call->gate->loop, PATIENCE_MS, on_impatient,
			            call);
	}
}
