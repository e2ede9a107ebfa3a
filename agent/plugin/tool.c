/* A tool call: its decision, its record, and later its outcome. */
#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/units.h"
#include "gateway/quota.h"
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
apply_rule(struct asking *asking, const struct tool_rule *rule)
{
	autofree char *message = NULL;
	int64_t full_for;

	if (rule->decision == DECISION_DENY) {
		message = xasprintf("The policy's rule %s forbids this call of %s. %s", rule->name,
		                    asking->call.tool, rule->message ? rule->message : "");
		asking_deny(asking, REASON_DENIED, rule->name, message);
	} else if (rule->rate.count &&
	           (full_for = take_rate(asking->daemon->plugin, rule, asking->call.agent)) > 0) {
		message = xasprintf("The policy's rule %s allows %d calls in %s. Try again in %s.",
		                    rule->name, (int)rule->rate.count,
		                    duration_format(rule->rate.period_ms).text,
		                    duration_format(full_for + SECOND_MS).text);
		asking_deny(asking, REASON_RATE_LIMITED, rule->name, message);
	} else {
		asking->verdict.decision = rule->decision;
		snprintf(asking->verdict.rule, sizeof(asking->verdict.rule), "%s", rule->name);
	}
}

static void
decide(struct asking *asking)
{
	const struct tool_call *call = &asking->call;
	const json_t *refusal = json_object_get(asking->op->params, "refusal");
	const char *guard = json_get_str(refusal, "rule");
	const char *why = json_get_str(refusal, "message");
	const char *hold = json_get_str(asking->op->params, "hold");
	struct verdict *verdict = &asking->verdict;

	*verdict = (struct verdict){ .change = true, .effect = "tool", .effects = "tool" };
	snprintf(verdict->agent, sizeof(verdict->agent), "%s", call->agent);
	if (call->host || call->path)
		snprintf(verdict->resource, sizeof(verdict->resource), "%s",
		         call->host ? call->host : call->path);

	if (tokens_locked_down(asking->daemon->tokens))
		asking_deny(asking, REASON_DENIED, "lockdown", LOCKDOWN_MESSAGE);
	else if (refusal)
		asking_deny(asking, REASON_DENIED, guard ? guard : "plugin", why ? why : "");
	else
		apply_rule(asking, tools_decide(asking->daemon->policy, call));

	/* The plugin can ask for a person where the policy would not, and never the reverse. */
	if (hold && verdict->decision == DECISION_ALLOW) {
		verdict->decision = DECISION_HOLD;
		snprintf(verdict->rule, sizeof(verdict->rule), "%s", hold);
	}
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct asking *asking = ctx;

	if (asking->verdict.decision == DECISION_DENY)
		asking_end(asking, "denied", asking->verdict.message);
	else if (err)
		asking_end(asking, "denied", err->text);
	else if (asking->verdict.decision == DECISION_HOLD)
		asking_hold(asking);
	else if (tokens_locked_down(asking->daemon->tokens))
		asking_end(asking, "denied", LOCKDOWN_MESSAGE);
	else
		asking_end(asking, "allowed", NULL);
}

void
plugin_ask_tool(struct op *op)
{
	struct asking *asking = asking_new(op);
	autobuf struct buf members = { 0 };

	if (!asking || !asking_has_room(asking))
		return;
	asking->method = xasprintf("tool.%s", asking->call.tool);
	asking->applier = APPLY_BY_ASKER;
	decide(asking);

	emit_str(&members, "event", "call");
	plugin_turn_emit(op->daemon->plugin, &members, asking->run, asking->call.agent);
	emit_str(&members, "method", asking->method);
	verdict_emit(&members, &asking->verdict);
	asking_emit_context(asking, &members);
	redact_emit_text(op->daemon->redactor, &members, "command",
	                 json_slice(json_object_get(asking->call.params, "command")));
	redact_emit(op->daemon->redactor, &members, "params", buf_slice(&asking->params),
	            &(struct redaction){ .chat = true });
	quota_commit(op->daemon, asking->subject, "tool", buf_slice(&members), on_recorded, asking);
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
pass_on_turn(const struct asking *asking, const char *spawned)
{
	struct plugin *plugin = asking->daemon->plugin;
	struct turn parent = plugin_turn(plugin, slice_of(asking->run));

	if (spawned && parent.subject)
		plugin_turn_started(plugin, slice_of(spawned), parent.subject, parent.token);
}

void
plugin_report_tool(struct op *op)
{
	struct asking *asking = asking_new(op);
	autobuf struct buf members = { 0 };

	if (!asking)
		return;
	struct slice outcome = slice_of(json_get_str(op->params, "outcome"));
	/* Only an allowed call ends so. A refused one can be repeated without end. */
	if (!slice_is(outcome, "done") && !slice_is(outcome, "running") && !asking_has_room(asking))
		return;
	asking->method = xasprintf("tool.%s", asking->call.tool);
	emit_str(&members, "event", "outcome");
	plugin_turn_emit(op->daemon->plugin, &members, asking->run, asking->call.agent);
	emit_str(&members, "method", asking->method);
	emit_str(&members, "agent", asking->call.agent);
	asking_emit_text(asking, &members, "toolCall", json_get_str(op->params, "call"));
	emit_str(&members, "outcome", outcome.ptr);
	emit_str(&members, "approval", json_get_str(op->params, "approval"));
	copy_integer(&members, op->params, "exitCode");
	copy_integer(&members, op->params, "durationMs");
	redact_emit_text(op->daemon->redactor, &members, "error",
	                 json_slice(json_object_get(op->params, "error")));
	quota_append(op->daemon, asking->subject, "tool", buf_slice(&members));
	pass_on_turn(asking, json_get_str(op->params, "spawned"));
	asking_end(asking, "done", NULL);
}
