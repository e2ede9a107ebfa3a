/* The gateway's own token or password, in memory. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Start it zeroed, and end it with secret_wipe. */
struct secret {
	struct buf value; /* printable UTF-8, never empty */
	bool password;    /* goes in auth.password, not auth.token */
};

/* Replaces out with a trimmed copy of text, if that could be a secret. */
MUST_USE bool secret_set(struct secret *out, struct slice text, bool password, struct error *err);
void secret_wipe(struct secret *secret);
