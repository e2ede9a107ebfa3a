/* An HTTP POST, through libcurl. */
#pragma once

#include "privsep/child.h"

/* Takes {url, environment} from the core, and adds the ports that it needs. Returns the URL. */
MUST_USE char *post_prepare(const json_t *setup, struct child_needs *needs, struct error *err);

/* All borrowed. */
struct post {
	const char *url;
	struct slice headers; /* a line each */
	struct slice body;
	long more_seconds; /* of patience */
	bool direct;       /* through no proxy */
	/* Strings, to be sent as a form. One of them names a file, whose content is body. */
	json_t *form;
	const char *file_field;
};

/*
 * Returns the HTTP status, or 0 with err, which never quotes the URL. It follows no redirect.
 * answer may be NULL.
 */
MUST_USE int post_send(const struct post *post, struct buf *answer, struct error *err);
