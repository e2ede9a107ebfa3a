/* The smallest role that covers what the log says a subject did. */
#pragma once

#include "base/json.h"

struct lesson;

MUST_USE struct lesson *lesson_new(void);
void lesson_free(struct lesson *lesson);

/* Takes the subject's records, of any kind and in any order. */
void lesson_add(struct lesson *lesson, struct slice record);

/*
 * A new object: {calls, refused, scopes: [{scope, calls}]}. A call that was denied, or that an
 * approver turned down, is counted as refused and earns no scope.
 */
MUST_USE json_t *lesson_result(const struct lesson *lesson);
