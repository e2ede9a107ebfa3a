/* A tool call: its decision, its record, and later its outcome. */
#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/units.h"
#include "gateway/expected.h"
#include "history/history.h"

#define LOCKDOWN_MESSAGE "gatelatch is in lockdown: no tool runs until an operator lifts it."

/* Counts a call against its rule. If there is no room, returns how long until there is. */
static int64_t
take_rate(struct plugin *plugin, const struct tool_rule *rule, const char *agent)
{
	autofree char *key = xasprintf("%s %s", agent, rule->name);
	struct bucket bucket = { json_get_int(plugin->rates, key, 0) };
	int64_t now = clock_steady();

	if (!bucket_take(&bucket, rule->rate, now))
		return bucket_wait(&bucket, rule->rate, now);
	json_object_set_new_nocheck(plugin->rates, key, json_integer(bucket.full_at_us));
	return 0;
}

static void
apply_rule(struct plugin_request *self, const struct tool_rule *rule, struct verdict *verdict)
{
	autofree char *message = NULL;
	int64_t full_for;

	if (rule->decision == DECISION_DENY) {
		message = xasprintf("The policy's rule %s forbids this call of %s. %s", rule->name,
		                    self->tool.tool, rule->message ? rule->message : "");
		plugin_deny(verdict, REASON_DENIED, rule->name, message);
	} else if (rule->rate.count &&
	           (full_for = take_rate(self->plugin, rule, self->tool.agent)) > 0) {
		message = xasprintf("The policy's rule %s allows %d calls in %s. Try again in %s.",
		                    rule->name, (int)rule->rate.count,
		                    duration_format(rule->rate.period_ms).text,
		                    duration_format(full_for + SECOND_MS).text);
		plugin_deny(verdict, REASON_RATE_LIMITED, rule->name, message);
	} else {
		verdict->decision = rule->decision;
		snprintf(verdict->rule, sizeof(verdict->rule), "%s", rule->name);
	}
}

static void
decide(void *ctx, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	struct plugin_request *self = ctx;
	const struct tool_call *call = &self->tool;
	const json_t *refusal = json_object_get(self->op->params, "refusal");
	const char *guard = json_get_str(refusal, "rule");
	const char *why = json_get_str(refusal, "message");
	const char *hold = json_get_str(self->op->params, "hold");
	const char *recipient = json_get_str(self->op->params, "recipient");

	*verdict = (struct verdict){ .change = true, .effect = "tool", .effects = "tool" };
	snprintf(verdict->agent, sizeof(verdict->agent), "%s", call->agent);
	snprintf(verdict->resource, sizeof(verdict->resource), "%s", recipient ?: call->host ?: call->path ?: "");

	if (facts->lockdown)
		plugin_deny(verdict, REASON_DENIED, "lockdown", LOCKDOWN_MESSAGE);
	else if (refusal)
		plugin_deny(verdict, REASON_DENIED, guard ? guard : "plugin", why ? why : "");
	else
		apply_rule(self, tools_decide(policy->tools, call), verdict);

	/* The plugin can ask for a person where the policy would not, and never the reverse. */
	if (hold && verdict->decision == DECISION_ALLOW) {
		verdict->decision = DECISION_HOLD;
		snprintf(verdict->rule, sizeof(verdict->rule), "%s", hold);
	}
	if (verdict->decision != DECISION_DENY)
		session_note_call(self);
}

static void
describe(void *ctx, struct buf *members)
{
	const struct plugin_request *self = ctx;
	enum decision decision = self->call.verdict.decision;
	autofree char *source = decision == DECISION_DENY ? NULL : session_source(self);
	const struct redaction how = {
		.chat = true,
		.versioned =
		    decision == DECISION_ALLOW && strcmp(self->tool.tool, "write") == 0 &&
		    history_keeps_writes(self->call.gate->history, slice_of(self->tool.path)),
	};

	emit_str(members, "event", "call");
	turn_emit(self->call.gate->turns, members, self->call.run, self->tool.agent);
	emit_str(members, "method", self->method);
	verdict_emit(members, &self->call.verdict);
	plugin_request_emit_context(self, members);
	redact_emit_text(self->call.gate->redactor, members, "command",
	                 json_slice(json_object_get(self->tool.params, "command")));
	plugin_request_emit_text(self, members, "brings", source);
	redact_emit_params(self->call.gate->redactor, members, buf_slice(&self->params), &how);
}

