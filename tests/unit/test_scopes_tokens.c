#include "tests/unit/unit.h"

#include <jwt.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/bucket.h"
#include "base/encode.h"
#include "base/file.h"
#include "scopes/grants.h"
#include "scopes/jwt/jws.h"
#include "scopes/lockdown.h"
#include "scopes/revoke.h"
#include "scopes/signing.h"
#include "scopes/state/registry.h"

struct world {
	void *home;
	struct store *store;
	struct tokens *tokens;
	struct scopes scopes;
	struct buf text; /* of the newest token */
	struct error err;
	int ended;
};

static void
count_ended(void *ctx, UNUSED const struct token *token)
{
	((struct world *)ctx)->ended++;
}

static void
ignore(UNUSED void *ctx, const struct error *err)
{
	assert_null(err);
}

static void
start(struct world *w)
{
	assert_non_null(w->store = store_open(w->home, &w->err));
	assert_non_null(w->tokens = tokens_open(w->home, w->store, count_ended, w, &w->err));
}

static void
stop(struct world *w)
{
	store_settle(w->store);
	tokens_close(w->tokens);
	store_close(w->store);
}

static void
restart(struct world *w)
{
	stop(w);
	start(w);
}

static int
setup(void **state)
{
	struct world *w = *state = NEW(struct world);

	assert_int_equal(scratch_setup(&w->home), 0);
	assert_true(store_create(w->home, &w->err) && tokens_create(w->home, &w->err));
	assert_true(scopes_parse(&w->scopes, SLICE("status:read chat:send:main"), &w->err));
	start(w);
	return 0;
}

static int
teardown(void **state)
{
	autofree struct world *w = *state;

	stop(w);
	scopes_free(&w->scopes);
	buf_free(&w->text);
	return scratch_teardown(&w->home);
}

/* Fills in what the order leaves out. */
static struct token *
mint(struct world *w, struct order order)
{
	order.actor.user = "root";
	order.subject = order.subject ?: "deploy";
	order.scopes = order.scopes ?: &w->scopes;
	order.life = order.life ?: HOUR_MS;
	order.renew_ttl = MINUTE_MS;
	buf_truncate(&w->text, 0);
	return tokens_mint(w->tokens, &order, &w->text, NULL, NULL, &w->err);
}

#define MINT(...) mint(w, (struct order){ __VA_ARGS__ })

/* Why text is refused, or "" if it is not. */
static const char *
refusal(struct world *w, const char *text)
{
	struct token *token = tokens_check(w->tokens, slice_of(text), NULL, &w->err);
	const char *reason = token ? "" : w->err.reason;

	token_release(token);
	return reason;
}

static void
revoke_id(struct world *w, const char *id)
{
	struct selection selection = { .id = id };

	assert_true(tokens_revoke(w->tokens, &selection, &(struct actor){ 0 }, NULL, NULL) > 0);
}

static char *
assemble(const char *header, const char *claims, const char *signature)
{
	struct buf text = { 0 };

	base64url_encode(&text, slice_of(header));
	buf_putc(&text, '.');
	base64url_encode(&text, slice_of(claims));
	buf_printf(&text, ".%s", signature);
	return buf_take(&text);
}

/* Signed by libjwt itself, so that only our own checks can refuse it. */
static char *
sign_with(struct world *w, jwt_alg_t alg, const struct buf *key, const char *header)
{
	jwt_t *jwt = NULL;

	assert_int_equal(jwt_new(&jwt), 0);
	assert_int_equal(jwt_add_grant(jwt, "sub", "deploy"), 0);
	assert_int_equal(jwt_add_header(jwt, "kid", w->tokens->keys.keys[0].id), 0);
	if (header)
		assert_int_equal(jwt_add_headers_json(jwt, header), 0);
	assert_int_equal(jwt_set_alg(jwt, alg, (const void *)key->data, (int)key->len), 0);

	char *text = jwt_encode_str(jwt);

	jwt_free(jwt);
	return text;
}

static bool
verifies(struct world *w, const char *text)
{
	return jws_verify(&w->tokens->keys, slice_of(text), &w->err);
}

static void
only_es256_by_our_key_with_a_plain_header_verifies(void **state)
{
	struct world *w = *state;
	struct signing_key *key = &w->tokens->keys.keys[0];
	autofree char *good = sign_with(w, JWT_ALG_ES256, &key->private_pem, NULL);
	autofree char *confused = sign_with(w, JWT_ALG_HS256, &key->public_pem, NULL);
	autofree char *none = sign_with(w, JWT_ALG_NONE, &(struct buf){ 0 }, NULL);
	autofree char *crit = sign_with(w, JWT_ALG_ES256, &key->private_pem, "{\"crit\":[\"x\"]}");
	autofree char *longer = xasprintf("%s.x", good);
	size_t last = strlen(good) - 10;

	assert_true(verifies(w, good));
	assert_false(verifies(w, confused));
	assert_false(verifies(w, none));
	assert_false(verifies(w, crit));
	assert_false(verifies(w, longer));
	good[last] = good[last] == 'A' ? 'B' : 'A';
	assert_false(verifies(w, good));
	/* With an empty key, libjwt would skip the signature. */
	buf_truncate(&key->public_pem, 0);
	assert_false(verifies(w, good));
}

