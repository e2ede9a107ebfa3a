/* application/x-www-form-urlencoded, as OAuth's requests use it. */
#pragma once

#include "base/json.h"

/*
 * A new object of strings. Refuses a repeated name, a bad escape, a NUL and bad UTF-8. A name
 * without a value is left out, as RFC 6749 asks.
 */
MUST_USE json_t *form_parse(struct slice body, struct error *err);
