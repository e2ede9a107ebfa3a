/* The queue on a real store, with a gateway whose every answer the test hands out. */
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>

#include "approvals/queue/queue.h"
#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "policies/approval_rules.h"

#define MAX_STEPS 40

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

static void
call(void *self, const struct outcall *asked)
{
	struct world *w = self;

	w->writes += strcmp(asked->method, "agents.files.set") == 0;
	w->done = asked->done;
	w->ctx = asked->ctx;
}

static const struct policy *
get_policy(void *ctx)
{
	return ((struct world *)ctx)->policy;
}

static bool
is_locked(void *ctx)
{
	return ((struct world *)ctx)->locked;
}

static bool
is_revoked(void *ctx, UNUSED const char *token)
{
	return ((struct world *)ctx)->revoked;
}

static void
judge(void *ctx, UNUSED const struct request *request, judged_fn *done, void *done_ctx)
{
	done(done_ctx, &((struct world *)ctx)->verdict);
}

static void
on_held(struct waiter *waiter, const char *id)
{
	memcpy(CONTAINER(waiter, struct world, waiter)->id, id, APPROVAL_ID_SIZE);
}

static void
on_done(struct waiter *waiter, const struct outcome *outcome)
{
	struct world *w = CONTAINER(waiter, struct world, waiter);

	w->oks += outcome->ok;
	w->ends++;
	assert_true(slice_copy(slice_of(outcome->reason), w->reason, sizeof(w->reason)));
}

static void
on_voted(void *ctx, UNUSED const json_t *result, const struct error *err)
{
	((struct world *)ctx)->voted = !err;
}

static void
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
	w->queue = approvals_open(&(struct approvals_env){ .store = w->store,
	                                                   .redactor = w->redactor,
	                                                   .keys = keys,
	                                                   .gateway = { call, w },
	                                                   .ctx = w,
	                                                   .policy = get_policy,
	                                                   .judge = judge,
	                                                   .revoked = is_revoked,
	                                                   .lockdown = is_locked },
	                          &err);
	assert_non_null(w->queue);
}

/* What was queued reaches the disk, but nobody hears of it. */
static void
crash(struct world *w)
{
	store_close(w->store);
	approvals_close(w->queue);
	redactor_close(w->redactor);
	policy_free(w->policy);
	w->done = NULL;
	w->voting = false;
}

static void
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

static void
vote(struct world *w)
{
	w->voting = true;
	approvals_vote(w->queue, w->id,
	               &(struct ballot){ .approve = true, .user = "ana", .grant_ms = w->grant_ms },
	               on_voted, w);
}

/* One thing happens: the gateway answers, the approver votes, or the store reports. */
static void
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

static void
finish(struct world *w)
{
	for (int i = 0; i < MAX_STEPS && w->ends == 0; i++)
		step(w);
	assert_int_equal(w->ends, 1);
}

static bool
count_one(void *count, UNUSED struct slice summary, UNUSED struct error *err)
{
	++*(int *)count;
	return true;
}

static void
crash_at_every_step(const char *scratch, enum applier applier)
{
	int unknown = 0;
	int steps = 0;

	for (bool whole = false; !whole; steps++) {
		autofree char *home = xasprintf("%s/%d", scratch, steps);
		struct world w = { .home = home, .applier = applier };
		struct error err;
		int requests = 0;

		boot(&w);
		ask(&w, &w.waiter);
		for (int i = 0; i < steps && w.ends == 0; i++)
			step(&w);
		whole = w.ends > 0;
		crash(&w);

		boot(&w);
		if (!whole) {
			ask(&w, &w.waiter);
			w.voted = w.voted && applier == APPLY_BY_GATEWAY;
			*w.id = '\0';
			finish(&w);
		}
		assert_true(approvals_page(w.store, &(struct approvals_page){ .limit = 9 },
		                           count_one, &requests, &err));
		unknown += w.oks == 0;
		if (w.oks == 0)
			assert_string_equal(w.reason, REASON_NO_UPSTREAM);
		if (applier == APPLY_BY_GATEWAY) {
			assert_int_equal(requests, 1);
			assert_in_range(w.writes, w.oks, 1);
		}
		crash(&w);
	}
	assert_true(steps > 5);
	/* Only between `sending` reaching the disk and the answer being read. */
	assert_int_equal(unknown, applier == APPLY_BY_GATEWAY ? 2 : 0);
}

