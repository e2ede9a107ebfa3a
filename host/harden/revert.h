/* Taking one old change out of a JSON value that has moved on since. */
#pragma once

#include "base/json.h"

/*
 * A new reference to now without what turned before into after. What has changed again since stays
 * as it is. Any of the four may be NULL, for a member that is absent.
 */
MUST_USE json_t *json_revert(json_t *now, json_t *before, json_t *after);
