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
	/* Without decide: a copy of the request. */
	struct request request;
	struct scopes scopes;
	struct buf subject, method, params;
};

/* These may change while a fact is on its way. */
static void
note_known(const struct judge *judge, struct facts *facts)
{
	facts->default_agent = upstream_default_agent(judge->upstream);
	facts->ui_root = upstream_ui_root(judge->upstream);
	facts->release = upstream_release(judge->upstream);
	facts->hardened = judge->hardened;
	facts->turns_need_jail = !judge->config->upstream.allow_unjailed_turns;
	facts->plugin_active = judge->plugin_active;
	facts->lockdown = tokens_locked_down(judge->tokens);
}

/* True if the host's hardening has changed since the last look. */
static bool
refresh_hardened(struct judge *judge)
{
	bool before = judge->hardened;
	uint64_t turn = loop_turns(judge->loop);

	/* Calls that arrive in one turn of the loop have no order to keep with `harden`. */
	if (turn == 0 || turn != judge->looked_in_turn)
		judge->hardened = is_hardened(judge->config);
	judge->looked_in_turn = turn;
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
	if (pending->decide)
		pending->decide(pending->ctx, judge->policy, &pending->facts, verdict);
	else
		policy_decide(judge->policy, &pending->request, &pending->facts, verdict);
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
	scopes_free(&pending->scopes);
	buf_free(&pending->subject);
	buf_free(&pending->method);
	buf_wipe(&pending->params);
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

void
judge_request(struct judge *judge, const struct request *request, judged_fn *done, void *ctx)
{
	struct pending_decision *copy = NEW(struct pending_decision);
	struct error err;

	*copy = (struct pending_decision){ judge, NULL, done, ctx };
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
	attempt(copy);
}
