/* The queue on a real store, with a gateway whose every answer the test hands out. */
#pragma once

#include "tests/unit/unit.h"

#include "approvals/queue/queue.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "policies/approval_rules.h"

#define MAX_STEPS 40
#define WITH_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

struct world {
	const char *home;
	struct policy *policy;
	struct store *store;
	struct redactor *redactor;
	struct approvals *queue;
	enum applier applier;
	const struct scopes *scopes;
	bool revoked;
	unsigned native;        /* that the call is held with */
	struct verdict verdict; /* when it is judged again */
	int quorum;
	int64_t grant_ms; /* that a vote offers */
	bool locked;

	answer_fn *done; /* of the call that the gateway has yet to answer */
	void *ctx;
	int writes;

	struct waiter waiter;
	char id[APPROVAL_ID_SIZE]; /* as the client was told it */
	bool voting;
	bool voted; /* as the approver was told */
	int oks;
	int ends;
	char reason[32];
};

static inline void
call(void *self, const struct outcall *asked, UNUSED obstacle_fn *obstacle)
{
	struct world *w = self;

	w->writes += strcmp(asked->method, "agents.files.set") == 0;
	w->done = asked->done;
	w->ctx = asked->ctx;
}

static inline const struct policy *
get_policy(void *ctx)
{
	return ((struct world *)ctx)->policy;
}

static inline bool
is_locked(void *ctx, UNUSED bool stops)
{
	return ((struct world *)ctx)->locked;
}

static inline bool
is_revoked(void *ctx, UNUSED const char *token)
{
	return ((struct world *)ctx)->revoked;
}

static inline bool
is_reachable(UNUSED void *ctx)
{
	return true;
}

static inline void
judge(void *ctx, UNUSED const struct request *request, judged_fn *done, void *done_ctx)
{
	done(done_ctx, &((struct world *)ctx)->verdict);
}

static inline void
on_held(struct waiter *waiter, const char *id)
{
	memcpy(CONTAINER(waiter, struct world, waiter)->id, id, APPROVAL_ID_SIZE);
}

static inline void
on_done(struct waiter *waiter, const struct outcome *outcome)
{
	struct world *w = CONTAINER(waiter, struct world, waiter);

	w->oks += outcome->ok;
	w->ends++;
	assert_true(slice_copy(slice_of(outcome->reason), w->reason, sizeof(w->reason)));
}

static inline void
on_voted(void *ctx, UNUSED const json_t *result, const struct error *err)
{
	((struct world *)ctx)->voted = !err;
}

static inline struct approvals_env
env_of(struct world *w, const char *keys)
{
	return (struct approvals_env){
		.store = w->store,
		.redactor = w->redactor,
		.keys = keys,
		.gateway = { call, w },
		.ctx = w,
		.policy = get_policy,
		.judge = judge,
		.lockdown = is_locked,
		.reachable = is_reachable,
		.revoked = is_revoked,
	};
}

static inline void
boot(struct world *w)
{
	autofree char *keys = xasprintf("%s/keys", w->home);
	struct error err;

	assert_true(store_create(w->home, &err));
	w->policy = policy_load("default", &err);
	for (size_t i = 0; i < w->policy->approvals->count; i++)
		w->policy->approvals->items[i].quorum = w->quorum ?: 1;
	w->store = store_open(w->home, &err);
	w->redactor = redactor_open(w->home, &err);
	struct approvals_env env = env_of(w, keys);

	w->queue = approvals_open(&env, &err);
	assert_non_null(w->queue);
}

/* What was queued reaches the disk, but nobody hears of it. */
static inline void
crash(struct world *w)
{
	store_close(w->store);
	approvals_close(w->queue);
	redactor_close(w->redactor);
	policy_free(w->policy);
	w->done = NULL;
	w->voting = false;
}

static inline void
ask(struct world *w, struct waiter *waiter)
{
	struct verdict verdict = { .decision = DECISION_HOLD,
		                   .effect = "persona",
		                   .effects = "persona",
		                   .scope = "persona:write:main/SOUL.md",
		                   .native = w->native };
	struct ask asked = {
		.request = { .subject = "deploy",
		             .scopes = w->scopes,
		             .method = SLICE("agents.files.set"),
		             .params = SLICE(
		                 "{\"agentId\":\"main\",\"name\":\"SOUL.md\",\"content\":\"x\"}") },
		.verdict = &verdict,
		.applier = w->applier,
		.token = "t",
	};
	struct error err;

	*waiter = (struct waiter){ .held = on_held, .done = on_done };
	assert_true(approvals_hold(w->queue, &asked, waiter, &err));
}

static inline void
vote(struct world *w)
{
	w->voting = true;
	approvals_vote(w->queue, w->id,
	               &(struct ballot){ .approve = true, .user = "ana", .grant_ms = w->grant_ms },
	               on_voted, w);
}

/* One thing happens: the gateway answers, the approver votes, or the store reports. */
static inline void
step(struct world *w)
{
	struct error err;

	if (w->done) {
		TAKE(w->done)
		(w->ctx, &(struct answer){ ANSWER_OK, SLICE("{\"file\":{\"missing\":true}}") });
	} else if (*w->id && !w->voting && !w->voted) {
		vote(w);
	} else {
		store_flush(w->store, &err);
		store_deliver(w->store);
	}
}

static inline void
finish(struct world *w)
{
	for (int i = 0; i < MAX_STEPS && w->ends == 0; i++)
		step(w);
	assert_int_equal(w->ends, 1);
}
