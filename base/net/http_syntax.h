/* HTTP/1.1's text, read strictly: what two servers might read differently is refused. */
#pragma once

#include "base/slice.h"

/* Each returns what is wrong, as static text, or NULL. */

/* A request line and its headers, and whatever follows them. */
const char *http_head_fault(struct slice head);
/* A path, with its query. Escapes stay in, so none may spell what has a plain spelling. */
const char *http_target_fault(struct slice target);
/* The same, and the method before it. */
const char *http_start_fault(struct slice method, struct slice target);

/* The length of the head that starts data, its empty line included; 0 if it is not all there. */
size_t http_head_len(struct slice data);
/* A response's status, or 0. */
int http_head_status(struct slice head);
/* The first header of that name, trimmed; or absent. */
struct slice http_head_get(struct slice head, const char *name);

/* Whether a value may be written in a header as it is. */
bool http_value_ok(struct slice value);
const char *http_status_text(int status);
