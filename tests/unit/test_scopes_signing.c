/* What passes for a token, and the keys that sign them. */
#include "tests/unit/tokens.h"

#include <jwt.h>
#include <sys/stat.h>

#include "base/encode.h"
#include "scopes/claims.h"
#include "scopes/jwt/jws.h"
#include "scopes/signing.h"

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

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_es256_by_our_key_with_a_plain_header_verifies),
		TEST(claims_that_read_two_ways_are_malformed),
		TEST(a_huge_token_is_refused_unread),
		TEST(the_signing_key_alone_forges_nothing),
		TEST(the_store_alone_forges_nothing),
		TEST(rotation_keeps_a_key_while_it_has_a_live_token),
		TEST(the_key_file_is_private_and_never_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
