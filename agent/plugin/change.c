/* The agent's changes to its persona, skills, memory or jobs, judged as a client's are. */
#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "gateway/judge.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"
#include "gateway/upstream/upstream.h"
#include "history/history.h"
#include "policies/filter.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

#define PLUGIN_METHOD "workspace.files.set"

static bool
is_gateway_method(const char *method)
{
	static const char *const methods[] = { "agents.files.set", "cron.add",  "cron.update",
		                               "cron.remove",      "cron.list", "cron.get",
		                               "cron.runs",        "cron.run",  "wake" };

	for (size_t i = 0; i < COUNT(methods); i++)
		if (strcmp(method, methods[i]) == 0)
			return true;
	return false;
}

static void
emit_asker(const struct plugin_request *asked, struct buf *out)
{
	struct turn turn = turn_find(asked->gate->turns, slice_of(asked->run));

	emit_str(out, "subject", asked->subject);
	emit_str(out, "token", turn.token);
	emit_str(out, "startedBy", turn.subject);
	plugin_request_emit_text(asked, out, "run", asked->run);
	plugin_request_emit_text(asked, out, "method", asked->method);
	plugin_request_emit_context(asked, out);
}

static void
on_read(void *ctx, const struct answer *answer)
{
	struct plugin_request *asked = ctx;
	struct viewer viewer = { asked->gate->policy, &asked->scopes,
		                 upstream_default_agent(asked->gate->upstream), asked->subject };
	bool ok = answer->status == ANSWER_OK;
	autobuf struct buf own = { 0 };

	if (!ok || !asked->verdict.filter) {
		plugin_request_end_with(asked, ok, answer->body);
		return;
	}
	filter_answer(&viewer, slice_of(asked->method), answer->body, &own);
	plugin_request_end_with(asked, true, buf_slice(&own));
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	static const char *const outcomes[] = { [ANSWER_OK] = "applied",
		                                [ANSWER_ERROR] = "failed",
		                                [ANSWER_NOT_SENT] = "failed",
		                                [ANSWER_LOST] = "unknown" };
	struct plugin_request *asked = ctx;
	autobuf struct buf members = { 0 };

	emit_asker(asked, &members);
	emit_str(&members, "effect", asked->verdict.effect);
	emit_str(&members, "agent", asked->verdict.agent);
	emit_str(&members, "resource", asked->verdict.resource);
	emit_str(&members, "outcome", outcomes[answer->status]);
	quota_append(asked->gate->throttle, asked->subject, "outcome", buf_slice(&members));
	if (answer->status != ANSWER_LOST)
		history_answered(asked->gate->history, asked->ticket, answer->status == ANSWER_OK);
	plugin_request_end_with(asked, answer->status == ANSWER_OK, answer->body);
}

static const char *
obstacle(void *ctx)
{
	const struct plugin_request *asked = ctx;

	return tokens_locked_down(asked->gate->tokens) ? "a lockdown has begun" : NULL;
}

static void
send_allowed(struct plugin_request *asked)
{
	const struct verdict *verdict = &asked->verdict;
	bool rewritten = verdict->send_method[0] != '\0';
	struct caller caller = asked->applier == APPLY_BY_PLUGIN
	                           ? plugin_caller(asked->plugin)
	                           : upstream_caller(asked->gate->upstream);
	struct request request = { asked->subject, NULL, slice_of(asked->method),
		                   buf_slice(rewritten ? &verdict->send_params : &asked->params) };
	struct turn turn = turn_find(asked->gate->turns, slice_of(asked->run));

	if (verdict->change) {
		/* Its record may hold only a hash of what the history will keep whole. */
		throttle_logged(asked->gate->throttle, asked->subject, request.params.len);
		asked->ticket =
		    history_allowed(asked->gate->history, &request, verdict, turn.token);
	}
	caller_call(caller,
	            (struct outcall){ rewritten ? verdict->send_method : asked->method,
	                              request.params, verdict->native,
	                              verdict->change ? on_answer : on_read, asked, obstacle });
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct plugin_request *asked = ctx;

	if (asked->verdict.decision != DECISION_ALLOW)
		plugin_request_end(asked, "denied", asked->verdict.message);
	else if (err)
		plugin_request_end(asked, "denied", err->text);
	else
		send_allowed(asked);
}

static void
record_call(struct plugin_request *asked)
{
	autobuf struct buf members = { 0 };

	emit_asker(asked, &members);
	verdict_emit(&members, &asked->verdict);
	redact_emit(asked->gate->redactor, &members, "params", buf_slice(&asked->params),
	            &(struct redaction){ .secrets = asked->verdict.secrets });
	quota_commit(asked->gate->throttle, asked->subject, "call", buf_slice(&members),
	             on_recorded, asked);
}

