/* Presigned links to S3-compatible storage: AWS Signature Version 4, in the query. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

#define LINK_LIFE_MS (5 * MINUTE_MS)

/* All borrowed. */
struct link {
	const char *method;
	const char *host;  /* as the Host header has it */
	struct slice path; /* escaped */
	const char *key_id;
	struct slice secret;
	const char *region;
	int64_t signed_at;
	int64_t life;
};

/* Appends the link's path and query. */
void link_sign(const struct link *link, struct buf *out);
/* The time at which a link claims to have been signed. */
MUST_USE bool link_date(struct slice target, int64_t *signed_at);

/* Refuses a key that could lead out of its prefix, or that servers would spell in several ways. */
MUST_USE bool link_check_key(struct slice key, struct error *err);
/* Appends text with all but letters, digits and -._~ escaped, as a signature needs it. */
void link_escape(struct buf *out, struct slice text);
