/*
 * Enrolled browsers. The stock Control UI keeps an Ed25519 key, signs each `connect` with it, and
 * stores whatever deviceToken it is given. So the key is the lasting credential, and each
 * connection gets a fresh short token.
 */
#pragma once

#include "base/buf.h"
#include "gateway/gate.h"
#include "scopes/tokens.h"

/* Whether connect's params, which have passed scan_check, sign in as a device. */
bool device_connects(struct slice params);

/*
 * Checks the signature over nonce, the challenge of this connection, and enrols the browser if it
 * brings a link's code. Returns a new access token with a hold, and appends its text. A failure
 * is recorded.
 */
MUST_USE struct token *device_sign_in(struct gate *gate, struct slice params, const char *nonce,
                                      const char *peer, struct buf *text, struct error *err);
/* The next token, with a hold, for a connection that signed in so; NULL if there is none. */
MUST_USE struct token *device_renew(struct gate *gate, const struct token *expired,
                                    const char *peer);
/* The details.code that makes the UI forget its credential; NULL if it should try again. */
const char *device_refusal_code(struct slice params, const struct error *err);
