/*
 * Threads for one job at a time. A few wait for the next, since to start and end one costs a tenth
 * of a short connection. Call these on the event loop.
 */
#pragma once

#include <stddef.h>

#include "base/attr.h"

#define MAX_SPARE_THREADS 8

struct pooled_thread;

/* Start it zeroed. */
struct thread_pool {
	struct pooled_thread *spare[MAX_SPARE_THREADS];
	size_t count;
};

/* Has a thread call job. NULL if there is none to be had. */
MUST_USE struct pooled_thread *thread_pool_run(struct thread_pool *pool, void (*job)(void *ctx),
                                               void *ctx);
/* Once the job has nothing left to do but return. */
void thread_pool_release(struct thread_pool *pool, struct pooled_thread *pooled);
