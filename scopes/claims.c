/*
 * From a JWT to its token. Only the very bytes that were minted are accepted, so a stranger's
 * attempt costs a hash, and a stolen signing key forges nothing here. The signature and the claims
 * are checked too, once, so that a row planted in the store is no token either.
 */
#include "scopes/claims.h"
#include "scopes/jwt/jws.h"
#include "scopes/state/registry.h"

#define INVALID "not a gatelatch token"
#define CURE "get one with `gatelatch token mint`"

json_t *
claims_of(const struct token *token)
{
	autobuf struct buf scope = { 0 };

	scopes_format(&scope, &token->scopes);
	return json_pack("{ss ss ss ss sI sI ss}", "iss", TOKEN_ISSUER, "aud", TOKEN_AUDIENCE,
	                 "sub", token->subject, "jti", token->id, "iat",
	                 (json_int_t)(token->issued / SECOND_MS), "exp",
	                 (json_int_t)(token->expires / SECOND_MS), "scope", buf_str(&scope));
}

static bool
verify(const struct tokens *tokens, struct token *token, struct slice text, struct error *err)
{
	json_auto_t *expected = claims_of(token);
	json_auto_t *claims = jws_peek(text, err);

	if (!claims || !jws_verify(&tokens->keys, text, err)) {
		struct error why = *err;

		return error_as(err, REASON_TOKEN_INVALID, INVALID ": %s; " CURE, why.text);
	}
	token->verified = json_equal(claims, expected);
	return token->verified ||
	       error_as(err, REASON_TOKEN_INVALID, INVALID ": its claims are wrong; " CURE);
}

static void
explain_unknown(struct slice text, struct error *err)
{
	struct error why;
	json_auto_t *claims = jws_peek(text, &why);
	int64_t expires = json_get_int(claims, "exp", INT64_MAX);

	if (text.len == 0)
		error_fill(err, REASON_TOKEN_INVALID, 0, "no token was given; " CURE);
	else if (slice_starts(text, REFRESH_PREFIX))
		error_fill(
		    err, REASON_TOKEN_INVALID, 0,
		    "that is a refresh token; trade it for an access token at /gatelatch/token");
	else if (slice_starts(text, API_KEY_PREFIX))
		error_fill(
		    err, REASON_TOKEN_INVALID, 0,
		    "this gatelatch does not know that API key: it has ended, or was altered; "
		    "get one with `gatelatch token mint --api-key`");
	else if (!claims)
		error_fill(err, REASON_TOKEN_INVALID, 0, INVALID ": %s; " CURE, why.text);
	else if (expires <= clock_now() / SECOND_MS)
		error_fill(err, REASON_TOKEN_EXPIRED, 0, "the token has expired; " CURE);
	else
		error_fill(err, REASON_TOKEN_INVALID, 0,
		           "this gatelatch did not mint that token, or it was altered; " CURE);
}

struct token *
tokens_identify(const struct tokens *tokens, struct slice text, struct error *err)
{
	struct token *token = NULL;

	if (text.len <= TOKEN_MAX_LEN) {
		struct digest secret = sha256(text);

		token = registry_by_secret(tokens, &secret);
	}
	if (!token)
		explain_unknown(text, err);
	return token;
}

bool
token_opens(const struct token *token, struct slice path, struct error *err)
{
	return token->kind != TOKEN_API_KEY || slice_starts(path, API_KEY_ROUTES) ||
	       error_as(err, REASON_TOKEN_INVALID,
	                "an API key opens only the routes under " API_KEY_ROUTES
	                "; for anything else, get a token with `gatelatch token mint`");
}

struct token *
tokens_check_at(struct tokens *tokens, struct slice text, struct slice path,
                const struct token **refused, struct error *err)
{
	struct token *token = tokens_identify(tokens, text, err);
	bool usable = token && token_usable(token, err) && token_opens(token, path, err);

	if (refused)
		*refused = usable ? NULL : token;
	if (!usable ||
	    (token->kind == TOKEN_ACCESS && !token->verified && !verify(tokens, token, text, err)))
		return NULL;
	return token_hold(token);
}

struct token *
tokens_check(struct tokens *tokens, struct slice text, const struct token **refused,
             struct error *err)
{
	return tokens_check_at(tokens, text, NO_SLICE, refused, err);
}
