/* Hex and base64. Decoders take only the one canonical spelling, and append to out. */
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
