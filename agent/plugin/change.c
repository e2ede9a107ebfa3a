/* The agent's changes to its persona, skills, memory or jobs, judged as a client's are. */
#include "agent/plugin/request.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/path.h"
#include "gateway/upstream.h"
#include "history/history.h"
#include "policies/filter.h"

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
emit_origin(const struct plugin_request *self, struct buf *out)
{
	struct turn turn = turn_find(self->call.gate->turns, slice_of(self->call.run));

	emit_str(out, "subject", self->subject);
	emit_str(out, "token", turn.token);
	emit_str(out, "startedBy", turn.started_by);
	plugin_request_emit_text(self, out, "run", self->call.run);
	plugin_request_emit_text(self, out, "method", self->method);
	plugin_request_emit_context(self, out);
}

static void
describe(void *ctx, struct buf *members)
{
	const struct call *call = ctx;
	const struct redaction how = {
		.secrets = call->verdict.secrets,
		.versioned =
		    history_keeps_call(call->gate->history, &call->request, &call->verdict),
	};

	emit_origin(ctx, members);
	verdict_emit(members, &call->verdict);
	redact_emit_params(call->gate->redactor, members, call->request.params, &how);
}

static void
describe_outcome(void *ctx, const char *outcome, const struct answer *answer, struct buf *members)
{
	const struct verdict *verdict = &((struct call *)ctx)->verdict;

	emit_origin(ctx, members);
	emit_str(members, "effect", verdict->effect);
	emit_str(members, "agent", verdict->agent);
	emit_str(members, "resource", verdict->resource);
	emit_str(members, "outcome", answer->status == ANSWER_NOT_SENT ? "failed" : outcome);
}

static void
find_applier(void *ctx)
{
	struct plugin_request *self = ctx;

	call_send_through(&self->call, self->call.applier == APPLY_BY_PLUGIN
	                                   ? plugin_caller(self->plugin)
	                                   : upstream_caller(self->call.gate->upstream));
}

static void
deliver(void *ctx, const struct answer *answer)
{
	struct plugin_request *self = ctx;
	const struct call *call = &self->call;
	struct viewer viewer = { call->gate->policy, &self->scopes,
		                 upstream_default_agent(call->gate->upstream), self->subject };
	struct answer shown = *answer;
	autobuf struct buf own = { 0 };

	if (answer->status == ANSWER_OK && call->verdict.filter && !call->verdict.change) {
		filter_answer(&viewer, call->request.method, answer->body, &own);
		shown.body = buf_slice(&own);
	}
	plugin_request_answer(self, &shown);
}

/* A stranger's turn may not write memory, and a reminder may need no approval. */
static void
weigh_turn(const struct plugin_request *self, const struct policy *policy, struct verdict *verdict)
{
	const char *name = json_get_str(self->tool.params, "name");
	bool memory = verdict_has_effect(verdict, "memory") ||
	              (name && (strcmp(name, "MEMORY.md") == 0 || strcmp(name, "USER.md") == 0));

	if (self->tool.turn == TURN_STRANGER && memory) {
		plugin_deny(verdict, REASON_DENIED, "plugin.memory",
		            "Only the owner's turns may write MEMORY.md and USER.md.");
	} else if (verdict->decision == DECISION_HOLD && strcmp(self->method, "cron.add") == 0 &&
	           tools_pass_reminder(policy->tools, &self->tool)) {
		verdict->decision = DECISION_ALLOW;
		snprintf(verdict->rule, sizeof(verdict->rule), "tools.reminders");
	}
}

static void
decide(void *ctx, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	const struct plugin_request *self = ctx;

	if (self->call.applier == APPLY_BY_PLUGIN) {
		policy_decide_write(policy, self->subject, self->tool.params, verdict);
	} else if (is_gateway_method(self->method)) {
		policy_decide(policy, &self->call.request, facts, verdict);
	} else {
		*verdict = (struct verdict){ 0 };
		plugin_deny(verdict, REASON_BAD_REQUEST, "plugin.method",
		            "An agent may ask only to change its own files and jobs.");
		return;
	}
	if (facts->lockdown)
		plugin_deny(
		    verdict, REASON_DENIED, "lockdown",
		    "gatelatch is in lockdown: nothing changes until an operator lifts it.");
	else
		weigh_turn(self, policy, verdict);
}

static bool
names_own_file(const struct tool_call *tool)
{
	const char *name = json_get_str(tool->params, "name");
	const char *agent = json_get_str(tool->params, "agentId");
	const json_t *files = json_object_get(tool->params, "files");

	if (!name || !agent || strcmp(agent, tool->agent) != 0 ||
	    strlen(agent) + strlen(name) >= SCOPE_MAX_LEN)
		return false;
	for (size_t i = 0; i < json_array_size(files); i++)
		if (!path_within(json_get_str(json_array_get(files, i), "name") ?: "", name))
			return false;
	return !files || json_array_size(files) > 0;
}

/* The plugin may gather a skill's files, and then asks for them all under the id that it got. */
static void
hold(void *ctx)
{
	struct plugin_request *self = ctx;
	const json_t *question = self->op->params;

	if (json_is_true(json_object_get(question, "gathers"))) {
		approvals_new_id(self->call.gate->approvals, self->call.approval);
		plugin_request_end(self, "gather", NULL);
		return;
	}
	snprintf(self->call.approval, sizeof(self->call.approval), "%s",
	         json_get_str(question, "approval") ?: "");
	plugin_request_hold(self);
}

void
plugin_ask_change(struct op *op)
{
	static const struct transport change = {
		.kind = "call",
		.rpc = true,
		.decide = decide,
		.describe = describe,
		.describe_outcome = describe_outcome,
		.hold = hold,
		.held = plugin_request_held,
		.connect = find_applier,
		.answer = deliver,
		.refuse = plugin_request_refuse,
	};
	const char *method = json_get_str(op->params, "method") ?: "";
	struct plugin_request *self = plugin_request_new(op);
	struct error err;

	if (!self || !plugin_request_has_room(self))
		return;
	/* An agent may ask what a token could that is limited to it, and that lacks cron:exec. */
	const char *agent = self->tool.agent;
	autofree char *scopes =
	    xasprintf("persona:write:%s cron:write:%s cron:read:%s", agent, agent, agent);

	if (strcmp(method, METHOD_PLUGIN_WRITE) == 0 && names_own_file(&self->tool))
		self->call.applier = APPLY_BY_PLUGIN;
	if (is_gateway_method(method) && !scopes_parse(&self->scopes, slice_of(scopes), &err))
		plugin_request_end(self, "denied", err.text);
	else
		plugin_request_start(self, &change, xstrdup(method));
}