static bool
writes_memory(const struct plugin_request *asked)
{
	const char *name = json_get_str(asked->call.params, "name");

	return verdict_has_effect(&asked->verdict, "memory") ||
	       (name && (strcmp(name, "MEMORY.md") == 0 || strcmp(name, "USER.md") == 0));
}

/* What only the turn can tell: whose word it runs on. */
static void
weigh_turn(struct plugin_request *asked)
{
	struct verdict *verdict = &asked->verdict;

	if (tokens_locked_down(asked->gate->tokens)) {
		plugin_request_deny(
		    asked, REASON_DENIED, "lockdown",
		    "gatelatch is in lockdown: nothing changes until an operator lifts it.");
	} else if (asked->call.turn == TURN_STRANGER && writes_memory(asked)) {
		plugin_request_deny(asked, REASON_DENIED, "plugin.memory",
		                    "Only the owner's turns may write MEMORY.md and USER.md.");
	} else if (verdict->decision == DECISION_HOLD && strcmp(asked->method, "cron.add") == 0 &&
	           tools_pass_reminder(asked->gate->policy->tools, &asked->call)) {
		verdict->decision = DECISION_ALLOW;
		snprintf(verdict->rule, sizeof(verdict->rule), "tools.reminders");
	}
}

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct plugin_request *asked = ctx;

	verdict_copy(&asked->verdict, verdict);
	weigh_turn(asked);
	if (asked->verdict.decision == DECISION_HOLD)
		plugin_request_hold(asked);
	else
		record_call(asked);
}

/* The catalog knows only the gateway's methods. Every file that the plugin applies is persona. */
static void
judge_file(struct plugin_request *asked, const char *name)
{
	autoverdict struct verdict verdict = { .change = true,
		                               .effect = "persona",
		                               .effects = "persona" };
	struct effect_use use = { slice_of(asked->subject), SLICE(PLUGIN_METHOD), SLICE("persona"),
		                  slice_of(asked->call.agent) };
	const char *rule = "";

	snprintf(verdict.agent, sizeof(verdict.agent), "%s", asked->call.agent);
	snprintf(verdict.resource, sizeof(verdict.resource), "%s/%s", asked->call.agent, name);
	use.resource = slice_of(verdict.resource);
	verdict.decision = policy_rule(asked->gate->policy, &use, &rule);
	snprintf(verdict.rule, sizeof(verdict.rule), "%s", rule);
	if (verdict.decision == DECISION_DENY) {
		verdict.reason = REASON_DENIED;
		snprintf(verdict.message, sizeof(verdict.message),
		         "The policy's rule %s forbids this change.", rule);
	}
	asked->applier = APPLY_BY_PLUGIN;
	on_judged(asked, &verdict);
}

/* An agent may ask what a token could that is limited to it, and that lacks cron:exec. */
static void
judge_call(struct plugin_request *asked)
{
	const char *agent = asked->call.agent;
	autofree char *scopes =
	    xasprintf("persona:write:%s cron:write:%s cron:read:%s", agent, agent, agent);
	struct request request = { asked->subject, &asked->scopes, slice_of(asked->method),
		                   buf_slice(&asked->params) };
	struct error err;

	if (scopes_parse(&asked->scopes, slice_of(scopes), &err))
		judge_request(asked->gate->judge, &request, on_judged, asked);
	else
		plugin_request_end(asked, "denied", err.text);
}

void
plugin_ask_change(struct op *op)
{
	struct plugin_request *asked = plugin_request_new(op);
	const char *method, *name, *agent;

	if (!asked || !plugin_request_has_room(asked))
		return;
	method = json_get_str(op->params, "method");
	asked->method = xstrdup(method ? method : "");
	name = json_get_str(asked->call.params, "name");
	agent = json_get_str(asked->call.params, "agentId");

	if (is_gateway_method(asked->method)) {
		judge_call(asked);
	} else if (strcmp(asked->method, PLUGIN_METHOD) == 0 && name && agent &&
	           strcmp(agent, asked->call.agent) == 0 &&
	           strlen(agent) + strlen(name) < SCOPE_MAX_LEN) {
		judge_file(asked, name);
	} else {
		plugin_request_deny(asked, REASON_BAD_REQUEST, "plugin.method",
		                    "An agent may ask only to change its own files and jobs.");
		record_call(asked);
	}
}
