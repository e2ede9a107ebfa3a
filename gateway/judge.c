#include "gateway/judge.h"

#include "agent/plugin.h"
#include "base/alloc.h"
#include "config/config.h"
#include "gateway/upstream/upstream.h"
#include "scopes/tokens.h"

struct hearing {
	struct daemon *daemon;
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
note_known(const struct daemon *daemon, struct facts *facts)
{
	facts->default_agent = upstream_default_agent(daemon->upstream);
	facts->hardened = daemon->hardened;
	facts->turns_need_jail = !daemon->config->upstream.allow_unjailed_turns;
	facts->plugin_active = plugin_active(daemon->plugin);
	facts->lockdown = tokens_locked_down(daemon->tokens);
}

/* Whether it has changed. */
static bool
refresh_hardened(struct daemon *daemon)
{
	bool before = daemon->hardened;

	daemon->hardened = plugin_hardened(daemon->plugin);
	return daemon->hardened != before;
}

struct facts
judge_facts(struct daemon *daemon)
{
	struct facts facts = { 0 };

	refresh_hardened(daemon);
	note_known(daemon, &facts);
	return facts;
}

void
judge_at_once(struct daemon *daemon, const struct request *request, struct verdict *verdict)
{
	struct facts facts = { 0 };

	note_known(daemon, &facts);
	policy_decide(daemon->policy, request, &facts, verdict);
	/* Hardening bears on no read, and to look for its file is a tenth of a read's cost. */
	if ((verdict->decision == DECISION_ALLOW && !verdict->change) || !refresh_hardened(daemon))
		return;
	verdict_free(verdict);
	note_known(daemon, &facts);
	policy_decide(daemon->policy, request, &facts, verdict);
}

static void on_fact(void *ctx, const struct answer *answer);

static void
hear(struct hearing *hearing)
{
	struct daemon *daemon = hearing->daemon;
	struct verdict *verdict = &hearing->verdict;

	refresh_hardened(daemon);
	note_known(daemon, &hearing->facts);
	hearing->decide(hearing->ctx, daemon->policy, &hearing->facts, verdict);
	if (verdict->wants_fact && hearing->facts.count < FACTS_MAX) {
		caller_call(daemon->gateway, (struct outcall){ verdict->send_method,
		                                               buf_slice(&verdict->send_params),
		                                               verdict->native, on_fact, hearing });
		return;
	}
	hearing->done(hearing->ctx, verdict);
	verdict_free(verdict);
	facts_free(&hearing->facts);
	free(hearing);
}

static void
on_fact(void *ctx, const struct answer *answer)
{
	struct hearing *hearing = ctx;

	facts_add(&hearing->facts, &hearing->verdict, answer);
	verdict_free(&hearing->verdict);
	hear(hearing);
}

void
judge_with(struct daemon *daemon, judge_fn *decide, judged_fn *done, void *ctx)
{
	struct hearing *hearing = NEW(struct hearing);

	*hearing = (struct hearing){ daemon, decide, done, ctx };
	hear(hearing);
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
judge_request(struct daemon *daemon, const struct request *request, judged_fn *done, void *ctx)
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
	judge_with(daemon, decide_copy, copy_judged, copy);
}
