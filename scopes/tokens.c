#include "scopes/tokens.h"

#include "base/alloc.h"
#include "scopes/api_key.h"
#include "scopes/lockdown.h"
#include "scopes/revoke.h"
#include "scopes/state/registry.h"

/* An ended token is kept this long, so that its holder is told what became of it. */
#define REMEMBER_MS DAY_MS

bool
tokens_create(const char *home, struct error *err)
{
	return keyring_create(home, err);
}

/* A backup knows nothing of the revocations that came after it. */
static void
revoke_all(struct tokens *tokens)
{
	struct change change = { 0 };
	struct token *token;

	TAILQ_FOREACH (token, &tokens->by_age, by_age) {
		if (token->state == TOKEN_LIVE)
			revoke_recorded(tokens, token, &(struct actor){ 0 }, "backup", &change);
	}
	token_store_insist(tokens, &change, NULL, NULL);
}

struct tokens *
tokens_open(const char *home, struct store *store, token_ended_fn *ended, void *ctx,
            struct error *err)
{
	struct tokens *tokens = NEW(struct tokens);

	tokens->store = store;
	TAILQ_INIT(&tokens->by_age);
	for (size_t i = 0; i < REGISTRY_BUCKETS; i++)
		TAILQ_INIT(&tokens->by_subject[i]);
	if (!keyring_load(&tokens->keys, home, err) || !token_store_load(tokens, err) ||
	    !lockdown_load(tokens, err)) {
		tokens_close(tokens);
		return NULL;
	}
	if (store_is_backup(store)) {
		revoke_all(tokens);
		/* Nor does it know whether a lockdown had begun. */
		if (!tokens_locked_down(tokens))
			lockdown_start(tokens, "gatelatch", NULL, NULL);
	}
	tokens->ended = ended;
	tokens->ctx = ctx;
	return tokens;
}

void
tokens_close(struct tokens *tokens)
{
	if (!tokens)
		return;
	for (struct token *next, *token = tokens_next(tokens, NULL); token; token = next) {
		next = tokens_next(tokens, token);
		registry_remove(tokens, token);
	}
	keyring_free(&tokens->keys);
	free(tokens->lockdown_user);
	free(tokens);
}

/* Either clock ends a token, so setting the time back gains nothing. */
static bool
is_due(const struct token *token, int64_t now, int64_t steady)
{
	return now >= token->expires || steady >= token->deadline;
}

void
tokens_tick(struct tokens *tokens)
{
	struct change change = { 0 };
	int64_t now = clock_now();
	int64_t steady = clock_steady();

	for (struct token *next, *token = tokens_next(tokens, NULL); token; token = next) {
		next = tokens_next(tokens, token);
		if (token->state == TOKEN_LIVE && is_due(token, now, steady)) {
			revoke_below(tokens, token, TOKEN_EXPIRED, &change);
		} else if (now - token->expires >= REMEMBER_MS &&
		           registry_may_forget(tokens, token)) {
			token_store_delete(&change, token);
			registry_remove(tokens, token);
		} else {
			api_key_tick(tokens, token, now, &change);
		}
	}
	if (change.steps.len > 0)
		token_store_insist(tokens, &change, NULL, NULL);
}

static const char *
cure(const struct token *token)
{
	if (token->kind == TOKEN_API_KEY)
		return "get a new one with `gatelatch token mint --api-key`";
	if (scopes_make_node(&token->scopes))
		return "get a new one with `gatelatch token mint --role node` or `gatelatch ui "
		       "--app`";
	if (token->device)
		return "get a new link with `gatelatch ui --device`";
	return "get a new one with `gatelatch token mint`";
}

bool
token_live(const struct token *token, struct error *err)
{
	if (token->state == TOKEN_LIVE && !is_due(token, clock_now(), clock_steady()))
		return true;
	if (!err)
		return false;
	if (token->state == TOKEN_REVOKED)
		return error_as(err, REASON_TOKEN_REVOKED, "the token %s was revoked; %s",
		                token->id, cure(token));
	return error_as(err, REASON_TOKEN_EXPIRED, "the token %s has expired; %s", token->id,
	                cure(token));
}

bool
token_usable(const struct token *token, struct error *err)
{
	if (!token_live(token, err))
		return false;
	for (const struct token *link = token; link; link = link->parent) {
		if (link->uses_left == 0)
			return error_as(err, REASON_TOKEN_SPENT,
			                "the token %s has no uses left; %s", token->id,
			                cure(token));
	}
	return true;
}

bool
tokens_spend(struct tokens *tokens, struct token *token, struct error *err)
{
	struct change change = { 0 };

	if (!token_usable(token, err))
		return false;
	for (struct token *link = token; link; link = link->parent) {
		if (link->uses_left > 0) {
			link->uses_left--;
			token_store_put(&change, link);
		}
	}
	if (change.steps.len > 0)
		token_store_insist(tokens, &change, NULL, NULL);
	return true;
}
