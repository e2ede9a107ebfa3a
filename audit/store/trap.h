/*
 * LMDB trusts its file, so a cut or overwritten one makes it fault or fail an assertion. A trap
 * turns that into a return value. Faults outside a trap go to whoever handled them before.
 */
#pragma once

#include "base/attr.h"

void trap_install(void);
/* False if work was cut short. What it had allocated is lost. */
MUST_USE bool trap_run(void (*work)(void *ctx), void *ctx);
/* Cuts this thread's work short; returns if it has none. */
void trap_spring(void);
