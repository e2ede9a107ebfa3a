/* Hex, base64 and %XX. Each appends to out; the first two decode only the canonical spelling. */
#pragma once

#include "base/buf.h"

void hex_encode(struct buf *out, struct slice bytes);
MUST_USE bool hex_decode(struct buf *out, struct slice text);

/* Padded. */
void base64_encode(struct buf *out, struct slice bytes);
MUST_USE bool base64_decode(struct buf *out, struct slice text);

/* Unpadded. */
void base64url_encode(struct buf *out, struct slice bytes);
MUST_USE bool base64url_decode(struct buf *out, struct slice text);

/* Decodes each %XX, in either case. False if a % starts no such escape; that one stays as it is. */
bool percent_decode(struct buf *out, struct slice text);
