#include "scopes/state/registry.h"

#include <sys/param.h>

const char *const token_kinds[] = { "access", "refresh", "device", "api-key", NULL };
const char *const token_states[] = { "live", "expired", "revoked", NULL };

static size_t
id_slot(struct slice id)
{
	return slice_hash(id) % REGISTRY_BUCKETS;
}

static size_t
subject_slot(const char *subject)
{
	return slice_hash(slice_of(subject)) % REGISTRY_BUCKETS;
}

static size_t
secret_slot(const struct digest *secret)
{
	return ((size_t)secret->bytes[0] << 8 | secret->bytes[1]) % REGISTRY_BUCKETS;
}

bool
digest_matches(const struct digest *a, const struct digest *b)
{
	return secret_eq(slice_at(a->bytes, SHA256_SIZE), slice_at(b->bytes, SHA256_SIZE));
}

void
registry_add(struct tokens *tokens, struct token *token)
{
	TAILQ_INSERT_TAIL(&tokens->by_age, token, by_age);
	TAILQ_INSERT_TAIL(&tokens->by_subject[subject_slot(token->subject)], token, by_subject);
	TAILQ_INIT(&token->children);
	if (token->parent)
		TAILQ_INSERT_TAIL(&token->parent->children, token, by_parent);
	LIST_INSERT_HEAD(&tokens->by_id[id_slot(slice_of(token->id))], token, by_id);
	if (!token_is_grant(token->kind))
		LIST_INSERT_HEAD(&tokens->by_secret[secret_slot(&token->secret)], token, by_secret);
}

void
registry_remove(struct tokens *tokens, struct token *token)
{
	TAILQ_REMOVE(&tokens->by_age, token, by_age);
	TAILQ_REMOVE(&tokens->by_subject[subject_slot(token->subject)], token, by_subject);
	if (token->parent)
		TAILQ_REMOVE(&token->parent->children, token, by_parent);
	LIST_REMOVE(token, by_id);
	if (!token_is_grant(token->kind))
		LIST_REMOVE(token, by_secret);
	token_release(token);
}

void
tokens_keep_while(struct tokens *tokens, token_needed_fn *needed, void *ctx)
{
	tokens->needed = needed;
	tokens->needed_ctx = ctx;
}

/* A child holds its parent, so a chain is forgotten from its end. */
bool
registry_may_forget(const struct tokens *tokens, const struct token *token)
{
	return token->state != TOKEN_LIVE && token->holds == 1 &&
	       !(tokens->needed && tokens->needed(tokens->needed_ctx, token->id));
}

struct token *
registry_by_secret(const struct tokens *tokens, const struct digest *secret)
{
	struct token *token;

	LIST_FOREACH (token, &tokens->by_secret[secret_slot(secret)], by_secret) {
		if (digest_matches(&token->secret, secret))
			return token;
	}
	return NULL;
}

struct token *
tokens_find(const struct tokens *tokens, struct slice id)
{
	struct token *token;

	LIST_FOREACH (token, &tokens->by_id[id_slot(id)], by_id) {
		if (slice_is(id, token->id))
			return token;
	}
	return NULL;
}

struct token *
tokens_next(const struct tokens *tokens, const struct token *token)
{
	return token ? TAILQ_NEXT(token, by_age) : TAILQ_FIRST(&tokens->by_age);
}

struct token *
registry_next_of(const struct tokens *tokens, const char *subject, const struct token *token)
{
	struct token *next = token ? TAILQ_NEXT(token, by_subject)
	                           : TAILQ_FIRST(&tokens->by_subject[subject_slot(subject)]);

	while (next && strcmp(next->subject, subject) != 0)
		next = TAILQ_NEXT(next, by_subject);
	return next;
}

void
token_arm(struct token *token, int64_t now)
{
	int64_t end = token->expires;

	if (token->leased)
		end = MIN(end, now + LEASE_GRACE);
	if (token->kind == TOKEN_DEVICE && !token->enrolled)
		end = MIN(end, token->issued + ENROL_WINDOW);
	token->deadline = clock_steady() + end - now;
}

struct token *
token_hold(struct token *token)
{
	token->holds++;
	return token;
}

void
token_release(struct token *token)
{
	while (token && --token->holds == 0) {
		struct token *parent = token->parent;

		free(token->subject);
		free(token->minter);
		free(token->role);
		free(token->device);
		free(token->session);
		json_decref(token->pairing);
		scopes_free(&token->scopes);
		free(token);
		token = parent;
	}
}

void
token_cleanup(struct token **token)
{
	token_release(*token);
}
