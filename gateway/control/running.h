/* An op, as this folder sees it. */
#pragma once

#include <stdatomic.h>

#include "gateway/control/dispatch.h"

struct running {
	struct op op;
	const struct op_type *type; /* NULL if there is none of that name */
	struct op_sink sink;
	void (*gone)(struct op *op);
	struct worker *worker; /* for run_apart */
	struct timer drop;
	atomic_bool left;
};

void item_format(struct buf *out, struct slice item);

/* False for an op that a lockdown refuses. Takes `insist` out of such an op's params. */
MUST_USE bool lockdown_admits(struct op *op, struct error *err);

/* Starts the op's thread, or fails the op. */
void worker_start(struct running *running);
/* Passes on what the thread has written, or tells it that the peer has left. */
void worker_wake(struct worker *worker);
