/* A token's life: deriving, spending, ending and being forgotten; and the lockdown. */
#include "tests/unit/tokens.h"

#include "scopes/lockdown.h"

static void
assert_damage(struct world *w, const struct token *token)
{
	struct change change = { 0 };

	token_store_put(&change, token);
	store_commit(w->store, &change, NULL, NULL);
	store_settle(w->store);
	assert_null(tokens_open(w->home, w->store, count_ended, w, &w->err));
	assert_contains(w->err.text, "is damaged");
}

static void
a_stored_lifetime_out_of_range_is_damage(void **state)
{
	struct world *w = *state;
	struct token *grant = MINT(.kind = TOKEN_REFRESH);

	grant->renew_ttl = INT64_MAX;
	assert_damage(w, grant);
}

static void
a_stored_token_that_descends_from_itself_is_damage(void **state)
{
	struct world *w = *state;
	struct token *token = MINT();

	memcpy(token->parent_id, token->id, sizeof(token->id));
	assert_damage(w, token);
}

static void
either_clock_ends_a_token_for_good(void **state)
{
	struct world *w = *state;

	MINT()->expires = clock_now();
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_EXPIRED);
	/* As if the time of day had been set back. */
	MINT()->deadline = clock_steady();
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_EXPIRED);
	tokens_tick(w->tokens);
	assert_int_equal(w->ended, 2);
	restart(w);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_EXPIRED);
}

static void
an_ended_token_is_forgotten_after_a_day(void **state)
{
	struct world *w = *state;

	MINT()->expires = clock_now() - DAY_MS;
	store_settle(w->store);
	tokens_tick(w->tokens);
	assert_non_null(tokens_next(w->tokens, NULL));
	tokens_tick(w->tokens);
	restart(w);
	assert_null(tokens_next(w->tokens, NULL));
}

static void
lifetimes_and_names_are_bounded(void **state)
{
	static const char *const subjects[] = { "",     "-x",         "a b",        "a\nb",
		                                "=1+1", "agent:main", "r\xd0\xbeot" };
	struct world *w = *state;

	assert_non_null(MINT(.life = DAY_MS));
	assert_null(MINT(.life = DAY_MS + SECOND_MS));
	assert_null(MINT(.life = 999));
	assert_non_null(MINT(.kind = TOKEN_REFRESH, .life = 30 * DAY_MS));
	assert_null(MINT(.kind = TOKEN_REFRESH, .life = 31 * DAY_MS));
	assert_null(MINT(.scopes = &(struct scopes){ 0 }));
	assert_non_null(MINT(.kind = TOKEN_DEVICE, .device = "Zoë's phone"));
	assert_null(MINT(.kind = TOKEN_DEVICE, .device = "a\033[2J"));
	for (size_t i = 0; i < COUNT(subjects); i++)
		assert_null(MINT(.subject = subjects[i]));
}

static void
a_child_is_never_wider_or_longer(void **state)
{
	struct world *w = *state;
	autoscopes struct scopes wider = { 0 };
	struct token *parent = MINT(.life = MINUTE_MS);
	struct token *child = MINT(.parent = parent, .subject = "other", .life = DAY_MS);

	assert_int_equal(child->expires, parent->expires);
	assert_string_equal(child->subject, "deploy");
	assert_true(scopes_add(&wider, SLICE("chat:send"), &w->err));
	assert_null(MINT(.parent = parent, .scopes = &wider));
	assert_string_equal(w->err.reason, REASON_WIDER);
	for (int depth = 2; depth < TOKEN_MAX_DEPTH; depth++)
		assert_non_null(child = MINT(.parent = child));
	assert_null(MINT(.parent = child));
}

static const char *const some_scopes[] = {
	"persona:write",
	"persona:write:main",
	"persona:write:main/SOUL.md",
	"persona:write:m*",
	"persona:write:*/SOUL.md",
	"persona:write:main/*.md",
	"persona:write:main2",
	"persona:write:x/SOUL.md",
	"persona:read:main",
	"config:write:tools",
	"config:write:tools.web",
	"config:write:tools.*.search",
	"config:write:tools.web.search",
	"config:write:toolset",
};

