/*
 * Enrolled browsers, nodes and apps. Each keeps an Ed25519 key and signs each `connect` with it. So
 * the key is the lasting credential, and each connection gets a fresh token.
 */
#pragma once

#include "base/buf.h"
#include "gateway/gate.h"
#include "scopes/tokens.h"

/* Whether connect's params, which have passed scan_check, sign in as a device. */
bool device_connects(struct slice params);

/* The token that its signature covers; or absent. */
struct slice device_signed_token(struct slice params);

/*
 * Checks the signature over nonce, the challenge of this connection, and enrols the key if it comes
 * with an unused code. Returns its grant, borrowed. A failure is recorded.
 */
MUST_USE struct token *device_identify(struct gate *gate, struct slice params, const char *nonce,
                                       const char *peer, struct error *err);
/* A new access token with a hold, whose text it appends. A failure is recorded. */
MUST_USE struct token *device_issue(struct gate *gate, struct token *grant, const char *peer,
                                    struct buf *text, struct error *err);
/* The next token, with a hold, for a connection that signed in so; NULL if there is none. */
MUST_USE struct token *device_renew(struct gate *gate, const struct token *expired,
                                    const char *peer);
/* The details.code that makes the UI forget its credential; NULL if it should try again. */
const char *device_refusal_code(struct slice params, const struct error *err);
