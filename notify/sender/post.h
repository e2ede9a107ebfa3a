/* An HTTP POST, through libcurl. */
#pragma once

#include "privsep/child.h"

/* Takes {url, environment} from the core, and adds the ports that it needs. Returns the URL. */
MUST_USE char *post_prepare(const json_t *setup, struct child_needs *needs, struct error *err);

/*
 * headers has a line each. Returns the HTTP status, or 0 with err, which never quotes the URL. It
 * follows no redirect.
 */
MUST_USE int post(const char *url, struct slice headers, struct slice body, struct error *err);
