#include "gateway/judge.h"

#include "base/alloc.h"
#include "config/hardened.h"
#include "gateway/upstream.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

struct pending_decision {
	struct judge *judge;
	judge_fn *decide;
	judged_fn *done;
	void *ctx;
	struct facts facts;
	struct verdict verdict;
};

struct copied_request {
	struct request request;
	struct scopes scopes;
	struct buf subject, method, params;
	judged_fn *done;
	void *ctx;
};

/* These may change while a fact is on its way. */
static void
note_known(const struct judge *judge, struct facts *facts)
{
	facts->default_agent = upstream_default_agent(judge->upstream);
	facts->hardened = judge->hardened;
	facts->turns_need_jail = !judge->config->upstream.allow_unjailed_turns;
	facts->plugin_active = judge->plugin_active;
	facts->lockdown = tokens_locked_down(judge->tokens);
}

/* Whether it has changed. */
static bool
refresh_hardened(struct judge *judge)
{
	bool before = judge->hardened;

	judge->hardened = is_hardened(judge->config);
	return judge->hardened != before;
}

struct facts
judge_facts(struct judge *judge)
{
	struct facts facts = { 0 };

	refresh_hardened(judge);
	note_known(judge, &facts);
	return facts;
}

void
judge_at_once(struct judge *judge, const struct request *request, struct verdict *verdict)
{
	struct facts facts = { 0 };

	note_known(judge, &facts);
	policy_decide(judge->policy, request, &facts, verdict);
	/* Hardening bears on no read, and to look for its file is a tenth of a read's cost. */
	if ((verdict->decision == DECISION_ALLOW && !verdict->change) || !refresh_hardened(judge))
		return;
	verdict_free(verdict);
	note_known(judge, &facts);
	policy_decide(judge->policy, request, &facts, verdict);
}

static void on_fact(void *ctx, const struct answer *answer);

static void
attempt(struct pending_decision *pending)
{
	struct judge *judge = pending->judge;
	struct verdict *verdict = &pending->verdict;

	refresh_hardened(judge);
	note_known(judge, &pending->facts);
	pending->decide(pending->ctx, judge->policy, &pending->facts, verdict);
	if (verdict->wants_fact && pending->facts.count < FACTS_MAX) {
		caller_call(upstream_caller(judge->upstream),
		            (struct outcall){ verdict->send_method,
		                              buf_slice(&verdict->send_params), verdict->native,
		                              on_fact, pending },
		            no_obstacle);
		return;
	}
	pending->done(pending->ctx, verdict);
	verdict_free(verdict);
	facts_free(&pending->facts);
	free(pending);
}

static void
on_fact(void *ctx, const struct answer *answer)
{
	struct pending_decision *pending = ctx;

	facts_add(&pending->facts, &pending->verdict, answer);
	verdict_free(&pending->verdict);
	attempt(pending);
}

void
judge_with(struct judge *judge, judge_fn *decide, judged_fn *done, void *ctx)
{
	struct pending_decision *pending = NEW(struct pending_decision);

	*pending = (struct pending_decision){ judge, decide, done, ctx };
	attempt(pending);
}

static void
decide_copy(void *ctx, const struct policy *policy, const struct facts *facts,
            struct verdict *verdict)
{
	const struct copied_request *copy = ctx;

	policy_decide(policy, &copy->request, facts, verdict);
}

static void
copy_judged(void *ctx, const struct verdict *verdict)
{
	autofree struct copied_request *copy = ctx;

	copy->done(copy->ctx, verdict);
	scopes_free(&copy->scopes);
	buf_free(&copy->subject);
	buf_free(&copy->method);
	buf_wipe(&copy->params);
}

void
judge_request(struct judge *judge, const struct request *request, judged_fn *done, void *ctx)
{
	struct copied_request *copy = NEW(struct copied_request);
	struct error err;

	/* Without its scopes the request is denied. */
	if (request->scopes && !scopes_merge(&copy->scopes, request->scopes, &err))
		scopes_free(&copy->scopes);
	buf_puts(&copy->subject, request->subject);
	buf_add(&copy->method, request->method);
	buf_add(&copy->params, request->params);
	copy->request = (struct request){
		.subject = buf_str(&copy->subject),
		.scopes = &copy->scopes,
		.method = buf_slice(&copy->method),
		.params = request->params.ptr ? buf_slice(&copy->params) : NO_SLICE,
	};
	copy->done = done;
	copy->ctx = ctx;
	judge_with(judge, decide_copy, copy_judged, copy);
}
