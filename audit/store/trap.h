/*
 * LMDB trusts its file, so a cut or overwritten one makes it fault or fail an assertion. A trap
 * turns that into a return value, after store_trap_faults. Other faults go to whoever had them.
 */
#pragma once

#include "base/attr.h"

/* False if work was cut short. What it had allocated is lost. */
MUST_USE bool trap_run(void (*work)(void *ctx), void *ctx);
/* Cuts this thread's work short; returns if it has none. */
void trap_spring(void);
