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
#include "scopes/tokens.h"

#define PLUGIN_METHOD "workspace.files.set"

static bool
is_gateway_method(const char *method)
{
	static const char *const methods[] = { "agents.files.set", "cron.add",  "cron.update",
		                               "cron.remove",      "cron.list", "cron.run" };

	for (size_t i = 0; i < COUNT(methods); i++)
		if (strcmp(method, methods[i]) == 0)
			return true;
	return false;
}

static void
emit_asker(const struct asking *asking, struct buf *out)
{
	struct turn turn = plugin_turn(asking->daemon->plugin, slice_of(asking->run));

	emit_str(out, "subject", asking->subject);
	emit_str(out, "token", turn.token);
	emit_str(out, "startedBy", turn.subject);
	asking_emit_text(asking, out, "run", asking->run);
	asking_emit_text(asking, out, "method", asking->method);
	asking_emit_context(asking, out);
}

static void
on_read(void *ctx, const struct answer *answer)
{
	struct asking *asking = ctx;
	struct viewer viewer = { asking->daemon->policy, &asking->scopes,
		                 upstream_default_agent(asking->daemon->upstream),
		                 asking->subject };
	bool ok = answer->status == ANSWER_OK;
	autobuf struct buf own = { 0 };

	if (!ok || !asking->verdict.filter) {
		asking_end_with(asking, ok, answer->body);
		return;
	}
	filter_answer(&viewer, slice_of(asking->method), answer->body, &own);
	asking_end_with(asking, true, buf_slice(&own));
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	static const char *const outcomes[] = { [ANSWER_OK] = "applied",
		                                [ANSWER_ERROR] = "failed",
		                                [ANSWER_NOT_SENT] = "failed",
		                                [ANSWER_LOST] = "unknown" };
	struct asking *asking = ctx;
	autobuf struct buf members = { 0 };

	emit_asker(asking, &members);
	emit_str(&members, "effect", asking->verdict.effect);
	emit_str(&members, "agent", asking->verdict.agent);
	emit_str(&members, "resource", asking->verdict.resource);
	emit_str(&members, "outcome", outcomes[answer->status]);
	quota_append(asking->daemon, asking->subject, "outcome", buf_slice(&members));
	if (answer->status != ANSWER_LOST)
		history_answered(asking->daemon->history, asking->ticket,
		                 answer->status == ANSWER_OK);
	asking_end_with(asking, answer->status == ANSWER_OK, answer->body);
}

static const char *
obstacle(void *ctx)
{
	const struct asking *asking = ctx;

	return tokens_locked_down(asking->daemon->tokens) ? "a lockdown has begun" : NULL;
}

static void
send_allowed(struct asking *asking)
{
	const struct verdict *verdict = &asking->verdict;
	bool rewritten = verdict->send_method[0] != '\0';
	struct caller caller = asking->applier == APPLY_BY_PLUGIN
	                           ? plugin_caller(asking->daemon->plugin)
	                           : asking->daemon->gateway;
	struct request request = { asking->subject, NULL, slice_of(asking->method),
		                   buf_slice(rewritten ? &verdict->send_params : &asking->params) };
	struct turn turn = plugin_turn(asking->daemon->plugin, slice_of(asking->run));

	if (verdict->change) {
		/* Its record may hold only a hash of what the history will keep whole. */
		throttle_logged(asking->daemon, asking->subject, request.params.len);
		asking->ticket =
		    history_allowed(asking->daemon->history, &request, verdict, turn.token);
	}
	caller_call(caller,
	            (struct outcall){ rewritten ? verdict->send_method : asking->method,
	                              request.params, verdict->native,
	                              verdict->change ? on_answer : on_read, asking, obstacle });
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct asking *asking = ctx;

	if (asking->verdict.decision != DECISION_ALLOW)
		asking_end(asking, "denied", asking->verdict.message);
	else if (err)
		asking_end(asking, "denied", err->text);
	else
		send_allowed(asking);
}

static void
record_call(struct asking *asking)
{
	autobuf struct buf members = { 0 };

	emit_asker(asking, &members);
	verdict_emit(&members, &asking->verdict);
	redact_emit(asking->daemon->redactor, &members, "params", buf_slice(&asking->params),
	            &(struct redaction){ .secrets = asking->verdict.secrets });
	quota_commit(asking->daemon, asking->subject, "call", buf_slice(&members), on_recorded,
	             asking);
}

