/* What the files of this folder share, and nobody else may see. */
#pragma once

#define H2O_USE_LIBUV 0
#include <h2o.h>

#include "gateway/h2o/stream.h"

/* Work for the end of this turn of the loop. Queueing it twice runs it once. */
struct chore {
	void (*run)(struct chore *chore);
	bool queued;
	STAILQ_ENTRY(chore) link;
};

struct loop {
	h2o_evloop_t *events;
	struct timer **timers; /* a heap, the soonest first */
	size_t timer_count, timer_room;
	STAILQ_HEAD(, chore) chores;
	LIST_HEAD(, stream) lingering;
	/* Streams read here and keep what their handler leaves, so an idle one holds nothing. */
	char input[128 << 10];
};

void chore_queue(struct loop *loop, struct chore *chore);

/* Takes sock, and what it has read. */
struct stream *stream_adopt(struct loop *loop, h2o_socket_t *sock);
