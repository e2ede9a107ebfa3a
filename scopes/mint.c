#include "scopes/mint.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/encode.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "scopes/claims.h"
#include "scopes/jwt/jws.h"
#include "scopes/revoke.h"
#include "scopes/state/registry.h"

#define SECRET_SIZE 24
#define DEVICE_MAX_LEN 64

struct pending {
	struct tokens *tokens;
	struct token *token;
	tokens_done_fn *done;
	void *ctx;
};

/* ASCII alone, so that no subject can pass for another in the log or in a rule. */
bool
subject_check(const char *subject, struct error *err)
{
	size_t len = subject ? strlen(subject) : 0;
	bool ok = len > 0 && len <= SUBJECT_MAX_LEN && isalnum((unsigned char)subject[0]);

	for (size_t i = 0; ok && i < len; i++)
		ok = isalnum((unsigned char)subject[i]) || strchr("._-@+:/", subject[i]);
	return ok || error_as(err, REASON_USAGE,
	                      "a subject names a workload, such as deploy: up to %d ASCII letters, "
	                      "digits and ._-@+:/, with a letter or digit first",
	                      SUBJECT_MAX_LEN);
}

static bool
check_device(const struct tokens *tokens, const char *name, struct error *err)
{
	autobuf struct buf shown = { 0 };
	struct slice text = slice_of(name);

	text_show(&shown, text);
	if (text.len == 0 || text.len > DEVICE_MAX_LEN ||
	    !slice_eq(buf_slice(&shown), slice_trim(text)))
		return error_as(err, REASON_USAGE,
		                "a device's name is up to %d bytes of visible text, such as phone",
		                DEVICE_MAX_LEN);
	for (struct token *other = NULL; (other = tokens_next(tokens, other));) {
		if (other->enrolled && slice_is(text, other->device) && token_live(other, NULL))
			return error_set(
			    err,
			    "a device named \"%s\" is enrolled; choose another name, or "
			    "first run `gatelatch token revoke %s`",
			    name, other->id);
	}
	return true;
}

static bool
check_span(const char *what, int64_t ms, int64_t most, struct error *err)
{
	return (ms >= SECOND_MS && ms <= most) ||
	       error_as(err, REASON_USAGE, "%s lasts from 1s to %s, not %s", what,
	                most == TOKEN_MAX_TTL ? "24h" : duration_format(most).text,
	                duration_format(ms).text);
}

static bool
check_life(const struct order *order, struct error *err)
{
	if (order->kind == TOKEN_API_KEY)
		return check_span("an API key", order->life, API_KEY_MAX_LIFE, err);
	if (order->kind == TOKEN_ACCESS)
		return check_span("a token", order->life, TOKEN_MAX_TTL, err);
	return check_span("a token", order->renew_ttl, TOKEN_MAX_TTL, err) &&
	       check_span("a refresh token or device", order->life, GRANT_MAX_LIFE, err);
}

static bool
check_parent(const struct order *order, struct error *err)
{
	const char *excess =
	    order->scopes ? scopes_excess(order->scopes, &order->parent->scopes) : NULL;
	size_t depth = 0;

	if (!token_usable(order->parent, err))
		return false;
	if (excess)
		return error_as(err, REASON_WIDER,
		                "the token lacks the scope %s, so it cannot pass it on", excess);
	for (const struct token *link = order->parent; link; link = link->parent)
		depth++;
	return depth < TOKEN_MAX_DEPTH ||
	       error_as(err, REASON_USAGE,
	                "a chain has at most %d tokens; derive from an earlier one",
	                TOKEN_MAX_DEPTH);
}

static bool
check_order(const struct tokens *tokens, const struct order *order, struct error *err)
{
	if (!check_life(order, err))
		return false;
	if (order->scopes ? order->scopes->count == 0 : !order->parent)
		return error_as(err, REASON_USAGE, "a token needs a role or at least one scope");
	if (order->parent)
		return check_parent(order, err);
	/* It becomes part of a path in storage. */
	if (order->session && (!text_is_word(slice_of(order->session), "_-") ||
	                       strlen(order->session) > SESSION_MAX_LEN))
		return error_as(err, REASON_USAGE,
		                "a session is 1 to %d letters, digits, - and _; give an earlier "
		                "worker's $GATELATCH_SESSION, or a name of your own",
		                SESSION_MAX_LEN);
	if (slice_starts(slice_of(order->subject), "agent:"))
		return error_as(
		    err, REASON_USAGE,
		    "in the log, agent:NAME is the agent itself; choose another subject");
	return subject_check(order->subject, err) &&
	       (order->kind != TOKEN_DEVICE || check_device(tokens, order->device, err));
}

/* Any holder can derive tokens, so their number must be bounded. */
static bool
make_room(struct tokens *tokens, const char *subject, struct error *err)
{
	struct change change = { 0 };
	struct token *oldest = NULL;
	size_t live = 0;
	size_t ended = 0;

	for (struct token *token = NULL; (token = registry_next_of(tokens, subject, token));) {
		live += token->state == TOKEN_LIVE;
		ended += token->state != TOKEN_LIVE;
		if (!oldest && registry_may_forget(tokens, token))
			oldest = token;
	}
	if (live >= SUBJECT_MAX_TOKENS)
		return error_as(err, REASON_RATE_LIMITED,
		                "%s has %d live tokens; reuse one, or run `gatelatch token revoke "
		                "--subject %s`",
		                subject, SUBJECT_MAX_TOKENS, subject);
	if (oldest && ended >= SUBJECT_MAX_TOKENS) {
		token_store_delete(&change, oldest);
		registry_remove(tokens, oldest);
		token_store_insist(tokens, &change, NULL, NULL);
	}
	return true;
}

