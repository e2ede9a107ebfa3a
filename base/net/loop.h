/* The event loop: timers, and descriptors to watch. It rests on libuv. */
#pragma once

#include <sys/queue.h>

#include "base/attr.h"

struct loop;
struct watch;

typedef void loop_fn(void *ctx);

/* Lives inside its owner, who stops it before freeing it. Zeroed, it is stopped. */
struct timer {
	struct uv_timer_s *running; /* NULL while stopped */
	loop_fn *fire;
	void *ctx;
};

struct loop *loop_new(void);
/* Stop every timer and watch first. Takes NULL. */
void loop_free(struct loop *loop);
/* Waits for events or the next timer, and handles them. */
void loop_turn(struct loop *loop);
/* How many turns have begun, for a check that is too slow to make on every message of one. */
uint64_t loop_turns(const struct loop *loop);
/* Turns the loop until the peer of each closed stream has read its end, for 250 ms at most. */
void loop_drain(struct loop *loop);
/* For a library that runs on libuv itself. */
struct uv_loop_s *loop_uv(struct loop *loop);

/* Fires once, never before this returns. Restarts a running timer. fire may be NULL. */
void timer_start(struct timer *timer, struct loop *loop, int64_t ms, loop_fn *fire, void *ctx);
void timer_stop(struct timer *timer);

/* Calls ready while fd is readable. The caller keeps fd, and closes it only after watch_stop. */
struct watch *watch_start(struct loop *loop, int fd, loop_fn *ready, void *ctx);
/* Changes what ready is called for. A descriptor that has failed counts as both. */
void watch_for(struct watch *watch, bool readable, bool writable);
/* Takes NULL. */
void watch_stop(struct watch *watch);
