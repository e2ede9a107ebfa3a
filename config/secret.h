/* The gateway's own token or password: where it is kept, and reading it from there. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum secret_origin {
	SECRET_OPENCLAW,    /* where is OpenClaw's config, which also says if it is a password */
	SECRET_FILE,        /* where is a file that holds it alone */
	SECRET_ENVIRONMENT, /* where is a variable's name */
};

struct secret_source {
	enum secret_origin origin;
	char *where;
	bool password;
};

/* Start it zeroed, and end it with secret_wipe. */
struct secret {
	struct buf value; /* printable UTF-8, never empty */
	bool password;    /* goes in auth.password, not auth.token */
};

/*
 * Reads the secret as it is now, from a few small local files at most; so call it again when the
 * gateway refuses the last one. A failure leaves out as it was, and never quotes the secret.
 */
MUST_USE bool secret_read(const struct secret_source *source, struct secret *out,
                          struct error *err);
/* Replaces out with a trimmed copy of text, if that could be a secret. */
MUST_USE bool secret_set(struct secret *out, struct slice text, bool password, struct error *err);
void secret_wipe(struct secret *secret);
