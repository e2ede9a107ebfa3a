/* Where the gateway's own token or password is kept, and reading it from there. */
#pragma once

#include "config/secret.h"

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

/*
 * Reads the secret as it is now, from a few small local files at most; so call it again when the
 * gateway refuses the last one. A failure leaves out as it was, and never quotes the secret.
 */
MUST_USE bool secret_read(const struct secret_source *source, struct secret *out,
                          struct error *err);