static void
assert_within(const struct token *child, const struct token *ancestor)
{
	assert_true(child->expires <= ancestor->expires);
	assert_true(!token_usable(child, NULL) || token_usable(ancestor, NULL));
	for (size_t i = 0; i < COUNT(some_scopes); i++) {
		struct scope wanted;

		assert_true(scope_parse(slice_of(some_scopes[i]), &wanted, NULL));
		if (scopes_cover(&child->scopes, wanted))
			assert_true(scopes_cover(&ancestor->scopes, wanted));
	}
}

static void
no_derived_token_exceeds_an_ancestor(void **state)
{
	struct world *w = *state;
	struct token *made[200];
	size_t count = 0, derived = 0;

	for (unsigned seed = 1; count < COUNT(made);) {
		struct token *parent =
		    count % 10 ? made[count - 1 - rand_r(&seed) % (count % 10)] : NULL;
		autoscopes struct scopes scopes = { 0 };

		for (int n = parent ? 1 + rand_r(&seed) % 2 : 6; n > 0; n--) {
			const char *scope = some_scopes[rand_r(&seed) % COUNT(some_scopes)];

			assert_true(scopes_add(&scopes, slice_of(scope), &w->err));
		}
		made[count] = MINT(.parent = parent, .scopes = &scopes, .uses = rand_r(&seed) % 4,
		                   .life = (1 + rand_r(&seed) % 24) * HOUR_MS);
		derived += made[count] && parent;
		count += made[count] != NULL;
	}
	assert_int_equal(derived, 180);
	for (unsigned seed = 1, round = 0; round < 60; round++) {
		struct token *token = made[rand_r(&seed) % count];

		if (round % 4 == 0)
			revoke_id(w, token->id);
		else
			(void)!tokens_spend(w->tokens, token, &w->err);
		for (size_t i = 0; i < count; i++)
			for (const struct token *up = made[i]->parent; up; up = up->parent)
				assert_within(made[i], up);
	}
}

static void
revocation_goes_down_and_never_up_even_after_a_restart(void **state)
{
	struct world *w = *state;
	struct token *root = MINT();
	autofree char *root_text = xstrdup(w->text.data);
	struct token *middle = MINT(.parent = root);
	autofree char *id = xstrdup(middle->id);

	assert_non_null(MINT(.parent = middle));
	restart(w);
	revoke_id(w, id);
	assert_int_equal(w->ended, 2);
	restart(w);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_REVOKED);
	assert_string_equal(refusal(w, root_text), "");
}

static void
revoking_an_expired_token_is_reported_too(void **state)
{
	struct world *w = *state;
	struct token *token = MINT();

	tokens_expire(w->tokens, token, &(struct actor){ 0 }, NULL, NULL);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_EXPIRED);
	revoke_id(w, token->id);
	assert_int_equal(w->ended, 2);
}

static void
deriving_does_not_multiply_uses(void **state)
{
	struct world *w = *state;
	struct token *parent = MINT(.uses = 2);
	struct token *child = MINT(.parent = parent, .uses = 100);

	assert_true(tokens_spend(w->tokens, parent, &w->err));
	assert_true(tokens_spend(w->tokens, child, &w->err));
	assert_false(tokens_spend(w->tokens, child, &w->err));
	assert_true(token_live(child, NULL));
	restart(w);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_SPENT);
}

static void
a_leased_token_waits_only_briefly_for_its_holder(void **state)
{
	struct world *w = *state;
	struct token *token = MINT(.leased = true);

	token_attend(token);
	assert_true(token->deadline > clock_steady() + LEASE_GRACE);
	restart(w);
	assert_true(tokens_next(w->tokens, NULL)->deadline <= clock_steady() + LEASE_GRACE);
}

/* The list of all tokens is hidden meanwhile, so a walk of it would find nothing. */
static void
revoking_never_walks_all_tokens(void **state)
{
	struct world *w = *state;
	struct token *parent = MINT();
	struct token *child = MINT(.parent = parent, .life = MINUTE_MS);
	struct token *other = MINT(.subject = "other");
	struct selection subject = { .subject = "other" };

	TAILQ_FIRST(&w->tokens->by_age) = NULL;
	revoke_id(w, parent->id);
	assert_int_equal(child->state, TOKEN_REVOKED);
	assert_int_equal(other->state, TOKEN_LIVE);
	assert_int_equal(tokens_revoke(w->tokens, &subject, &(struct actor){ 0 }, NULL, NULL), 1);
	TAILQ_FIRST(&w->tokens->by_age) = parent;
}