static void
a_crash_at_any_step_neither_loses_a_request_nor_sends_it_twice(void **state)
{
	crash_at_every_step(*state, APPLY_BY_GATEWAY);
}

static void
an_asker_gets_its_permission_whatever_step_crashes(void **state)
{
	crash_at_every_step(*state, APPLY_BY_ASKER);
}

/* What the approvers have said, kept apart from the queue's own count. */
struct ballots {
	char id[APPROVAL_ID_SIZE];
	bool yes[2];
	int quorums;
};

static void
vote_as(struct world *w, struct ballots *ballots, int who, bool approve)
{
	if (strcmp(ballots->id, w->id) != 0) {
		*ballots = (struct ballots){ .quorums = ballots->quorums };
		memcpy(ballots->id, w->id, sizeof(w->id));
	}
	ballots->quorums += approve && !ballots->yes[who] && ballots->yes[!who];
	ballots->yes[who] |= approve;
	approvals_vote(w->queue, w->id,
	               &(struct ballot){ .approve = approve, .user = who ? "ana" : "bo" }, on_voted,
	               w);
}

static void
random_event(struct world *w, struct ballots *ballots, unsigned *seed)
{
	int roll = rand_r(seed) % 100;
	struct answer answer = { roll < 2 ? ANSWER_LOST : ANSWER_OK,
		                 SLICE("{\"file\":{\"missing\":true}}") };

	if (roll < 30 && w->done) {
		TAKE(w->done)(w->ctx, &answer);
	} else if (roll < 60) {
		store_settle(w->store);
	} else if (roll < 85) {
		vote_as(w, ballots, roll % 2, roll < 84);
	} else if (roll < 88) {
		crash(w);
		boot(w);
		w->ends = 1;
	} else if (w->ends > 0 && !w->done) {
		w->ends = 0;
		ask(w, &w->waiter);
	} else {
		approvals_tick(w->queue);
	}
}

static void
no_order_of_events_sends_twice_or_without_a_quorum(void **state)
{
	int writes = 0;

	for (unsigned run = 0; run < 16; run++) {
		autofree char *home = xasprintf("%s/%u", (char *)*state, run);
		struct world w = { .home = home, .quorum = 2 };
		struct ballots ballots = { 0 };
		unsigned seed = run;

		boot(&w);
		ask(&w, &w.waiter);
		for (int event = 0; event < 120; event++) {
			random_event(&w, &ballots, &seed);
			if (w.writes > ballots.quorums)
				fail_msg("seed %u, event %d: a write too many", run, event);
		}
		writes += w.writes;
		crash(&w);
	}
	assert_true(writes >= 16);
}

static void
one_approval_permits_one_asker_once(void **state)
{
	struct world w = { .home = *state, .applier = APPLY_BY_ASKER };
	struct world twin = { 0 };

	boot(&w);
	ask(&w, &w.waiter);
	ask(&w, &twin.waiter);
	finish(&w);
	assert_int_equal(w.oks, 1);
	assert_int_equal(twin.ends, 1);
	assert_int_equal(twin.oks, 0);

	crash(&w);
	boot(&w);
	ask(&w, &twin.waiter);
	store_settle(w.store);
	assert_int_equal(twin.ends, 1);
	assert_string_not_equal(twin.id, w.id);
	crash(&w);
}

static void
a_revocation_at_the_last_moment_stops_the_call(void **state)
{
	struct world w = { .home = *state };

	boot(&w);
	ask(&w, &w.waiter);
	while (!w.voted)
		step(&w);
	step(&w); /* the file is as it was, so `sending` is on its way to the disk */
	w.revoked = true;
	finish(&w);
	assert_string_equal(w.reason, REASON_APPROVAL_DENIED);
	assert_int_equal(w.writes, 0);
	crash(&w);
}

