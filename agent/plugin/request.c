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
read_question(struct plugin_request *asked, const json_t *question, struct error *err)
{
	asked->run = json_get_str(question, "run");
	asked->call = (struct tool_call){
		.tool = json_get_str(question, "tool"),
		.agent = json_get_str(question, "agent"),
		.session = json_get_str(question, "session"),
		.turn = turn_kind_of(json_get_str(question, "turn")),
		.params = json_object_get(question, "params"),
		.host = json_get_str(question, "host"),
		.path = json_get_str(question, "path"),
	};
	if (!asked->call.tool || !is_agent_id(asked->call.agent) ||
	    !json_is_object(asked->call.params))
		return error_as(err, REASON_BAD_REQUEST,
		                "give a tool's name, an agent's id in lower case, and params");
	json_append(&asked->params, asked->call.params);
	return scan_check(buf_slice(&asked->params), err);
}

struct plugin_request *
plugin_request_new(struct op *op)
{
	struct plugin_request *asked = NEW(struct plugin_request);
	struct error err;

	if (!read_question(asked, op->params, &err)) {
		buf_free(&asked->params);
		free(asked);
		op_fail(op, &err);
		return NULL;
	}
	asked->op = op;
	asked->plugin = op->module;
	asked->gate = asked->plugin->gate;
	asked->subject = xasprintf("agent:%s", asked->call.agent);
	op->data = asked;
	return asked;
}

static void
end(struct plugin_request *asked, json_t *result)
{
	if (asked->approval[0])
		json_object_set_new(result, "approval", json_string(asked->approval));
	op_done(asked->op, result);
	waiter_detach(&asked->waiter);
	timer_stop(&asked->patience);
	verdict_free(&asked->verdict);
	scopes_free(&asked->scopes);
	buf_free(&asked->params);
	free(asked->method);
	free(asked->subject);
	free(asked);
}

void
plugin_request_end(struct plugin_request *asked, const char *status, const char *message)
{
	end(asked, json_pack("{s:s, s:o*}", "status", status, "message",
	                     message ? json_text(slice_of(message)) : NULL));
}

void
plugin_request_end_with(struct plugin_request *asked, bool ok, struct slice body)
{
	struct error ignored;
	json_auto_t *value = json_parse(body, &ignored);
	const char *message = json_get_str(value, "message");

	if (ok)
		end(asked, json_pack("{s:s, s:O*}", "status", "done", "result", value));
	else
		end(asked, json_pack("{s:s, s:o}", "status", "failed", "message",
		                     json_text(message ? slice_of(message) : body)));
}

bool
plugin_request_has_room(struct plugin_request *asked)
{
	struct error err;

	if (quota_has_room(asked->gate->throttle, asked->subject, &err))
		return true;
	plugin_request_end(asked, "denied", err.text);
	return false;
}

void
plugin_request_deny(struct plugin_request *asked, const char *reason, const char *rule,
                    const char *message)
{
	struct verdict *verdict = &asked->verdict;

	verdict->decision = DECISION_DENY;
	verdict->reason = reason;
	snprintf(verdict->rule, sizeof(verdict->rule), "%s", rule);
	snprintf(verdict->message, sizeof(verdict->message), "%s", message);
}

void
plugin_request_emit_text(const struct plugin_request *asked, struct buf *out, const char *key,
                         const char *text)
{
	redact_emit_text(asked->gate->redactor, out, key, slice_of(text));
}

void
plugin_request_emit_context(const struct plugin_request *asked, struct buf *out)
{
	plugin_request_emit_text(asked, out, "session", asked->call.session);
	emit_str(out, "turn", turn_kind_names[asked->call.turn]);
	plugin_request_emit_text(asked, out, "toolCall", json_get_str(asked->op->params, "call"));
}

static void
stop_waiting(void *ctx)
{
	plugin_request_end(ctx, "pending", NULL);
}

static void
on_gone(struct op *op)
{
	stop_waiting(op->data);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	struct plugin_request *asked = CONTAINER(waiter, struct plugin_request, waiter);

	snprintf(asked->approval, sizeof(asked->approval), "%s", id);
	timer_start(&asked->patience, asked->gate->loop, asked->gate->policy->tools->wait,
	            stop_waiting, asked);
}

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct plugin_request *asked = CONTAINER(waiter, struct plugin_request, waiter);

	if (outcome->id)
		snprintf(asked->approval, sizeof(asked->approval), "%s", outcome->id);
	if (outcome->reason)
		plugin_request_end(asked, "denied", outcome->message);
	else if (outcome->ok && asked->applier == APPLY_BY_ASKER)
		plugin_request_end(asked, "allowed", NULL);
	else
		plugin_request_end_with(asked, outcome->ok, outcome->body);
}

void
plugin_request_hold(struct plugin_request *asked)
{
	struct turn turn = turn_find(asked->gate->turns, slice_of(asked->run));
	autobuf struct buf members = { 0 };
	struct ask ask = {
		.request = { asked->subject, asked->scopes.count ? &asked->scopes : NULL,
		             slice_of(asked->method), buf_slice(&asked->params) },
		.verdict = &asked->verdict,
		.applier = asked->applier,
		/* So that revoking it cancels what its turns asked for. */
		.token = turn.token,
	};
	struct error err;

	plugin_request_emit_text(asked, &members, "run", asked->run);
	emit_str(&members, "startedBy", turn.subject);
	plugin_request_emit_context(asked, &members);
	ask.members = buf_slice(&members);
	/* The queue writes the records, and keeps the params whole. */
	throttle_logged(asked->gate->throttle, asked->subject, members.len + asked->params.len);
	asked->waiter = (struct waiter){ .held = on_held, .done = on_outcome };
	if (approvals_hold(asked->gate->approvals, &ask, &asked->waiter, &err))
		op_on_gone(asked->op, on_gone);
	else
		plugin_request_end(asked, "denied", err.text);
}
