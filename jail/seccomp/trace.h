/*
 * --trace: which paths a jail asks for and cannot have. It judges a call before the kernel runs it,
 * from memory that the jail can change, so it serves to tune a policy and enforces nothing.
 */
#pragma once

#include "base/json.h"
#include "jail/seccomp/filter.h"

bool trace_covers(const struct held_call *call);

/* A new object with path, problem and onHost; NULL if the call should succeed. */
MUST_USE json_t *trace_judge(const struct held_call *call);
