/* The event loop. With stream.h and http.h, this is all that gatelatch sees of h2o. */
#pragma once

#include <sys/queue.h>

#include "base/attr.h"

struct loop;
struct watch;

typedef void loop_fn(void *ctx);

/* Lives inside its owner, who stops it before freeing it. Zeroed, it is stopped. */
struct timer {
	struct loop *loop; /* NULL while stopped */
	size_t slot;
	int64_t due;
	loop_fn *fire;
	void *ctx;
};

struct loop *loop_new(void);
void loop_free(struct loop *loop);
/* Waits for events or the next timer, and handles them. */
void loop_turn(struct loop *loop);

/* Fires once, never before this returns. Restarts a running timer. */
void timer_start(struct timer *timer, struct loop *loop, int64_t ms, loop_fn *fire, void *ctx);
void timer_stop(struct timer *timer);

/* Calls ready while fd is readable. The caller keeps fd. */
struct watch *watch_start(struct loop *loop, int fd, loop_fn *ready, void *ctx);
void watch_stop(struct watch *watch);
