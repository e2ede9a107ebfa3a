/*
 * Making tokens. Each function returns the new token, borrowed, and appends the text that presents
 * it. Give that text out only once done (optional) reports that the token's record is durable; if
 * it is not, the token is revoked. After a NULL, done is not called.
 */
#pragma once

#include "scopes/tokens.h"

#define SUBJECT_MAX_LEN 64
#define SESSION_MAX_LEN 64
/* Of one subject: this many may be live, and as many again are remembered after their end. */
#define SUBJECT_MAX_TOKENS 1000
#define TOKEN_MAX_DEPTH 8
/* A derived token would have a scope that its parent lacks. */
#define REASON_WIDER "invalid_scope"

/* All borrowed. A child takes its subject, minter and device from its parent. */
struct order {
	enum token_kind kind;
	struct actor actor;
	struct token *parent;
	const char *subject;
	const char *role;
	const char *device;
	const char *session;
	const struct scopes *scopes; /* NULL: the parent's */
	int64_t life;                /* cut to the parent's */
	int64_t renew_ttl;           /* for a grant */
	int64_t uses;                /* 0: no limit */
	bool leased;
};

MUST_USE bool subject_check(const char *subject, struct error *err);

MUST_USE struct token *tokens_mint(struct tokens *tokens, const struct order *order,
                                   struct buf *text, tokens_done_fn *done, void *ctx,
                                   struct error *err);

/* The holder of a leased token is here: it now lasts until it expires, or tokens_expire. */
void token_attend(struct token *token);

/* The steps of tokens_mint, for renewal.c. */

struct change;

/* A token that is in no list yet, with a hold for the caller. */
MUST_USE struct token *mint_draft(struct tokens *tokens, const struct order *order,
                                  struct error *err);
MUST_USE bool mint_sign(struct tokens *tokens, struct token *token, struct buf *text,
                        struct error *err);
/* Makes a draft live, and commits it with change. If that fails, the token is revoked. */
void mint_commit(struct tokens *tokens, struct token *token, struct change *change,
                 tokens_done_fn *done, void *ctx);
/* Appends a fresh secret, and returns its digest. */
struct digest mint_secret(struct buf *text);
