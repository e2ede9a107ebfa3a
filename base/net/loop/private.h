/* The loop's insides, for what is built on it in base/net/. */
#pragma once

#include <uv.h>

#include "base/net/loop.h"

/* Work for the end of this turn of the loop. Queueing it twice runs it once. */
struct deferred {
	void (*run)(struct deferred *work);
	bool queued;
	STAILQ_ENTRY(deferred) link;
};

/* Something that was closed and is still sending its last bytes. abort takes it off the list. */
struct lingering {
	loop_fn *abort;
	void *ctx;
	TAILQ_ENTRY(lingering) link;
};

struct loop {
	uv_loop_t uv;
	uv_prepare_t before_sleep;
	uint64_t turns;
	STAILQ_HEAD(, deferred) deferred;
	TAILQ_HEAD(, lingering) lingering; /* the oldest first */
	size_t lingering_count;
	/* Streams read here and keep what their handler leaves, so an idle one holds nothing. */
	char input[128 << 10];
};

struct watch {
	uv_poll_t uv;
	int wanted, found; /* sets of UV_READABLE and UV_WRITABLE */
	loop_fn *ready;
	void *ctx;
};

void loop_defer(struct loop *loop, struct deferred *work);