static void
claims_that_read_two_ways_are_malformed(void **state)
{
	static const char *const bad[] = { "{\"sub\":\"a\",\"sub\":\"b\"}", "[]", "7", "{" };
	static const char header[] = "{\"alg\":\"ES256\",\"typ\":\"JWT\",\"kid\":\"k\"}";
	struct world *w = *state;

	assert_non_null(MINT());

	const char *signature = strrchr(w->text.data, '.') + 1;
	autofree char *fine = assemble(header, "{}", signature);
	json_auto_t *claims = jws_peek(slice_of(fine), &w->err);

	assert_non_null(claims);
	for (size_t i = 0; i < COUNT(bad); i++) {
		autofree char *text = assemble(header, bad[i], signature);

		assert_null(jws_peek(slice_of(text), &w->err));
		assert_string_equal(refusal(w, text), REASON_TOKEN_INVALID);
	}
}

static void
a_huge_token_is_refused_unread(void **state)
{
	struct world *w = *state;
	size_t len = (size_t)8 << 20;
	autofree char *text = memset(xcalloc(len + 1, 1), 'A', len);

	text[100] = text[len - 100] = '.';
	assert_string_equal(refusal(w, text), REASON_TOKEN_INVALID);
	assert_contains(w->err.text, "longer than 8192 bytes");
}

static void
the_signing_key_alone_forges_nothing(void **state)
{
	struct world *w = *state;
	json_auto_t *claims = claims_of(MINT());
	autobuf struct buf copy = { 0 };

	assert_true(jws_sign(&w->tokens->keys, claims, &copy, &w->err));
	assert_true(verifies(w, copy.data));
	assert_string_equal(refusal(w, copy.data), REASON_TOKEN_INVALID);
	assert_string_equal(refusal(w, w->text.data), "");
}

/* Saves the token as it now is, as someone who can write the store might. */
static void
plant(struct world *w, const struct token *token)
{
	struct change change = { 0 };

	token_store_put(&change, token);
	token_store_insist(w->tokens, &change, NULL, NULL);
	restart(w);
}

static void
the_store_alone_forges_nothing(void **state)
{
	struct world *w = *state;
	struct token *token = MINT();

	assert_true(scopes_add(&token->scopes, SLICE("config:write"), &w->err));
	plant(w, token);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_INVALID);

	token = MINT();
	w->text.data[w->text.len - 10] = w->text.data[w->text.len - 10] == 'A' ? 'B' : 'A';
	token->secret = sha256(buf_slice(&w->text));
	plant(w, token);
	assert_string_equal(refusal(w, w->text.data), REASON_TOKEN_INVALID);
	assert_contains(w->err.text, "signature is wrong");
}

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

static struct token *
refresh(struct world *w, const char *text, struct renewal *out)
{
	return grants_refresh(w->tokens, slice_of(text), NULL, NULL, out, NULL, NULL, &w->err);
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
	return grants_device(w->tokens, slice_of(code), slice_of(key), NULL, &w->err);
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
rotation_keeps_a_key_while_it_has_a_live_token(void **state)
{
	struct world *w = *state;
	autofree char *id = xstrdup(MINT()->id);

	for (int i = 0; i < 3; i++)
		assert_true(signing_rotate(w->tokens, "root", NULL, NULL, &w->err));
	restart(w);
	assert_int_equal(w->tokens->keys.count, 2);
	assert_string_equal(refusal(w, w->text.data), "");
	revoke_id(w, id);
	assert_true(signing_rotate(w->tokens, "root", NULL, NULL, &w->err));
	assert_int_equal(w->tokens->keys.count, 1);
}

static void
the_key_file_is_private_and_never_replaced(void **state)
{
	struct world *w = *state;
	CLEANUP(keyring_free) struct keyring exposed = { 0 };
	struct stat status;

	assert_non_null(MINT());
	assert_true(tokens_create(w->home, &w->err));
	restart(w);
	assert_string_equal(refusal(w, w->text.data), "");
	assert_int_equal(stat(w->tokens->keys.path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(chmod(w->tokens->keys.path, 0640), 0);
	assert_false(keyring_load(&exposed, w->home, &w->err));
	assert_contains(w->err.text, "chmod 600");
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

static void
a_bucket_gives_its_burst_then_its_rate(UNUSED void **state)
{
	struct rate rate = { 3, MINUTE_MS };
	struct bucket bucket = { 0 };
	int64_t now = 5;

	for (int i = 0; i < 3; i++)
		assert_true(bucket_take(&bucket, rate, now));
	assert_false(bucket_take(&bucket, rate, now));
	assert_int_equal(bucket_wait(&bucket, rate, now), 20 * SECOND_MS);
	assert_false(bucket_take(&bucket, rate, now + 20 * SECOND_MS - 1));
	assert_true(bucket_take(&bucket, rate, now + 20 * SECOND_MS));
	assert_false(bucket_full(&bucket, now + 79 * SECOND_MS));
	assert_true(bucket_full(&bucket, now + 80 * SECOND_MS));
	/* A limit that is loosened does not wait for the old debt. */
	assert_true(bucket_take(&bucket, (struct rate){ 100, SECOND_MS }, now + 20 * SECOND_MS));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_es256_by_our_key_with_a_plain_header_verifies),
		TEST(claims_that_read_two_ways_are_malformed),
		TEST(a_huge_token_is_refused_unread),
		TEST(the_signing_key_alone_forges_nothing),
		TEST(the_store_alone_forges_nothing),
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
		TEST(a_subject_cannot_fill_the_memory),
		TEST(a_needed_token_and_its_ancestors_outlast_the_day_and_the_crowd),
		TEST(a_grants_public_id_cannot_pass_for_a_reuse),
		TEST(a_link_enrols_one_key_and_only_for_a_while),
		TEST(enrolling_a_browser_again_revokes_what_it_was),
		TEST(rotation_keeps_a_key_while_it_has_a_live_token),
		TEST(the_key_file_is_private_and_never_replaced),
		TEST(a_slow_lift_does_not_undo_a_later_lockdown),
		cmocka_unit_test(a_bucket_gives_its_burst_then_its_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
