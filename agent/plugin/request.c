#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"

/* It becomes part of a scope, so it must be neither a pattern nor a list. */
static bool
is_agent_id(const char *id)
{
	return id && id[0] && strlen(id) < AGENT_ID_SIZE &&
	       strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789_-") == strlen(id);
}

static enum turn_kind
turn_kind_of(const char *name)
{
	for (int i = 0; name && turn_kind_names[i]; i++)
		if (strcmp(name, turn_kind_names[i]) == 0)
			return (enum turn_kind)i;
	return TURN_STRANGER;
}

static bool
read_question(struct asking *asking, const json_t *question, struct error *err)
{
	asking->run = json_get_str(question, "run");
	asking->call = (struct tool_call){
		.tool = json_get_str(question, "tool"),
		.agent = json_get_str(question, "agent"),
		.session = json_get_str(question, "session"),
		.turn = turn_kind_of(json_get_str(question, "turn")),
		.params = json_object_get(question, "params"),
		.host = json_get_str(question, "host"),
		.path = json_get_str(question, "path"),
	};
	if (!asking->call.tool || !is_agent_id(asking->call.agent) ||
	    !json_is_object(asking->call.params))
		return error_as(err, REASON_BAD_REQUEST,
		                "give a tool's name, an agent's id in lower case, and params");
	json_append(&asking->params, asking->call.params);
	return scan_check(buf_slice(&asking->params), err);
}

struct asking *
asking_new(struct op *op)
{
	struct asking *asking = NEW(struct asking);
	struct error err;

	if (!read_question(asking, op->params, &err)) {
		buf_free(&asking->params);
		free(asking);
		op_fail(op, &err);
		return NULL;
	}
	asking->op = op;
	asking->daemon = op->daemon;
	asking->subject = xasprintf("agent:%s", asking->call.agent);
	op->data = asking;
	return asking;
}

static void
end(struct asking *asking, json_t *result)
{
	if (asking->approval[0])
		json_object_set_new(result, "approval", json_string(asking->approval));
	op_done(asking->op, result);
	waiter_detach(&asking->waiter);
	timer_stop(&asking->patience);
	verdict_free(&asking->verdict);
	scopes_free(&asking->scopes);
	buf_free(&asking->params);
	free(asking->method);
	free(asking->subject);
	free(asking);
}

void
asking_end(struct asking *asking, const char *status, const char *message)
{
	end(asking, json_pack("{s:s, s:o*}", "status", status, "message",
	                      message ? json_text(slice_of(message)) : NULL));
}

void
asking_end_with(struct asking *asking, bool ok, struct slice body)
{
	struct error ignored;
	json_auto_t *value = json_parse(body, &ignored);
	const char *message = json_get_str(value, "message");

	if (ok)
		end(asking, json_pack("{s:s, s:O*}", "status", "done", "result", value));
	else
		end(asking, json_pack("{s:s, s:o}", "status", "failed", "message",
		                      json_text(message ? slice_of(message) : body)));
}

bool
asking_has_room(struct asking *asking)
{
	struct error err;

	if (quota_has_room(asking->daemon, asking->subject, &err))
		return true;
	asking_end(asking, "denied", err.text);
	return false;
}

void
asking_deny(struct asking *asking, const char *reason, const char *rule, const char *message)
{
	struct verdict *verdict = &asking->verdict;

	verdict->decision = DECISION_DENY;
	verdict->reason = reason;
	snprintf(verdict->rule, sizeof(verdict->rule), "%s", rule);
	snprintf(verdict->message, sizeof(verdict->message), "%s", message);
}

void
asking_emit_text(const struct asking *asking, struct buf *out, const char *key, const char *text)
{
	redact_emit_text(asking->daemon->redactor, out, key, slice_of(text));
}

void
asking_emit_context(const struct asking *asking, struct buf *out)
{
	asking_emit_text(asking, out, "session", asking->call.session);
	emit_str(out, "turn", turn_kind_names[asking->call.turn]);
	asking_emit_text(asking, out, "toolCall", json_get_str(asking->op->params, "call"));
}

static void
stop_waiting(void *ctx)
{
	asking_end(ctx, "pending", NULL);
}

static void
on_gone(struct op *op)
{
	stop_waiting(op->data);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	struct asking *asking = CONTAINER(waiter, struct asking, waiter);

	snprintf(asking->approval, sizeof(asking->approval), "%s", id);
	timer_start(&asking->patience, asking->daemon->loop, asking->daemon->policy->tools->wait,
	            stop_waiting, asking);
}

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct asking *asking = CONTAINER(waiter, struct asking, waiter);

	if (outcome->id)
		snprintf(asking->approval, sizeof(asking->approval), "%s", outcome->id);
	if (outcome->reason)
		asking_end(asking, "denied", outcome->message);
	else if (outcome->ok && asking->applier == APPLY_BY_ASKER)
		asking_end(asking, "allowed", NULL);
	else
		asking_end_with(asking, outcome->ok, outcome->body);
}

void
asking_hold(struct asking *asking)
{
	struct turn turn = plugin_turn(asking->daemon->plugin, slice_of(asking->run));
	autobuf struct buf members = { 0 };
	struct ask ask = {
		.request = { asking->subject, asking->scopes.count ? &asking->scopes : NULL,
		             slice_of(asking->method), buf_slice(&asking->params) },
		.verdict = &asking->verdict,
		.applier = asking->applier,
		/* So that revoking it cancels what its turns asked for. */
		.token = turn.token,
	};
	struct error err;

	asking_emit_text(asking, &members, "run", asking->run);
	emit_str(&members, "startedBy", turn.subject);
	asking_emit_context(asking, &members);
	ask.members = buf_slice(&members);
	/* The queue writes the records, and keeps the params whole. */
	throttle_logged(asking->daemon, asking->subject, members.len + asking->params.len);
	asking->waiter = (struct waiter){ .held = on_held, .done = on_outcome };
	if (approvals_hold(asking->daemon->approvals, &ask, &asking->waiter, &err))
		op_on_gone(asking->op, on_gone);
	else
		asking_end(asking, "denied", err.text);
}
