#include "scopes/renewal.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "scopes/revoke.h"
#include "scopes/state/registry.h"

#define NEW_LINK "get a new link with `gatelatch ui --device NAME`"

struct rotation {
	struct tokens *tokens;
	struct token *grant;
	struct digest before;
	tokens_done_fn *done;
	void *ctx;
};

/* All of a grant's text but its last field stays the same for life. */
static struct slice
last_field(struct slice text)
{
	struct slice field = NO_SLICE;

	while (slice_split(&text, '.', &field))
		continue;
	return field;
}

static bool
proves(struct slice secret, const struct digest *expected)
{
	struct digest actual = sha256(secret);

	return digest_matches(&actual, expected);
}

/* The id is in the log for all to see, so it takes the family's secret to count as a reuse. */
struct token *
renewal_identify(const struct tokens *tokens, struct slice text, struct error *err)
{
	bool refresh = slice_starts(text, REFRESH_PREFIX);
	struct slice rest = slice_skip(text, strlen(REFRESH_PREFIX));
	struct slice field[4];
	size_t count = 0;

	while (count < COUNT(field) && slice_split(&rest, '.', &field[count]))
		count++;

	struct token *grant = count > 0 ? tokens_find(tokens, field[0]) : NULL;

	if (grant && refresh && grant->kind == TOKEN_REFRESH && count == 3 &&
	    proves(field[1], &grant->family))
		return grant;
	if (grant && slice_starts(text, DEVICE_PREFIX) && grant->kind == TOKEN_DEVICE &&
	    count == 2 && proves(field[1], &grant->secret))
		return grant;
	error_fill(err, REASON_TOKEN_INVALID, 0, "%s",
	           slice_starts(text, DEVICE_PREFIX)
	               ? "this gatelatch does not know that link; " NEW_LINK
	               : "this gatelatch does not know that refresh token; get one with "
	                 "`gatelatch token mint --refresh`");
	return NULL;
}

bool
renewal_superseded(const struct token *token, struct slice text, struct error *err)
{
	if (!slice_starts(text, REFRESH_PREFIX) || proves(last_field(text), &token->secret))
		return false;
	error_fill(err, REASON_TOKEN_SPENT, 0, "that refresh token was traded for a newer one");
	return true;
}

void
renewal_wipe(struct renewal *renewal)
{
	buf_wipe(&renewal->access);
	buf_wipe(&renewal->refresh);
}

static struct token *
draft_under(struct tokens *tokens, struct token *grant, const struct scopes *scopes,
            struct buf *text, struct error *err)
{
	struct order order = { .parent = grant, .scopes = scopes, .life = grant->renew_ttl };
	CLEANUP(token_cleanup) struct token *token = mint_draft(tokens, &order, err);

	return token && mint_sign(tokens, token, text, err) ? TAKE(token) : NULL;
}

static bool
check_unused(struct tokens *tokens, struct token *grant, struct slice text,
             const struct actor *actor, struct error *err)
{
	struct change change = { 0 };

	if (grant->kind != TOKEN_REFRESH)
		return error_as(err, REASON_TOKEN_INVALID, "that is a link's code; open the link");
	if (!token_live(grant, err))
		return false;
	if (!renewal_superseded(grant, text, NULL))
		return true;
	revoke_recorded(tokens, grant, actor, "reuse", &change);
	token_store_insist(tokens, &change, NULL, NULL);
	return error_as(
	    err, REASON_TOKEN_REVOKED,
	    "that refresh token was used before, so %s and all its tokens are now revoked; "
	    "get a new one with `gatelatch token mint --refresh`",
	    grant->id);
}

/* If the disk refused, the client never sees the next refresh token, and keeps the one it has. */
static void
rotated(void *ctx, const struct error *err)
{
	autofree struct rotation *rotation = ctx;

	if (err) {
		struct change change = { 0 };

		rotation->grant->secret = rotation->before;
		token_store_put(&change, rotation->grant);
		token_store_insist(rotation->tokens, &change, NULL, NULL);
	}
	token_release(rotation->grant);
	if (rotation->done)
		rotation->done(rotation->ctx, err);
}

struct token *
renewal_refresh(struct tokens *tokens, struct slice text, const struct scopes *scopes,
                const char *peer, struct renewal *out, tokens_done_fn *done, void *ctx,
                struct error *err)
{
	struct actor actor = { .peer = peer };
	struct token *grant = renewal_identify(tokens, text, err);

	if (!grant || !check_unused(tokens, grant, text, &actor, err))
		return NULL;

	CLEANUP(token_cleanup)
	struct token *token = draft_under(tokens, grant, scopes, &out->access, err);

