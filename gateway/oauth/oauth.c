#include "gateway/oauth.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "gateway/oauth/reply.h"
#include "gateway/oauth/role.h"
#include "gateway/throttle.h"
#include "policies/policy.h"
#include "scopes/renewal.h"
#include "scopes/revoke.h"
#include "scopes/signing.h"

#define GRANT_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"
#define TYPE_ACCESS "urn:ietf:params:oauth:token-type:access_token"
#define TYPE_JWT "urn:ietf:params:oauth:token-type:jwt"

/* Trimmed, since a token read from a file often keeps its newline. */
static struct slice
field(const struct oauth_call *call, const char *name)
{
	return slice_trim(json_slice(json_object_get(call->form, name)));
}

static bool
require(const struct oauth_call *call, const char *name, struct error *err)
{
	return field(call, name).len > 0 || error_as(err, REASON_USAGE, "the form lacks %s", name);
}

/* Leaves scopes empty if the form names none. */
static bool
read_scopes(const struct oauth_call *call, struct scopes *scopes, struct error *err)
{
	struct slice rest = field(call, "scope");
	struct slice word;
	struct error why;

	while (slice_split(&rest, ' ', &word)) {
		autofree char *scope = slice_dup(word);

		if (word.len > 0 && !policy_add_scope(call->gate->policy, scope, scopes, &why))
			return error_as(err, "invalid_scope", "%s", why.text);
	}
	return true;
}

static bool
read_count(const struct oauth_call *call, const char *name, int64_t *count, struct error *err)
{
	uint64_t value = 0;

	if (field(call, name).len == 0)
		return true;
	if (!slice_to_u64(field(call, name), &value) || value == 0 || value > INT32_MAX)
		return error_as(err, REASON_USAGE, "%s is a whole number from 1", name);
	*count = (int64_t)value;
	return true;
}

static json_t *
describe(const struct token *token, const struct buf *text)
{
	autobuf struct buf scope = { 0 };

	scopes_format(&scope, &token->scopes);
	return json_pack("{ss ss sI ss}", "access_token", buf_str(text), "token_type", "Bearer",
	                 "expires_in", (json_int_t)((token->expires - token->issued) / SECOND_MS),
	                 "scope", buf_str(&scope));
}

/* Those asked for, or else all that the grant can still give. */
static bool
choose_scopes(const struct oauth_call *call, const struct token *grant, struct scopes *scopes,
              struct error *err)
{
	autoscopes struct scopes remaining = { 0 };

	if (!role_remaining(call->gate->policy, grant, &remaining, err) ||
	    !read_scopes(call, scopes, err))
		return false;
	if (scopes->count == 0)
		return scopes_merge(scopes, &remaining, err);

	const char *excess = scopes_excess(scopes, &remaining);

	return !excess ||
	       error_as(err, REASON_WIDER, "the refresh token lacks the scope %s", excess);
}

static void
report_reuse(const struct alerts *alerts, const struct token *grant)
{
	autofree char *text = xasprintf("A refresh token of %s was used twice, so it may have been "
	                                "copied. %s and all its tokens are revoked.",
	                                grant->subject, grant->id);

	alerts->raise(alerts->ctx, "A refresh token was reused", text);
}

/* Nothing may come between a reuse and its revocation, and a dead grant must drain no rate. */
static bool
admit_refresh(struct oauth_call *call, struct slice text, struct scopes *scopes, struct error *err)
{
	const struct token *grant = renewal_identify(call->gate->tokens, text, err);

	if (!grant)
		return false;
	if (token_live(grant, NULL) && !renewal_superseded(grant, text, NULL))
		return choose_scopes(call, grant, scopes, err) &&
		       throttle_token(call->gate->throttle, grant->subject, err);
	if (token_live(grant, NULL))
		report_reuse(&call->alerts, grant);
	call->ended = grant;
	return true;
}

static bool
refresh(struct oauth_call *call, struct error *err)
{
	CLEANUP(renewal_wipe) struct renewal renewal = { 0 };
	autoscopes struct scopes scopes = { 0 };
	struct slice text = field(call, "refresh_token");

	call->bad_token = "invalid_grant";
	if (!require(call, "refresh_token", err) || !admit_refresh(call, text, &scopes, err))
		return false;

	const struct token *token = renewal_refresh(call->gate->tokens, text, &scopes, call->peer,
	                                            &renewal, oauth_durable, call, err);

	if (!token)
		return false;
	call->answer = describe(token, &renewal.access);
	json_object_set_new(call->answer, "refresh_token", json_text(buf_slice(&renewal.refresh)));
	json_object_set_new(call->answer, "refresh_token_expires_in",
	                    json_integer((token->parent->expires - token->issued) / SECOND_MS));
	return true;
}