static void
a_call_that_would_now_do_something_else_is_stale(void **state)
{
	const struct verdict later[] = {
		{ .effects = "persona", .native = NATIVE_ADMIN },
		{ .effects = "persona", .native = NATIVE_ADMIN, .agent = "other" },
		{ .effects = "persona", .native = NATIVE_ADMIN, .send_method = "another.method" },
		{ .effects = "persona config", .native = NATIVE_ADMIN },
		/* As for an owner's turn, once the plugin has gone. */
		{ .effects = "persona", .native = NATIVE_WRITE },
	};
	autoscopes struct scopes scopes = { 0 };

	assert_true(scopes_parse(&scopes, SLICE("persona:write"), NULL));
	for (size_t i = 0; i < COUNT(later); i++) {
		struct world w = { .home = *state,
			           .scopes = &scopes,
			           .native = NATIVE_ADMIN,
			           .verdict = later[i] };

		w.verdict.decision = DECISION_HOLD;
		boot(&w);
		ask(&w, &w.waiter);
		finish(&w);
		assert_string_equal(w.reason, i == 0 ? "" : REASON_APPROVAL_STALE);
		assert_int_equal(w.writes, i == 0);
		crash(&w);
	}
}

static void
an_approval_that_no_longer_meets_the_policy_is_stale(void **state)
{
	struct world w = { .home = *state };

	boot(&w);
	ask(&w, &w.waiter);
	while (!w.voted)
		step(&w);
	policy_free(w.policy);
	w.policy = policy_parse("p.yaml", SLICE("approvals: {quorum: 2}"), NULL);
	finish(&w);
	assert_string_equal(w.reason, REASON_APPROVAL_STALE);
	assert_int_equal(w.writes, 0);
	crash(&w);
}

/* Leaves a second request approved by the first one's grant, and held back by a lockdown. */
static void
wait_under_grant(struct world *w)
{
	w->grant_ms = HOUR_MS;
	boot(w);
	ask(w, &w->waiter);
	finish(w);
	w->locked = true;
	w->ends = w->writes = 0;
	*w->id = '\0';
	ask(w, &w->waiter);
	while (!*w->id)
		step(w);
	store_settle(w->store);
}

static void
a_grant_revoked_just_before_a_crash_still_stops_its_requests(void **state)
{
	struct world w = { .home = *state };

	wait_under_grant(&w);

	json_auto_t *grants = approvals_grants(w.queue);

	approvals_revoke_grant(w.queue, json_get_str(json_array_get(grants, 0), "id"), "ana",
	                       on_voted, &w);
	store_settle(w.store);
	crash(&w);
	boot(&w);
	w.locked = false;
	ask(&w, &w.waiter);
	finish(&w);
	assert_string_equal(w.reason, REASON_APPROVAL_STALE);
	assert_int_equal(w.writes, 0);
	crash(&w);
}

static void
a_grant_that_has_run_out_stays_until_its_requests_have_ended(void **state)
{
	struct world w = { .home = *state };

	wait_under_grant(&w);
	json_object_set_new(json_object_iter_value(json_object_iter(w.queue->grants)), "expiresAt",
	                    json_string("2020-01-01T00:00:00Z"));
	w.locked = false;
	while (w.ends == 0) {
		approvals_tick(w.queue);
		step(&w);
		usleep(1000);
	}
	assert_int_equal(w.writes, 1);
	approvals_tick(w.queue);
	assert_int_equal(json_object_size(w.queue->grants), 0);
	crash(&w);
}

static void
a_token_is_needed_while_a_request_or_a_grant_rests_on_it(void **state)
{
	struct world w = { .home = *state, .grant_ms = HOUR_MS };

	boot(&w);
	ask(&w, &w.waiter);
	assert_true(approvals_need_token(w.queue, "t"));
	assert_false(approvals_need_token(w.queue, "other"));
	finish(&w);
	assert_true(approvals_need_token(w.queue, "t"));
	approvals_cancel_token(w.queue, "t");
	assert_false(approvals_need_token(w.queue, "t"));
	crash(&w);
}

static void
a_denial_behind_a_late_approval_stops_the_call(void **state)
{
	struct world w = { .home = *state };

	boot(&w);
	ask(&w, &w.waiter);
	while (!w.voted)
		step(&w);
	vote(&w);
	approvals_vote(w.queue, w.id, &(struct ballot){ .user = "bo" }, on_voted, &w);
	finish(&w);
	assert_string_equal(w.reason, REASON_APPROVAL_DENIED);
	assert_int_equal(w.writes, 0);
	crash(&w);
}

