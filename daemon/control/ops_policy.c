/* The policy in force, and what it would decide. */
#include "agent/network.h"
#include "analysis/explain.h"
#include "analysis/grid.h"
#include "base/alloc.h"
#include "base/home.h"
#include "daemon/control/ops.h"
#include "daemon/reload.h"
#include "gateway/judge.h"
#include "scopes/tokens.h"

#define RIGHT_STAFF (RIGHT_ADMIN | RIGHT_APPROVE | RIGHT_AUDIT)

/* Whoever mints, approves or audits needs to know what the policy says. */
static bool
may_look(struct op *op)
{
	struct error err;

	if (op->rights & RIGHT_STAFF)
		return true;
	error_as(&err, REASON_NOT_PERMITTED,
	         "%s may not see the policy: add them under `users` in %s", op->user, CONFIG_FILE);
	op_fail(op, &err);
	return false;
}

static void
get(struct op *op)
{
	if (may_look(op))
		op_done(op, policy_describe(daemon_of(op)->policy));
}

static void
map(struct op *op)
{
	if (!may_look(op))
		return;
	json_auto_t *whole = policy_map(daemon_of(op)->policy);
	struct error err;

	networks_describe(daemon_of(op)->networks, json_object_get(whole, "jails"));
	if (grids_add(json_object_get(whole, "jails"), &err))
		op_done(op, TAKE(whole));
	else
		op_fail(op, &err);
}

static void
reload(struct op *op)
{
	struct error err;

	if (daemon_reload(daemon_of(op), &err))
		op_done(op, policy_describe(daemon_of(op)->policy));
	else
		op_fail(op, &err);
}

/* A token gives the question its subject and scopes. It may be named by its id. */
static bool
read_token(const struct op *op, struct question *question, struct error *err)
{
	const char *text = json_get_str(op->params, "token");

	if (!text)
		return true;

	const struct token *token = tokens_find(daemon_of(op)->tokens, slice_of(text));

	if (!token)
		token = tokens_identify(daemon_of(op)->tokens, slice_of(text), err);

	/* A route is asked about as VERB PATH. */
	const char *path = strchr(question->method, ' ');

	if (!token || !token_usable(token, err) ||
	    !token_opens(token, slice_skip(slice_of(path), 1), err))
		return false;
	free(question->subject);
	question->subject = xstrdup(token->subject);
	return scopes_merge(&question->scopes, &token->scopes, err);
}

static void
decide(void *ctx, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	const struct op *op = ctx;

	question_decide(policy, op->data, facts, verdict);
}

static void
explained(void *ctx, const struct verdict *verdict)
{
	struct op *op = ctx;
	autofree struct question *question = op->data;

	op_done(op, question_answer(daemon_of(op)->policy, question, verdict));
	question_free(question);
}

static void
explain_tool(struct op *op)
{
	struct error err;
	json_t *answer = question_about_tool(daemon_of(op)->policy, op->params, &err);

	if (answer)
		op_done(op, answer);
	else
		op_fail(op, &err);
}

static void
explain(struct op *op)
{
	struct error err;

	if (!may_look(op))
		return;
	if (slice_starts(slice_of(json_get_str(op->params, "method")), "tool.")) {
		explain_tool(op);
		return;
	}

	struct question *question = NEW(struct question);

	op->data = question;
	if (question_read(daemon_of(op)->policy, op->params, question, &err) &&
	    read_token(op, question, &err)) {
		judge_with(&daemon_of(op)->judge, decide, explained, op);
		return;
	}
	question_free(question);
	free(question);
	op_fail(op, &err);
}

const struct op_type policy_ops[] = {
	{ "policy.get", RIGHT_ANY, get },
	{ "policy.map", RIGHT_ANY, map },
	{ "policy.explain", RIGHT_ANY, explain },
	{ "policy.reload", RIGHT_ADMIN, reload },
	{ 0 },
};
