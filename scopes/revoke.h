/* Ending tokens. It takes effect at once, and done (optional) says when it is durable. */
#pragma once

#include "scopes/state/token.h"

/* What to revoke: the tokens that match each member that is set. */
struct selection {
	const char *id;
	const char *subject;
	const char *device;
	const char *minter;
};

/*
 * Revokes them and all below them, expired ones too, and returns how many that newly ends. If
 * nothing matches, returns -1 and does not call done.
 */
MUST_USE int64_t tokens_revoke(struct tokens *tokens, const struct selection *selection,
                               const struct actor *actor, tokens_done_fn *done, void *ctx);

/* Makes a token and all below it expire now. Unlike a revocation, this cancels no held request. */
void tokens_expire(struct tokens *tokens, struct token *token, const struct actor *actor,
                   tokens_done_fn *done, void *ctx);

/* Whether both are for workers of one session. Each user has sessions of their own. */
bool token_shares_session(const struct token *a, const struct token *b);
/* Makes the earlier tokens of a worker's session expire. */
void tokens_supersede(struct tokens *tokens, const struct token *token, const struct actor *actor);

/* For the rest of scopes/. */

struct change;

/* Ends a token and all below it, and adds their new state to change. Returns how many it ended. */
size_t revoke_below(struct tokens *tokens, struct token *token, enum token_state state,
                    struct change *change);
/* The same for TOKEN_REVOKED, with a record for each. */
size_t revoke_recorded(struct tokens *tokens, struct token *token, const struct actor *actor,
                       const char *reason, struct change *change);