	if (!token)
		return NULL;

	struct rotation *rotation = NEW(struct rotation);
	struct change change = { 0 };

	*rotation = (struct rotation){ tokens, token_hold(grant), grant->secret, done, ctx };
	buf_add(&out->refresh, slice_head(text, text.len - last_field(text).len));
	grant->secret = mint_secret(&out->refresh);
	token_store_put(&change, grant);
	token_store_record(&change, "renewed", token, &actor, NO_SLICE);
	mint_commit(tokens, token, &change, rotated, rotation);
	return token;
}

/* A browser is one device, and a name is one browser: what had either before is revoked. */
static void
enrol(struct tokens *tokens, struct token *grant, const struct digest *key, const char *peer)
{
	struct change change = { 0 };
	struct actor actor = { .peer = peer };

	for (struct token *other = NULL; (other = tokens_next(tokens, other));) {
		if (other != grant && other->kind == TOKEN_DEVICE && other->state == TOKEN_LIVE &&
		    (digest_matches(&other->family, key) ||
		     strcmp(other->device, grant->device) == 0))
			revoke_recorded(tokens, other, &actor, "replaced", &change);
	}
	grant->enrolled = true;
	grant->family = *key;
	token_arm(grant, clock_now());
	token_store_put(&change, grant);
	token_store_record(&change, "enrolled", grant, &actor, NO_SLICE);
	token_store_insist(tokens, &change, NULL, NULL);
}

static bool
redeem(struct tokens *tokens, struct token *grant, const struct digest *key, const char *peer,
       struct error *err)
{
	if (grant->kind != TOKEN_DEVICE)
		return error_as(err, REASON_TOKEN_INVALID, "that is not a link's code; " NEW_LINK);
	if (grant->enrolled && !digest_matches(&grant->family, key))
		return error_as(err, REASON_TOKEN_SPENT,
		                "another %s; if that was not you, run `gatelatch token revoke %s`",
		                scopes_make_node(&grant->scopes) ? "device has used this token"
		                                                 : "browser has used this link",
		                grant->id);
	if (!token_live(grant, err) || !store_writable(tokens->store, err))
		return false;
	if (!grant->enrolled)
		enrol(tokens, grant, key, peer);
	return true;
}

/* The live one if there is one, so that an ended one can at least say what became of it. */
static struct token *
enrolled_with(const struct tokens *tokens, const struct digest *key)
{
	struct token *found = NULL;

	for (struct token *token = NULL; (token = tokens_next(tokens, token));) {
		if (token->enrolled && digest_matches(&token->family, key) &&
		    (!found || found->state != TOKEN_LIVE))
			found = token;
	}
	return found;
}

struct token *
renewal_device(struct tokens *tokens, struct slice code, struct slice key, const char *peer,
               struct error *err)
{
	struct digest digest = sha256(key);
	struct token *grant;

	if (code.ptr) {
		grant = renewal_identify(tokens, code, err);
		return grant && redeem(tokens, grant, &digest, peer, err) ? grant : NULL;
	}
	grant = enrolled_with(tokens, &digest);
	if (!grant)
		error_fill(err, REASON_TOKEN_INVALID, 0, "this browser is not enrolled; " NEW_LINK);
	return grant && token_live(grant, err) ? grant : NULL;
}

void
renewal_pair(struct tokens *tokens, struct token *grant, json_t *pairing, const char *approval)
{
	autobuf struct buf more = { 0 };
	struct change change = { 0 };

	json_decref(grant->pairing);
	grant->pairing = pairing;
	emit_str(&more, "approval", approval);
	token_store_put(&change, grant);
	token_store_record(&change, "paired", grant, &(struct actor){ 0 }, buf_slice(&more));
	token_store_insist(tokens, &change, NULL, NULL);
}

void
renewal_keep_signed_at(struct tokens *tokens, struct token *grant, int64_t signed_at)
{
	struct change change = { 0 };

	json_object_set_new(grant->pairing, "signedAt", json_integer(signed_at));
	token_store_put(&change, grant);
	token_store_insist(tokens, &change, NULL, NULL);
}

struct token *
renewal_under_device(struct tokens *tokens, struct token *grant, const struct scopes *scopes,
                     const char *peer, struct buf *text, struct error *err)
{
	CLEANUP(token_cleanup) struct token *token = draft_under(tokens, grant, scopes, text, err);
	struct change change = { 0 };

	if (!token)
		return NULL;
	token_store_record(&change, "renewed", token, &(struct actor){ .peer = peer }, NO_SLICE);
	mint_commit(tokens, token, &change, NULL, NULL);
	return token;
}
