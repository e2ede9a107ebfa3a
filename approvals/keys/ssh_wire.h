/* SSH's encoding of keys and signatures (RFC 4251, 5656, 8332, 8709), verified by OpenSSL. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Takes a length-prefixed string off *rest. Past the end, it and all later ones are absent. */
struct slice ssh_take(struct slice *rest);
void ssh_put(struct buf *out, struct slice bytes);

MUST_USE bool ssh_key_usable(struct slice key, struct error *err);
/* A hardware key's signature must also say that a person touched it. */
MUST_USE bool ssh_verify(struct slice key, struct slice signature, struct slice data);
