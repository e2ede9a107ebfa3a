#include "scopes/revoke.h"

#include <sys/param.h>

#include "base/emit.h"
#include "scopes/state/registry.h"

/* Steps through top and all below it, each before its children. */
static struct token *
next_below(const struct token *top, const struct token *token)
{
	if (!TAILQ_EMPTY(&token->children))
		return TAILQ_FIRST(&token->children);
	while (token != top && !TAILQ_NEXT(token, by_parent))
		token = token->parent;
	return token == top ? NULL : TAILQ_NEXT(token, by_parent);
}

/* States only advance: live, expired, revoked. */
static bool
end_one(struct tokens *tokens, struct token *token, enum token_state state, struct change *change)
{
	if (token->state >= state)
		return false;
	token->state = state;
	if (state == TOKEN_EXPIRED)
		token->expires = MIN(token->expires, clock_now());
	token_store_put(change, token);
	if (tokens->ended)
		tokens->ended(tokens->ctx, token);
	return true;
}

size_t
revoke_below(struct tokens *tokens, struct token *token, enum token_state state,
             struct change *change)
{
	size_t count = 0;

	for (struct token *each = token; each; each = next_below(token, each))
		count += end_one(tokens, each, state, change);
	return count;
}

size_t
revoke_recorded(struct tokens *tokens, struct token *token, const struct actor *actor,
                const char *reason, struct change *change)
{
	autobuf struct buf more = { 0 };
	size_t count = 0;

	emit_str(&more, "reason", reason);
	for (struct token *each = token; each; each = next_below(token, each)) {
		if (each->state == TOKEN_REVOKED)
			continue;
		/* Tokens below it that had already expired get no record. */
		if (each == token || each->state == TOKEN_LIVE) {
			token_store_record(change, "revoked", each, actor, buf_slice(&more));
			count++;
		}
		end_one(tokens, each, TOKEN_REVOKED, change);
	}
	return count;
}

static bool
fits(const char *wanted, const char *actual)
{
	return !wanted || (actual && strcmp(wanted, actual) == 0);
}

/* Steps through the tokens that may fit, by the narrowest index that the selection allows. */
static struct token *
next_candidate(const struct tokens *tokens, const struct selection *selection,
               const struct token *token)
{
	if (selection->id)
		return token ? NULL : tokens_find(tokens, slice_of(selection->id));
	if (selection->subject)
		return registry_next_of(tokens, selection->subject, token);
	return tokens_next(tokens, token);
}

int64_t
tokens_revoke(struct tokens *tokens, const struct selection *selection, const struct actor *actor,
              tokens_done_fn *done, void *ctx)
{
	struct change change = { 0 };
	bool found = false;
	size_t count = 0;

	for (struct token *token = NULL; (token = next_candidate(tokens, selection, token));) {
		if (!fits(selection->id, token->id) || !fits(selection->subject, token->subject) ||
		    !fits(selection->device, token->device) ||
		    !fits(selection->minter, token->minter))
			continue;
		found = true;
		if (token->state != TOKEN_REVOKED)
			count += revoke_recorded(tokens, token, actor, "requested", &change);
	}
	if (!found)
		return -1;
	token_store_insist(tokens, &change, done, ctx);
	return (int64_t)count;
}

void
tokens_expire(struct tokens *tokens, struct token *token, const struct actor *actor,
              tokens_done_fn *done, void *ctx)
{
	struct change change = { 0 };

	if (revoke_below(tokens, token, TOKEN_EXPIRED, &change) > 0)
		token_store_record(&change, "expired", token, actor, NO_SLICE);
	token_store_insist(tokens, &change, done, ctx);
}

bool
token_shares_session(const struct token *a, const struct token *b)
{
	return a->session && b->session && strcmp(a->session, b->session) == 0 &&
	       strcmp(a->minter, b->minter) == 0;
}

void
tokens_supersede(struct tokens *tokens, const struct token *token, const struct actor *actor)
{
	for (struct token *old = TAILQ_FIRST(&tokens->by_age); old && old != token;
	     old = TAILQ_NEXT(old, by_age))
		if (old->state == TOKEN_LIVE && token_shares_session(old, token))
			tokens_expire(tokens, old, actor, NULL, NULL);
}