static void
permit(void *self, UNUSED const struct request *request)
{
	plugin_request_end(self, "allowed", NULL);
}

static void
refuse(void *ctx, const struct refusal *refusal)
{
	const struct call *call = ctx;

	/* Only a lockdown fails a tool's last check. */
	plugin_request_end(ctx, "denied",
	                   call->stage == CALL_CONCLUDED ? LOCKDOWN_MESSAGE : refusal->message);
}

void
plugin_ask_tool(struct op *op)
{
	static const struct transport tool = {
		.kind = "tool",
		.decide = decide,
		.describe = describe,
		.hold = plugin_request_hold,
		.held = plugin_request_held,
		.connect = call_transmit,
		.send = permit,
		.answer = plugin_request_answer,
		.refuse = refuse,
	};
	struct plugin_request *self = plugin_request_new(op);

	if (!self || !plugin_request_has_room(self))
		return;
	self->call.applier = APPLY_BY_ASKER;
	self->call.tool.by_stranger = self->tool.turn == TURN_STRANGER;
	self->call.tool.read_only_of = json_get_str(op->params, "readOnlyOf");
	plugin_request_start(self, &tool, xasprintf("tool.%s", self->tool.tool));
}

static void
copy_integer(struct buf *out, const json_t *from, const char *key)
{
	const json_t *value = json_object_get(from, key);

	if (json_is_integer(value))
		emit_int(out, key, json_integer_value(value));
}

/* A sub-agent's run is credited to whoever started its parent's. */
static void
pass_on_turn(const struct plugin_request *self, const char *spawned)
{
	struct turns *turns = self->call.gate->turns;
	struct turn parent = turn_find(turns, slice_of(self->call.run));

	if (spawned && parent.started_by)
		turn_started(turns, slice_of(spawned), parent);
}

void
plugin_report_tool(struct op *op)
{
	struct plugin_request *self = plugin_request_new(op);
	autobuf struct buf members = { 0 };

	if (!self)
		return;
	expected_end(self->call.gate, plugin_request_id(self));
	struct slice outcome = slice_of(json_get_str(op->params, "outcome"));
	/* Only an allowed call has these outcomes. Others can be repeated, so are limited. */
	if (!slice_is(outcome, "done") && !slice_is(outcome, "running") &&
	    !plugin_request_has_room(self))
		return;
	self->method = xasprintf("tool.%s", self->tool.tool);
	emit_str(&members, "event", "outcome");
	turn_emit(self->call.gate->turns, &members, self->call.run, self->tool.agent);
	emit_str(&members, "method", self->method);
	emit_str(&members, "agent", self->tool.agent);
	plugin_request_emit_text(self, &members, "toolCall", json_get_str(op->params, "call"));
	emit_str(&members, "outcome", outcome.ptr);
	emit_str(&members, "approval", json_get_str(op->params, "approval"));
	copy_integer(&members, op->params, "exitCode");
	copy_integer(&members, op->params, "durationMs");
	redact_emit_text(self->call.gate->redactor, &members, "error",
	                 json_slice(json_object_get(op->params, "error")));
	gate_append(self->call.gate, self->subject, "tool", buf_slice(&members));
	history_tool_ended(self->call.gate->history, self->tool.agent,
	                   json_get_str(op->params, "call"));
	pass_on_turn(self, json_get_str(op->params, "spawned"));
	plugin_request_end(self, "done", NULL);
}