static char *
copy(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void
inherit(struct token *token, const struct order *order)
{
	struct token *parent = order->parent;
	bool narrower = order->scopes && scopes_excess(&parent->scopes, order->scopes);

	token->parent = token_hold(parent);
	memcpy(token->parent_id, parent->id, sizeof(parent->id));
	token->subject = xstrdup(parent->subject);
	token->minter = xstrdup(parent->minter);
	token->device = copy(parent->device);
	token->role = copy(narrower ? order->role : parent->role);
	token->expires = MIN(token->expires, parent->expires);
}

struct token *
mint_draft(struct tokens *tokens, const struct order *order, struct error *err)
{
	if (!check_order(tokens, order, err) || !store_writable(tokens->store, err) ||
	    !make_room(tokens, order->parent ? order->parent->subject : order->subject, err))
		return NULL;

	CLEANUP(token_cleanup) struct token *token = token_hold(NEW(struct token));
	int64_t now = clock_now();

	random_name(token->id, sizeof(token->id));
	token->kind = order->kind;
	/* A JWT counts in whole seconds. */
	token->issued = now - now % SECOND_MS;
	token->expires = token->issued + order->life - order->life % SECOND_MS;
	token->renew_ttl = order->renew_ttl - order->renew_ttl % SECOND_MS;
	token->uses_left = order->uses > 0 ? order->uses : -1;
	token->leased = order->leased;
	if (order->parent) {
		inherit(token, order);
	} else {
		token->subject = xstrdup(order->subject);
		token->minter = xstrdup(order->actor.user);
		token->device = copy(order->device);
		token->session = copy(order->session);
		token->role = copy(order->role);
	}
	token_arm(token, now);
	if (!scopes_merge(&token->scopes, order->scopes ? order->scopes : &token->parent->scopes,
	                  err))
		return NULL;
	return TAKE(token);
}

bool
mint_sign(struct tokens *tokens, struct token *token, struct buf *text, struct error *err)
{
	json_auto_t *claims = claims_of(token);
	size_t start = text->len;

	if (!jws_sign(&tokens->keys, claims, text, err))
		return false;
	token->secret = sha256(slice_skip(buf_slice(text), start));
	memcpy(token->key, tokens->keys.keys[0].id, sizeof(token->key));
	return true;
}

struct digest
mint_secret(struct buf *text)
{
	unsigned char bytes[SECRET_SIZE];
	size_t start = text->len;

	random_bytes(bytes, sizeof(bytes));
	base64url_encode(text, slice_at(bytes, sizeof(bytes)));
	explicit_bzero(bytes, sizeof(bytes));
	return sha256(slice_skip(buf_slice(text), start));
}

static void
committed(void *ctx, const struct error *err)
{
	autofree struct pending *pending = ctx;

	if (err) {
		/* The store never had it, so there is nothing to save. */
		struct change unsaved = { 0 };

		revoke_below(pending->tokens, pending->token, TOKEN_REVOKED, &unsaved);
		change_free(&unsaved);
	}
	if (pending->done)
		pending->done(pending->ctx, err);
	token_release(pending->token);
}

void
mint_commit(struct tokens *tokens, struct token *token, struct change *change, tokens_done_fn *done,
            void *ctx)
{
	struct pending *pending = NEW(struct pending);

	*pending = (struct pending){ tokens, token_hold(token), done, ctx };
	registry_add(tokens, token_hold(token));
	token_store_put(change, token);
	store_commit(tokens->store, change, committed, pending);
}

/* PREFIX ID.SECRET, and for a refresh token PREFIX ID.FAMILY.SECRET; renewal.c reads them. */
static void
write_grant(struct token *token, struct buf *text)
{
	buf_printf(text, "%s%s.", token->kind == TOKEN_REFRESH ? REFRESH_PREFIX : DEVICE_PREFIX,
	           token->id);
	if (token->kind == TOKEN_REFRESH) {
		token->family = mint_secret(text);
		buf_putc(text, '.');
	}
	token->secret = mint_secret(text);
}

/* No JWT, since whoever checks those against the public keys cannot see a revocation. */
static void
write_api_key(struct token *token, struct buf *text)
{
	size_t start = text->len;

	buf_printf(text, API_KEY_PREFIX "%s.", token->id);
	mint_secret(text);
	token->secret = sha256(slice_skip(buf_slice(text), start));
}

struct token *
tokens_mint(struct tokens *tokens, const struct order *order, struct buf *text,
            tokens_done_fn *done, void *ctx, struct error *err)
{
	CLEANUP(token_cleanup) struct token *token = mint_draft(tokens, order, err);
	struct change change = { 0 };

	if (!token)
		return NULL;
	if (token->kind == TOKEN_API_KEY)
		write_api_key(token, text);
	else if (token_is_grant(token->kind))
		write_grant(token, text);
	else if (!mint_sign(tokens, token, text, err))
		return NULL;
	token_store_record(&change, token->parent ? "derived" : "minted", token, &order->actor,
	                   NO_SLICE);
	mint_commit(tokens, token, &change, done, ctx);
	return token;
}

void
token_attend(struct token *token)
{
	if (!token->leased)
		return;
	token->attended = true;
	token->deadline = clock_steady() + token->expires - clock_now();
}
