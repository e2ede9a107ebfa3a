/* What an approval rests on: its token, its grant, its votes and who may enrol their keys. */
#include "tests/unit/queue.h"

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

/* Stores the grant with this method, or none, and says whether its waiting request then runs. */
static bool
runs_with_stored_method(struct world *w, json_t *method)
{
	struct change change = { 0 };

	wait_under_grant(w);

	json_t *grant = json_object_iter_value(json_object_iter(w->queue->grants));

	json_object_del(grant, "method");
	json_object_set_new(grant, "method", method);
	grant_use(grant, &change);
	store_commit(w->store, &change, NULL, NULL);
	store_settle(w->store);
	crash(w);
	boot(w);
	w->locked = false;
	ask(w, &w->waiter);
	finish(w);
	crash(w);
	return w->writes > 0;
}

static void
a_grant_stored_without_a_method_has_that_of_its_request(void **state)
{
	assert_true(runs_with_stored_method(&(struct world){ .home = *state }, NULL));
}

static void
a_waiting_request_that_its_grant_does_not_cover_never_runs(void **state)
{
	assert_false(
	    runs_with_stored_method(&(struct world){ .home = *state }, json_string("cron.add")));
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

static void
the_queue_does_not_open_without_a_guard(void **state)
{
	struct world w = { 0 };
	const struct approvals_env whole = env_of(&w, *state);
	struct approvals_env envs[] = { whole, whole, whole, whole, whole };
	struct error err;

	envs[0].policy = NULL;
	envs[1].judge = NULL;
	envs[2].lockdown = NULL;
	envs[3].reachable = NULL;
	envs[4].revoked = NULL;
	for (size_t i = 0; i < COUNT(envs); i++) {
		assert_null(approvals_open(&envs[i], &err));
		assert_contains(err.text, "guards");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SCRATCH(the_queue_does_not_open_without_a_guard),
		WITH_SCRATCH(one_approval_permits_one_asker_once),
		WITH_SCRATCH(a_revocation_at_the_last_moment_stops_the_call),
		WITH_SCRATCH(a_call_that_would_now_do_something_else_is_stale),
		WITH_SCRATCH(an_approval_that_no_longer_meets_the_policy_is_stale),
		WITH_SCRATCH(a_grant_revoked_just_before_a_crash_still_stops_its_requests),
		WITH_SCRATCH(a_grant_stored_without_a_method_has_that_of_its_request),
		WITH_SCRATCH(a_waiting_request_that_its_grant_does_not_cover_never_runs),
		WITH_SCRATCH(a_grant_that_has_run_out_stays_until_its_requests_have_ended),
		WITH_SCRATCH(a_token_is_needed_while_a_request_or_a_grant_rests_on_it),
		WITH_SCRATCH(a_denial_behind_a_late_approval_stops_the_call),
		WITH_SCRATCH(
		    only_the_owner_enrols_keys_while_unsigned_votes_depend_on_who_casts_them),
		WITH_SCRATCH(only_the_owner_adds_the_first_key_once_signatures_are_required),
		cmocka_unit_test(a_wrong_approvals_section_is_refused_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
