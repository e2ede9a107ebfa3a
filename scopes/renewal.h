/* Renewal: the two kinds of grant yield short access tokens. Results are as in mint.h. */
#pragma once

#include "scopes/mint.h"

/* The grant that text names, if it has the grant's secret or, for a refresh token, once had it. */
MUST_USE struct token *renewal_identify(const struct tokens *tokens, struct slice text,
                                        struct error *err);

/* Whether text, which names that token, is a refresh token already traded. If so, err says it. */
bool renewal_superseded(const struct token *token, struct slice text, struct error *err);

/* Filled by renewal_refresh, and wiped by renewal_wipe. */
struct renewal {
	struct buf access;
	struct buf refresh;
};

void renewal_wipe(struct renewal *renewal);

/*
 * Trades a refresh token for an access token, with the grant's scopes or fewer (NULL: all), and
 * the next refresh token. One that was already traded has been copied: the grant is revoked.
 */
MUST_USE struct token *renewal_refresh(struct tokens *tokens, struct slice text,
                                       const struct scopes *scopes, const char *peer,
                                       struct renewal *out, tokens_done_fn *done, void *ctx,
                                       struct error *err);

/*
 * The device grant of a browser that has proved that it holds key, borrowed. A code, if present,
 * is from an unused link, and enrols the key in place of any earlier enrolment.
 */
MUST_USE struct token *renewal_device(struct tokens *tokens, struct slice code, struct slice key,
                                      const char *peer, struct error *err);

/* Takes pairing, which the request with that id has approved for a node. */
void renewal_pair(struct tokens *tokens, struct token *grant, json_t *pairing,
                  const char *approval);
/* Stores, with a node's pairing, when its last connect was signed. */
void renewal_keep_signed_at(struct tokens *tokens, struct token *grant, int64_t signed_at);

/* A fresh access token under a device grant. It does not wait for the disk; no read does. */
MUST_USE struct token *renewal_under_device(struct tokens *tokens, struct token *grant,
                                            const struct scopes *scopes, const char *peer,
                                            struct buf *text, struct error *err);
