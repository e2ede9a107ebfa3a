/*
 * The tokens that this daemon has minted, and their state, which lives in the store. They form a
 * forest: a token may have been derived from another, or renewed under a grant, and revoking one
 * revokes all below it. It all runs on the event loop.
 */
#pragma once

#include "scopes/state/token.h"

/* For `init`: makes the signing key in the state folder's keys/, unless there is one. */
MUST_USE bool tokens_create(const char *home, struct error *err);

/* The store must be flushed and its callbacks delivered before tokens_close. */
MUST_USE struct tokens *tokens_open(const char *home, struct store *store, token_ended_fn *ended,
                                    void *ctx, struct error *err);
void tokens_close(struct tokens *tokens);
/* Ends the tokens that are due. Cheap; call it a few times a second. */
void tokens_tick(struct tokens *tokens);

/*
 * The live access token that text presents, with a hold for the caller. A repeated check costs a
 * hash. On failure err has a REASON_TOKEN_* and a message for the client, and if the token is
 * ours but is refused, *refused (optional) borrows it for the record.
 */
MUST_USE struct token *tokens_check(struct tokens *tokens, struct slice text,
                                    const struct token **refused, struct error *err);
/* The same for an HTTP request to that canonical path, where an API key may do too. */
MUST_USE struct token *tokens_check_at(struct tokens *tokens, struct slice text, struct slice path,
                                       const struct token **refused, struct error *err);
/* Whether its kind is good at that path, which is absent for anything but an HTTP route. */
MUST_USE bool token_opens(const struct token *token, struct slice path, struct error *err);

/* The access token or API key that text presents, live or not. Borrowed, and it opens nothing. */
MUST_USE struct token *tokens_identify(const struct tokens *tokens, struct slice text,
                                       struct error *err);

/* Whether it may still act, as of this instant. If not, err (optional) is as for tokens_check. */
MUST_USE bool token_live(const struct token *token, struct error *err);
/* token_live, and neither it nor an ancestor has run out of uses. */
MUST_USE bool token_usable(const struct token *token, struct error *err);
/*
 * token_usable, and takes one use from a limited token and its ancestors. Call it once for each
 * call that is forwarded or held, before that call's record. It allocates only if there is a limit.
 * The last use does not end the token, so that its answer can arrive.
 */
MUST_USE bool tokens_spend(struct tokens *tokens, struct token *token, struct error *err);