static bool
is_our_type(struct slice type)
{
	return slice_is(type, TYPE_ACCESS) || slice_is(type, TYPE_JWT);
}

/* What would change the token's meaning is refused, never ignored. */
static bool
check_exchange(const struct oauth_call *call, struct error *err)
{
	struct slice wanted = field(call, "requested_token_type");
	struct slice audience = field(call, "audience");

	if (!require(call, "subject_token", err))
		return false;
	if (!is_our_type(field(call, "subject_token_type")))
		return error_as(err, REASON_USAGE, "subject_token_type must be " TYPE_ACCESS);
	if (wanted.len > 0 && !is_our_type(wanted))
		return error_as(err, REASON_USAGE, "requested_token_type can only be " TYPE_ACCESS);
	if (field(call, "actor_token").len > 0)
		return error_as(err, REASON_USAGE,
		                "a derived token keeps its subject; leave out actor_token");
	if (field(call, "resource").len > 0 ||
	    (audience.len > 0 && !slice_is(audience, TOKEN_AUDIENCE)))
		return error_as(err, "invalid_target",
		                "the one audience is " TOKEN_AUDIENCE
		                "; name resources in the scopes");
	return true;
}

static bool
derive(struct oauth_call *call, struct token *parent, struct error *err)
{
	struct order order = { .parent = parent, .actor.peer = call->peer };
	CLEANUP(buf_wipe) struct buf text = { 0 };
	autoscopes struct scopes scopes = { 0 };
	int64_t seconds = TOKEN_DEFAULT_TTL / SECOND_MS;

	if (!read_scopes(call, &scopes, err) || !read_count(call, "expires_in", &seconds, err) ||
	    !read_count(call, "uses", &order.uses, err) ||
	    !throttle_token(call->gate->throttle, parent->subject, err))
		return false;
	order.scopes = scopes.count ? &scopes : NULL;
	order.life = MIN(seconds * SECOND_MS, TOKEN_MAX_TTL);

	const struct token *token =
	    tokens_mint(call->gate->tokens, &order, &text, oauth_durable, call, err);
	bool jwt = slice_is(field(call, "requested_token_type"), TYPE_JWT);

	if (!token)
		return false;
	call->answer = describe(token, &text);
	json_object_set_new(call->answer, "issued_token_type",
	                    json_string(jwt ? TYPE_JWT : TYPE_ACCESS));
	return true;
}

static bool
exchange_token(struct oauth_call *call, struct error *err)
{
	if (!check_exchange(call, err))
		return false;

	struct token *parent =
	    tokens_check(call->gate->tokens, field(call, "subject_token"), &call->ended, err);
	bool derived = parent && derive(call, parent, err);

	token_release(parent);
	return derived;
}

static bool
grant(struct oauth_call *call, struct error *err)
{
	struct slice type = field(call, "grant_type");

	if (slice_is(type, "refresh_token"))
		return refresh(call, err);
	if (slice_is(type, GRANT_EXCHANGE))
		return exchange_token(call, err);
	return require(call, "grant_type", err) &&
	       error_as(err, "unsupported_grant_type",
	                "grant_type is refresh_token or " GRANT_EXCHANGE);
}

void
oauth_token(const struct oauth *oauth, struct http_exchange *exchange,
            const struct http_request *request)
{
	struct oauth_call *call = oauth_begin(oauth, exchange, request);
	struct error err;

	if (call && !grant(call, &err))
		oauth_refuse(call, &err);
}

static bool
revoke_own(struct oauth_call *call, struct error *err)
{
	struct tokens *tokens = call->gate->tokens;
	struct slice text = field(call, "token");

	if (!require(call, "token", err))
		return false;

	const struct token *token =
	    tokens_identify(tokens, text, NULL) ?: renewal_identify(tokens, text, NULL);
	struct selection selection = { .id = token ? token->id : NULL };

	call->answer = json_object();
	if (token && token->state != TOKEN_REVOKED)
		return tokens_revoke(tokens, &selection, &(struct actor){ .peer = call->peer },
		                     oauth_durable, call) >= 0;
	/* RFC 7009 gives a token that is already worthless the same answer. */
	if (!token && !throttle_failure(call->gate->throttle, call->peer, err))
		return false;
	oauth_durable(call, NULL);
	return true;
}

void
oauth_revoke(const struct oauth *oauth, struct http_exchange *exchange,
             const struct http_request *request)
{
	struct oauth_call *call = oauth_begin(oauth, exchange, request);
	struct error err = { 0 };

	if (call && !revoke_own(call, &err))
		oauth_refuse(call, &err);
}

void
oauth_jwks(const struct oauth *oauth, struct http_exchange *exchange)
{
	json_auto_t *keys = signing_jwks(oauth->gate->tokens);

	oauth_send(exchange, 200, keys, 0);
}
