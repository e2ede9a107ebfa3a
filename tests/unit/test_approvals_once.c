/* An approved request runs at most once: through crashes, a failing disk and any event order. */
#include "tests/unit/queue.h"

#include <signal.h>
#include <sys/resource.h>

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
only_a_stub_is_in_memory(const struct world *w, const char *id)
{
	const struct held *held = held_find(w->queue, id);
	struct error err;
	json_auto_t *view = approvals_get(w->queue, id, &err);

	assert_true(held && !held->shown && !held->answer.data);
	assert_true(!json_object_get(held->sealed, "params") &&
	            !json_object_get(held->summary, "result"));
	assert_true(json_object_get(view, "preview") && json_object_get(view, "result"));
}

static void
an_outcome_waits_for_its_asker_in_the_store(void **state)
{
	struct world w = { .home = *state };

	boot(&w);
	ask(&w, &w.waiter);
	while (!*w.id)
		step(&w);
	waiter_detach(&w.waiter);
	for (int i = 0; i < MAX_STEPS; i++)
		step(&w);
	only_a_stub_is_in_memory(&w, w.id);
	crash(&w);
	boot(&w);
	only_a_stub_is_in_memory(&w, w.id);
	ask(&w, &w.waiter);
	finish(&w);
	assert_true(w.oks == 1 && w.writes == 1);
	assert_null(held_find(w.queue, w.id));
	crash(&w);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SCRATCH(a_crash_at_any_step_neither_loses_a_request_nor_sends_it_twice),
		WITH_SCRATCH(an_asker_gets_its_permission_whatever_step_crashes),
		WITH_SCRATCH(no_order_of_events_sends_twice_or_without_a_quorum),
		WITH_SCRATCH(nothing_is_sent_until_its_record_is_on_disk),
		WITH_SCRATCH(an_outcome_waits_for_its_asker_in_the_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
