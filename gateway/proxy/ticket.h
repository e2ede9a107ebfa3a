/*
 * The gateway's links to media carry a ticket in place of a token, since an <img> sends no header.
 * A client gets that ticket only sealed together with its token's id. So the link ends with the
 * token, and is of no use at the gateway's own port.
 */
#pragma once

#include "policies/decide.h"
#include "scopes/tokens.h"

/*
 * Appends a JSON answer, with the ticket that the verdict names wrapped: as a member of its own, or
 * in the query of a member that is a path.
 */
void ticket_wrap(struct buf *out, struct slice answer, const struct verdict *verdict,
                 const struct token *token);

/*
 * Appends the query as the gateway is to get it, and returns the live token whose ticket it had,
 * with a hold for the caller. On failure err has a REASON_TOKEN_*.
 */
MUST_USE struct token *ticket_unwrap(struct buf *out, struct slice query, const char *name,
                                     const struct tokens *tokens, struct error *err);

/* Appends the value of a Set-Cookie header that stands for token, beneath the UI's root. */
void cookie_give(struct buf *out, const struct token *token, const char *root);
/* The live token that a Cookie header stands for, with a hold; or NULL. */
MUST_USE struct token *cookie_take(struct slice header, const struct tokens *tokens);
