/* A tool call: its decision, its record, and later its outcome. */
#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/units.h"
#include "gateway/quota.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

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
apply_rule(struct plugin_request *asked, const struct tool_rule *rule)
{
	autofree char *message = NULL;
	int64_t full_for;

	if (rule->decision == DECISION_DENY) {
		message = xasprintf("The policy's rule %s forbids this call of %s. %s", rule->name,
		                    asked->call.tool, rule->message ? rule->message : "");
		plugin_request_deny(asked, REASON_DENIED, rule->name, message);
	} else if (rule->rate.count &&
	           (full_for = take_rate(asked->plugin, rule, asked->call.agent)) > 0) {
		message = xasprintf("The policy's rule %s allows %d calls in %s. Try again in %s.",
		                    rule->name, (int)rule->rate.count,
		                    duration_format(rule->rate.period_ms).text,
		                    duration_format(full_for + SECOND_MS).text);
		plugin_request_deny(asked, REASON_RATE_LIMITED, rule->name, message);
	} else {
		asked->verdict.decision = rule->decision;
		snprintf(asked->verdict.rule, sizeof(asked->verdict.rule), "%s", rule->name);
	}
}

static void
decide(struct plugin_request *asked)
{
	const struct tool_call *call = &asked->call;
	const json_t *refusal = json_object_get(asked->op->params, "refusal");
	const char *guard = json_get_str(refusal, "rule");
	const char *why = json_get_str(refusal, "message");
	const char *hold = json_get_str(asked->op->params, "hold");
	struct verdict *verdict = &asked->verdict;

	*verdict = (struct verdict){ .change = true, .effect = "tool", .effects = "tool" };
	snprintf(verdict->agent, sizeof(verdict->agent), "%s", call->agent);
	if (call->host || call->path)
		snprintf(verdict->resource, sizeof(verdict->resource), "%s",
		         call->host ? call->host : call->path);

	if (tokens_locked_down(asked->gate->tokens))
		plugin_request_deny(asked, REASON_DENIED, "lockdown", LOCKDOWN_MESSAGE);
	else if (refusal)
		plugin_request_deny(asked, REASON_DENIED, guard ? guard : "plugin", why ? why : "");
	else
		apply_rule(asked, tools_decide(asked->gate->policy->tools, call));

	/* The plugin can ask for a person where the policy would not, and never the reverse. */
	if (hold && verdict->decision == DECISION_ALLOW) {
		verdict->decision = DECISION_HOLD;
		snprintf(verdict->rule, sizeof(verdict->rule), "%s", hold);
	}
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct plugin_request *asked = ctx;

	if (asked->verdict.decision == DECISION_DENY)
		plugin_request_end(asked, "denied", asked->verdict.message);
	else if (err)
		plugin_request_end(asked, "denied", err->text);
	else if (asked->verdict.decision == DECISION_HOLD)
		plugin_request_hold(asked);
	else if (tokens_locked_down(asked->gate->tokens))
		plugin_request_end(asked, "denied", LOCKDOWN_MESSAGE);
	else
		plugin_request_end(asked, "allowed", NULL);
}

void
plugin_ask_tool(struct op *op)
{
	struct plugin_request *asked = plugin_request_new(op);
	autobuf struct buf members = { 0 };

	if (!asked || !plugin_request_has_room(asked))
		return;
	asked->method = xasprintf("tool.%s", asked->call.tool);
	asked->applier = APPLY_BY_ASKER;
	decide(asked);

	emit_str(&members, "event", "call");
	turn_emit(asked->gate->turns, &members, asked->run, asked->call.agent);
	emit_str(&members, "method", asked->method);
	verdict_emit(&members, &asked->verdict);
	plugin_request_emit_context(asked, &members);
	redact_emit_text(asked->gate->redactor, &members, "command",
	                 json_slice(json_object_get(asked->call.params, "command")));
	redact_emit(asked->gate->redactor, &members, "params", buf_slice(&asked->params),
	            &(struct redaction){ .chat = true });
	quota_commit(asked->gate->throttle, asked->subject, "tool", buf_slice(&members),
	             on_recorded, asked);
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
pass_on_turn(const struct plugin_request *asked, const char *spawned)
{
	struct turns *turns = asked->gate->turns;
	struct turn parent = turn_find(turns, slice_of(asked->run));

	if (spawned && parent.subject)
		turn_started(turns, slice_of(spawned), parent.subject, parent.token);
}

void
plugin_report_tool(struct op *op)
{
	struct plugin_request *asked = plugin_request_new(op);
	autobuf struct buf members = { 0 };

	if (!asked)
		return;
	struct slice outcome = slice_of(json_get_str(op->params, "outcome"));
	/* Only an allowed call ends so. A refused one can be repeated without end. */
	if (!slice_is(outcome, "done") && !slice_is(outcome, "running") &&
	    !plugin_request_has_room(asked))
		return;
	asked->method = xasprintf("tool.%s", asked->call.tool);
	emit_str(&members, "event", "outcome");
	turn_emit(asked->gate->turns, &members, asked->run, asked->call.agent);
	emit_str(&members, "method", asked->method);
	emit_str(&members, "agent", asked->call.agent);
	plugin_request_emit_text(asked, &members, "toolCall", json_get_str(op->params, "call"));
	emit_str(&members, "outcome", outcome.ptr);
	emit_str(&members, "approval", json_get_str(op->params, "approval"));
	copy_integer(&members, op->params, "exitCode");
	copy_integer(&members, op->params, "durationMs");
	redact_emit_text(asked->gate->redactor, &members, "error",
	                 json_slice(json_object_get(op->params, "error")));
	quota_append(asked->gate->throttle, asked->subject, "tool", buf_slice(&members));
	pass_on_turn(asked, json_get_str(op->params, "spawned"));
	plugin_request_end(asked, "done", NULL);
}
