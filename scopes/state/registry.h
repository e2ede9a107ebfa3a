/* The tokens in memory and in the store. Private to scopes/. */
#pragma once

#include "audit/store.h"
#include "base/alert.h"
#include "scopes/jwt/keys.h"
#include "scopes/state/token.h"

#define REGISTRY_BUCKETS 1024

LIST_HEAD(token_chain, token);

struct tokens {
	struct store *store;
	struct keyring keys;
	token_ended_fn *ended;
	void *ctx;
	token_needed_fn *needed;
	void *needed_ctx;
	struct alerts alerts;
	TAILQ_HEAD(, token) by_age;
	TAILQ_HEAD(, token) by_subject[REGISTRY_BUCKETS]; /* each in order of age */
	struct token_chain by_id[REGISTRY_BUCKETS];
	struct token_chain by_secret[REGISTRY_BUCKETS]; /* all but grants */
	char *lockdown_user;                            /* NULL without a lockdown */
	int64_t lockdown_since;
	unsigned lockdowns; /* how many were ordered, so that a slow lift cannot undo a later one */
};

extern const char *const token_kinds[];
extern const char *const token_states[];

/* registry.c */

/* Takes the caller's hold. */
void registry_add(struct tokens *tokens, struct token *token);
void registry_remove(struct tokens *tokens, struct token *token);
/* The oldest token of that subject, or the one after token. */
struct token *registry_next_of(const struct tokens *tokens, const char *subject,
                               const struct token *token);
bool registry_may_forget(const struct tokens *tokens, const struct token *token);
struct token *registry_by_secret(const struct tokens *tokens, const struct digest *secret);
/* Starts the clock: the token ends at expires, or sooner if it waits for its holder. */
void token_arm(struct token *token, int64_t now);
void token_cleanup(struct token **token);
/* In constant time. */
bool digest_matches(const struct digest *a, const struct digest *b);

/* stored.c */

MUST_USE bool token_store_load(struct tokens *tokens, struct error *err);
void token_store_put(struct change *change, const struct token *token);
void token_store_delete(struct change *change, const struct token *token);
/* Appends the record of an event in a token's life. more has further members, or is absent. */
void token_store_record(struct change *change, const char *event, const struct token *token,
                        const struct actor *actor, struct slice more);

/*
 * For what is in force already: the change waits for a failing disk to recover, but done, which
 * is optional, hears of the failure at once.
 */
void token_store_insist(struct tokens *tokens, struct change *change, tokens_done_fn *done,
                        void *ctx);
