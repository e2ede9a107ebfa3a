/*
 * Threads for one job at a time. A few wait for the next, since to start and end one costs a tenth
 * of a short connection. Call these on the event loop.
 */
#pragma once

#include <stddef.h>

#include "base/attr.h"

#define MAX_SPARE_RUNNERS 8

struct runner;

/* Start it zeroed. */
struct runners {
	struct runner *spare[MAX_SPARE_RUNNERS];
	size_t count;
};

/* Has a thread call job. NULL if there is none to be had. */
MUST_USE struct runner *runner_start(struct runners *runners, void (*job)(void *ctx), void *ctx);
/* Once the job has nothing left to do but return. */
void runner_release(struct runners *runners, struct runner *runner);
/* Ends the spare threads. */
void runners_stop(struct runners *runners);