static void
a_subject_cannot_fill_the_memory(void **state)
{
	struct world *w = *state;
	struct selection all = { .subject = "deploy" };
	size_t count = 0;

	for (int i = 0; i < SUBJECT_MAX_TOKENS; i++)
		assert_non_null(MINT(.kind = TOKEN_REFRESH));
	assert_null(MINT());
	assert_string_equal(w->err.reason, REASON_RATE_LIMITED);
	assert_int_equal(tokens_revoke(w->tokens, &all, &(struct actor){ 0 }, NULL, NULL),
	                 SUBJECT_MAX_TOKENS);
	store_settle(w->store);
	assert_non_null(MINT());
	for (struct token *token = NULL; (token = tokens_next(w->tokens, token));)
		count++;
	assert_int_equal(count, SUBJECT_MAX_TOKENS);
}

static bool
is_id(void *wanted, const char *id)
{
	return strcmp(wanted, id) == 0;
}

static void
a_needed_token_and_its_ancestors_outlast_the_day_and_the_crowd(void **state)
{
	struct world *w = *state;
	struct token *root = MINT();
	struct token *child = MINT(.parent = root);
	autofree char *root_id = xstrdup(root->id);
	autofree char *child_id = xstrdup(child->id);
	struct actor nobody = { 0 };

	tokens_keep_while(w->tokens, is_id, child_id);
	root->expires = child->expires = clock_now() - DAY_MS;
	for (int i = 0; i < SUBJECT_MAX_TOKENS + 2; i++)
		tokens_expire(w->tokens, MINT(.kind = TOKEN_REFRESH), &nobody, NULL, NULL);
	store_settle(w->store);
	tokens_tick(w->tokens);
	tokens_tick(w->tokens);
	tokens_expire(w->tokens, MINT(), &nobody, NULL, NULL);
	restart(w);
	revoke_id(w, root_id);
	assert_non_null(child = tokens_find(w->tokens, slice_of(child_id)));
	assert_int_equal(child->state, TOKEN_REVOKED);
}

static void
ignore(UNUSED void *ctx, const struct error *err)
{
	assert_null(err);
}

static void
a_slow_lift_does_not_undo_a_later_lockdown(void **state)
{
	struct world *w = *state;

	lockdown_start(w->tokens, "root", ignore, NULL);
	lockdown_lift(w->tokens, "root", ignore, NULL);
	assert_true(tokens_locked_down(w->tokens));
	lockdown_start(w->tokens, "root", ignore, NULL);
	store_settle(w->store);
	assert_true(tokens_locked_down(w->tokens));
	restart(w);
	assert_true(tokens_locked_down(w->tokens));
	lockdown_lift(w->tokens, "root", ignore, NULL);
	restart(w);
	assert_false(tokens_locked_down(w->tokens));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_stored_lifetime_out_of_range_is_damage),
		TEST(a_stored_token_that_descends_from_itself_is_damage),
		TEST(either_clock_ends_a_token_for_good),
		TEST(an_ended_token_is_forgotten_after_a_day),
		TEST(lifetimes_and_names_are_bounded),
		TEST(a_child_is_never_wider_or_longer),
		TEST(no_derived_token_exceeds_an_ancestor),
		TEST(revocation_goes_down_and_never_up_even_after_a_restart),
		TEST(revoking_an_expired_token_is_reported_too),
		TEST(deriving_does_not_multiply_uses),
		TEST(a_leased_token_waits_only_briefly_for_its_holder),
		TEST(revoking_never_walks_all_tokens),
		TEST(a_subject_cannot_fill_the_memory),
		TEST(a_needed_token_and_its_ancestors_outlast_the_day_and_the_crowd),
		TEST(a_slow_lift_does_not_undo_a_later_lockdown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