static void
only_the_owner_enrols_keys_while_unsigned_votes_depend_on_who_casts_them(void **state)
{
	static const char *const policies[] = {
		"approvals: {quorum: 2}",
		"approvals: {minterMayApprove: false}",
		"approvals: {effects: {cron: {approvers: bo}}}",
		"approvals: {quorum: 1}",
	};
	struct world w = { .home = *state };

	boot(&w);
	for (size_t i = 0; i < 2 * COUNT(policies); i++) {
		json_auto_t *key = json_pack("{ss ss so}", "type", "ssh", "key", "k", "fingerprint",
		                             json_sprintf("%zu", i));
		struct key_change change = {
			.name = "bo", .add = key, .user = "ana", .owner = i % 2
		};

		policy_free(w.policy);
		w.policy = policy_parse("p.yaml", slice_of(policies[i / 2]), NULL);
		approvers_change(w.queue, &change, on_voted, &w);
		store_settle(w.store);
		assert_int_equal(w.voted, change.owner || i / 2 == COUNT(policies) - 1);
	}
	crash(&w);
}

static void
only_the_owner_adds_the_first_key_once_signatures_are_required(void **state)
{
	json_auto_t *key = json_pack("{ss ss ss}", "type", "ssh", "key", "k", "fingerprint", "f");
	struct key_change change = { .name = "ana", .add = key, .user = "ana" };
	struct world w = { .home = *state };

	boot(&w);
	w.policy->approvals->items[0].require_signature = true;
	for (int owner = 0; owner <= 1; owner++) {
		change.owner = owner;
		approvers_change(w.queue, &change, on_voted, &w);
		store_settle(w.store);
		assert_int_equal(w.voted, owner);
	}
	crash(&w);
}

static void
let_disk_work(bool working)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = working ? limit.rlim_max : 0;
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void
nothing_is_sent_until_its_record_is_on_disk(void **state)
{
	struct world w = { .home = *state };

	boot(&w);
	ask(&w, &w.waiter);
	while (!w.voted)
		step(&w);
	let_disk_work(false);
	for (int i = 0; i < 4; i++)
		step(&w);
	let_disk_work(true);
	assert_int_equal(w.writes, 0);

	while (w.ends == 0) {
		approvals_tick(w.queue);
		step(&w);
		usleep(1000);
	}
	assert_int_equal(w.oks, 1);
	assert_int_equal(w.writes, 1);
	crash(&w);
}

static void
a_wrong_approvals_section_is_refused_with_its_line(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "approvals:\n  quorom: 2\n", "quorum" },
		{ "approvals:\n  quorum: 0\n", "p.yaml:2" },
		{ "approvals:\n  expiry: 0\n", "p.yaml:2" },
		{ "approvals:\n  effects: {personna: {quorum: 2}}\n", "persona" },
		{ "approvals:\n  approvers: ana\n  effects: {cron: {quorum: 2}}\n",
		  "never be met" },
	};
	struct error err;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_null(policy_parse("p.yaml", slice_of(cases[i][0]), &err));
		assert_contains(err.text, cases[i][1]);
	}
}

#define WITH_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SCRATCH(a_crash_at_any_step_neither_loses_a_request_nor_sends_it_twice),
		WITH_SCRATCH(an_asker_gets_its_permission_whatever_step_crashes),
		WITH_SCRATCH(no_order_of_events_sends_twice_or_without_a_quorum),
		WITH_SCRATCH(one_approval_permits_one_asker_once),
		WITH_SCRATCH(a_revocation_at_the_last_moment_stops_the_call),
		WITH_SCRATCH(a_call_that_would_now_do_something_else_is_stale),
		WITH_SCRATCH(an_approval_that_no_longer_meets_the_policy_is_stale),
		WITH_SCRATCH(a_grant_revoked_just_before_a_crash_still_stops_its_requests),
		WITH_SCRATCH(a_grant_that_has_run_out_stays_until_its_requests_have_ended),
		WITH_SCRATCH(a_token_is_needed_while_a_request_or_a_grant_rests_on_it),
		WITH_SCRATCH(a_denial_behind_a_late_approval_stops_the_call),
		WITH_SCRATCH(
		    only_the_owner_enrols_keys_while_unsigned_votes_depend_on_who_casts_them),
		WITH_SCRATCH(only_the_owner_adds_the_first_key_once_signatures_are_required),
		WITH_SCRATCH(nothing_is_sent_until_its_record_is_on_disk),
		cmocka_unit_test(a_wrong_approvals_section_is_refused_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
