/* One call on a local socket, as its handler sees it. base/rpc.h has the wire format. */
#pragma once

#include <sys/types.h>

#include "base/rpc.h"
#include "gateway/h2o/loop.h"
#include "policies/config.h"

#define REASON_NOT_PERMITTED "not_permitted"

struct daemon;

/* Lives until its handler ends it with op_done or op_fail, even if the peer has left. */
struct op {
	struct daemon *daemon;
	const char *name;
	json_t *params;    /* always an object */
	struct ucred peer; /* from SO_PEERCRED */
	const char *user;  /* the peer's login name, or its uid in decimal */
	unsigned rights;   /* the peer's set of enum right */
	bool crowded;      /* refuse what would keep the connection for long */
	void *data;        /* the handler's own */
};

/* Tables of these end with a zeroed entry, and are listed in ops.c. */
struct op_type {
	const char *name;
	enum right right;
	/* Runs on the event loop, and ends the op now or later. */
	void (*run)(struct op *op);
	/*
	 * In place of run, for slow work: gets a thread of its own, where it may touch only what is
	 * safe across threads. Its item function blocks while the peer is slow, and fails once the
	 * peer has left. Returns a new reference to the result.
	 */
	json_t *(*run_apart)(const struct op *op, rpc_item_fn *item, void *item_ctx,
	                     struct error *err);
};

/* json_unpack on the params. A strict format refuses a misspelt limit, rather than ignore it. */
MUST_USE bool op_params(const struct op *op, struct error *err, const char *format, ...);

/* item is JSON on one line. A peer that leaves too many unread is dropped. */
void op_item(struct op *op, struct slice item);
/* Takes the reference to result; NULL is an empty object. */
void op_done(struct op *op, json_t *result);
/* A failure for REASON_NOT_PERMITTED is recorded. */
void op_fail(struct op *op, const struct error *err);

/* For an op that waits or streams: gone is called if the peer leaves first. Still end the op. */
void op_on_gone(struct op *op, void (*gone)(struct op *op));

/* Whether the peer has left. Safe on the op's own thread. */
bool op_left(const struct op *op);
