/* An HTTP POST, through libcurl. That costs 4 MB of memory, so it is loaded only when needed. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/slice.h"

struct poster;

/* On the main thread. Afterwards a poster belongs to one thread at a time. */
MUST_USE struct poster *poster_open(struct error *err);
void poster_close(struct poster *poster);

/*
 * Blocks, and gives up within a second of *stop. headers has a line each. Returns the HTTP status,
 * or 0 with err, which never quotes the URL. It follows no redirect.
 */
MUST_USE int poster_post(struct poster *poster, const char *url, struct slice headers,
                         struct slice body, const atomic_bool *stop, struct error *err);