static bool
writes_memory(const struct asking *asking)
{
	const char *name = json_get_str(asking->call.params, "name");

	return verdict_has_effect(&asking->verdict, "memory") ||
	       (name && (strcmp(name, "MEMORY.md") == 0 || strcmp(name, "USER.md") == 0));
}

/* What only the turn can tell: whose word it runs on. */
static void
weigh_turn(struct asking *asking)
{
	struct verdict *verdict = &asking->verdict;

	if (tokens_locked_down(asking->daemon->tokens)) {
		asking_deny(
		    asking, REASON_DENIED, "lockdown",
		    "gatelatch is in lockdown: nothing changes until an operator lifts it.");
	} else if (asking->call.turn == TURN_STRANGER && writes_memory(asking)) {
		asking_deny(asking, REASON_DENIED, "plugin.memory",
		            "Only the owner's turns may write MEMORY.md and USER.md.");
	} else if (verdict->decision == DECISION_HOLD && strcmp(asking->method, "cron.add") == 0 &&
	           tools_pass_reminder(asking->daemon->policy, &asking->call)) {
		verdict->decision = DECISION_ALLOW;
		snprintf(verdict->rule, sizeof(verdict->rule), "tools.reminders");
	}
}

static void
on_judged(void *ctx, const struct verdict *verdict)
{
	struct asking *asking = ctx;

	verdict_copy(&asking->verdict, verdict);
	weigh_turn(asking);
	if (asking->verdict.decision == DECISION_HOLD)
		asking_hold(asking);
	else
		record_call(asking);
}

/* The catalog knows only the gateway's methods. Every file that the plugin applies is persona. */
static void
judge_file(struct asking *asking, const char *name)
{
	autoverdict struct verdict verdict = { .change = true,
		                               .effect = "persona",
		                               .effects = "persona" };
	struct deed deed = { slice_of(asking->subject), SLICE(PLUGIN_METHOD), SLICE("persona"),
		             slice_of(asking->call.agent) };
	const char *rule = "";

	snprintf(verdict.agent, sizeof(verdict.agent), "%s", asking->call.agent);
	snprintf(verdict.resource, sizeof(verdict.resource), "%s/%s", asking->call.agent, name);
	deed.resource = slice_of(verdict.resource);
	verdict.decision = policy_rule(asking->daemon->policy, &deed, &rule);
	snprintf(verdict.rule, sizeof(verdict.rule), "%s", rule);
	if (verdict.decision == DECISION_DENY) {
		verdict.reason = REASON_DENIED;
		snprintf(verdict.message, sizeof(verdict.message),
		         "The policy's rule %s forbids this change.", rule);
	}
	asking->applier = APPLY_BY_PLUGIN;
	on_judged(asking, &verdict);
}

/* An agent may ask what a token could that is limited to it, and that lacks cron:exec. */
static void
judge_call(struct asking *asking)
{
	const char *agent = asking->call.agent;
	autofree char *scopes =
	    xasprintf("persona:write:%s cron:write:%s cron:read:%s", agent, agent, agent);
	struct request request = { asking->subject, &asking->scopes, slice_of(asking->method),
		                   buf_slice(&asking->params) };
	struct error err;

	if (scopes_parse(&asking->scopes, slice_of(scopes), &err))
		judge_request(asking->daemon, &request, on_judged, asking);
	else
		asking_end(asking, "denied", err.text);
}

void
plugin_ask_change(struct op *op)
{
	struct asking *asking = asking_new(op);
	const char *method, *name, *agent;

	if (!asking || !asking_has_room(asking))
		return;
	method = json_get_str(op->params, "method");
	asking->method = xstrdup(method ? method : "");
	name = json_get_str(asking->call.params, "name");
	agent = json_get_str(asking->call.params, "agentId");

	if (is_gateway_method(asking->method)) {
		judge_call(asking);
	} else if (strcmp(asking->method, PLUGIN_METHOD) == 0 && name && agent &&
	           strcmp(agent, asking->call.agent) == 0 &&
	           strlen(agent) + strlen(name) < SCOPE_MAX_LEN) {
		judge_file(asking, name);
	} else {
		asking_deny(asking, REASON_BAD_REQUEST, "plugin.method",
		            "An agent may ask only to change its own files and jobs.");
		record_call(asking);
	}
}
