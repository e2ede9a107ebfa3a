/* Refresh tokens and enrolled devices. */
#include "tests/unit/tokens.h"

#include "scopes/renewal.h"

static struct token *
refresh(struct world *w, const char *text, struct renewal *out)
{
	return renewal_refresh(w->tokens, slice_of(text), NULL, NULL, out, NULL, NULL, &w->err);
}

static void
a_grants_public_id_cannot_pass_for_a_reuse(void **state)
{
	struct world *w = *state;
	struct token *grant = MINT(.kind = TOKEN_REFRESH);
	autofree char *guess = xasprintf(REFRESH_PREFIX "%s.a.b", grant->id);
	CLEANUP(renewal_wipe) struct renewal renewal = { 0 };

	assert_null(refresh(w, guess, &renewal));
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_INVALID);
	assert_non_null(refresh(w, w->text.data, &renewal));
	restart(w);
	assert_string_equal(refusal(w, renewal.access.data), "");
	assert_null(refresh(w, w->text.data, &renewal));
	assert_string_equal(refusal(w, renewal.access.data), REASON_TOKEN_REVOKED);
}

static struct token *
present(struct world *w, const char *code, const char *key)
{
	return renewal_device(w->tokens, slice_of(code), slice_of(key), NULL, &w->err);
}

static void
a_link_enrols_one_key_and_only_for_a_while(void **state)
{
	struct world *w = *state;
	struct token *grant = MINT(.kind = TOKEN_DEVICE, .device = "phone", .life = DAY_MS);

	assert_true(grant->deadline <= clock_steady() + ENROL_WINDOW);
	assert_null(present(w, NULL, "key"));
	assert_ptr_equal(present(w, w->text.data, "key"), grant);
	assert_null(present(w, w->text.data, "other key"));
	restart(w);
	assert_null(present(w, NULL, "other key"));
	assert_non_null(grant = present(w, NULL, "key"));
	assert_true(grant->deadline > clock_steady() + HOUR_MS);
	assert_null(MINT(.kind = TOKEN_DEVICE, .device = "phone"));

	MINT(.kind = TOKEN_DEVICE, .device = "late")->deadline = clock_steady();
	assert_null(present(w, w->text.data, "third key"));
	assert_string_equal(w->err.reason, REASON_TOKEN_EXPIRED);
}

static void
enrolling_a_browser_again_revokes_what_it_was(void **state)
{
	struct world *w = *state;
	struct token *first = MINT(.kind = TOKEN_DEVICE, .device = "one");

	assert_non_null(present(w, w->text.data, "key"));

	struct token *second = MINT(.kind = TOKEN_DEVICE, .device = "two");

	assert_non_null(present(w, w->text.data, "key"));
	assert_int_equal(first->state, TOKEN_REVOKED);
	assert_ptr_equal(present(w, NULL, "key"), second);
}

static void
a_nodes_pairing_lasts_and_its_end_is_announced(void **state)
{
	struct world *w = *state;
	struct token *grant = MINT(.kind = TOKEN_DEVICE, .device = "phone", .life = DAY_MS);

	assert_non_null(present(w, w->text.data, "key"));
	renewal_pair(w->tokens, grant, json_pack("{ss s[s]}", "name", "n", "commands", "a"), "id");
	restart(w);
	assert_non_null(grant = present(w, NULL, "key"));
	assert_string_equal(json_get_str(grant->pairing, "name"), "n");
	tokens_tick(w->tokens);
	assert_false(grant->warned);
	grant->issued -= 2 * DAY_MS;
	tokens_tick(w->tokens);
	assert_true(grant->warned);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_grants_public_id_cannot_pass_for_a_reuse),
		TEST(a_nodes_pairing_lasts_and_its_end_is_announced),
		TEST(a_link_enrols_one_key_and_only_for_a_while),
		TEST(enrolling_a_browser_again_revokes_what_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
