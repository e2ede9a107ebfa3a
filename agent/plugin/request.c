#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/expected.h"

/* The gateway does not tell when a chat command has ended. */
#define COMMAND_MS (15 * SECOND_MS)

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
read_request(struct plugin_request *self, const json_t *params, struct error *err)
{
	self->call.run = json_get_str(params, "run");
	self->tool = (struct tool_call){
		.tool = json_get_str(params, "tool"),
		.agent = json_get_str(params, "agent"),
		.session = json_get_str(params, "session"),
		.turn = turn_kind_of(json_get_str(params, "turn")),
		.params = json_object_get(params, "params"),
		.host = json_get_str(params, "host"),
		.path = json_get_str(params, "path"),
	};
	if (!self->tool.tool || !is_agent_id(self->tool.agent) ||
	    !json_is_object(self->tool.params))
		return error_as(err, REASON_BAD_REQUEST,
		                "give a tool's name, an agent's id in lower case, and params");
	json_append(&self->params, self->tool.params);
	return scan_check(buf_slice(&self->params), err);
}

struct plugin_request *
plugin_request_new(struct op *op)
{
	struct plugin_request *self = NEW(struct plugin_request);
	struct error err;

	if (!read_request(self, op->params, &err)) {
		buf_free(&self->params);
		free(self);
		op_fail(op, &err);
		return NULL;
	}
	self->op = op;
	self->plugin = op->module;
	self->call.gate = self->plugin->gate;
	self->subject = xasprintf("agent:%s", self->tool.agent);
	op->data = self;
	return self;
}

const char *
plugin_request_id(const struct plugin_request *self)
{
	return json_get_str(self->op->params, "call") ?: "";
}

static void
end(struct plugin_request *self, json_t *result)
{
	if (self->call.approval[0])
		json_object_set_new(result, "approval", json_string(self->call.approval));
	op_done(self->op, result);
	call_clear(&self->call);
	scopes_free(&self->scopes);
	buf_free(&self->params);
	buf_free(&self->source);
	free(self->method);
	free(self->started_by);
	free(self->subject);
	free(self);
}

void
plugin_request_end(struct plugin_request *self, const char *status, const char *message)
{
	if (strcmp(status, "allowed") == 0 && self->tool.tool[0] == '/' && self->call.approval[0])
		self->plugin->command_until = clock_steady() + COMMAND_MS;
	if (strcmp(status, "allowed") == 0) {
		const struct author author = call_author(&self->call);

		session_note_recipient(self);
		history_tool_began(self->call.gate->history, &self->tool,
		                   json_get_str(self->op->params, "call"), &author);
		expected_begin(self->call.gate, plugin_request_id(self), &self->call.request);
	}
	end(self, json_pack("{s:s, s:o*}", "status", status, "message",
	                    message ? json_text(slice_of(message)) : NULL));
}

void
plugin_request_start(struct plugin_request *self, const struct transport *transport, char *method)
{
	const char *starter =
	    turn_find(self->call.gate->turns, slice_of(self->call.run)).started_by;

	session_recall(self);
	self->call.tool.run = self->call.run;
	self->call.tool.started_by = self->started_by = starter ? xstrdup(starter) : NULL;
	self->method = method;
	self->call.transport = transport;
	self->call.request =
	    (struct request){ self->subject, self->scopes.count ? &self->scopes : NULL,
		              slice_of(method), buf_slice(&self->params) };
	call_start(&self->call);
}

void
plugin_request_answer(void *ctx, const struct answer *answer)
{
	struct plugin_request *self = ctx;
	struct error ignored;
	json_auto_t *value = json_parse(answer->body, &ignored);
	const char *message = json_get_str(value, "message");

	if (answer->status != ANSWER_OK)
		end(self, json_pack("{s:s, s:o}", "status", "failed", "message",
		                    json_text(message ? slice_of(message) : answer->body)));
	else if (self->call.applier == APPLY_BY_ASKER)
		plugin_request_end(self, "allowed", NULL);
	else
		end(self, json_pack("{s:s, s:O*}", "status", "done", "result", value));
}

void
plugin_request_refuse(void *ctx, const struct refusal *refusal)
{
	plugin_request_end(ctx, "denied", refusal->message);
}

bool
plugin_request_has_room(struct plugin_request *self)
{
	struct error err;

	if (gate_agent_has_room(self->call.gate, self->subject, &err))
		return true;
	plugin_request_end(self, "denied", err.text);
	return false;
}

void
plugin_deny(struct verdict *verdict, const char *reason, const char *rule, const char *message)
{
	verdict->decision = DECISION_DENY;
	verdict->reason = reason;
	snprintf(verdict->rule, sizeof(verdict->rule), "%s", rule);
	snprintf(verdict->message, sizeof(verdict->message), "%s", message);
}

void
plugin_request_emit_text(const struct plugin_request *self, struct buf *out, const char *key,
                         const char *text)
{
	redact_emit_text(self->call.gate->redactor, out, key, slice_of(text));
}

void
plugin_request_emit_context(const struct plugin_request *self, struct buf *out)
{
	plugin_request_emit_text(self, out, "session", self->tool.session);
	emit_str(out, "turn", turn_kind_names[self->tool.turn]);
	emit_str(out, "untrusted", self->tool.untrusted);
	plugin_request_emit_text(self, out, "toolCall", json_get_str(self->op->params, "call"));
}

static void
stop_waiting(void *ctx)
{
	struct plugin_request *self = ctx;

	end(self, json_pack("{ss so*}", "status", "pending", "approved",
	                    waiter_is_approved(&self->call.waiter) ? json_true() : NULL));
}

static void
on_gone(struct op *op)
{
	stop_waiting(op->data);
}

void
plugin_request_held(void *ctx)
{
	struct call *call = ctx;

	timer_start(&call->timer, call->gate->loop, call->gate->policy->tools->wait, stop_waiting,
	            call);
}

void
plugin_request_hold(void *ctx)
{
	struct plugin_request *self = ctx;
	struct call *call = &self->call;
	autobuf struct buf members = { 0 };

	plugin_request_emit_text(self, &members, "run", call->run);
	emit_str(&members, "startedBy", call->tool.started_by);
	plugin_request_emit_context(self, &members);
	if (call_hold(call, NULL, buf_slice(&members)))
		op_on_gone(self->op, on_gone);
}
