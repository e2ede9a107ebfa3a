/* One call on a local socket, as its handler sees it. base/rpc.h has the wire format. */
#pragma once

#include <sys/types.h>

#include "base/net/loop.h"
#include "base/rpc.h"
#include "config/config.h"

#define REASON_NOT_PERMITTED "not_permitted"

/* Lives until its handler ends it with op_done or op_fail, even if the peer has left. */
struct op {
	const struct dispatcher *dispatcher;
	void *module; /* that its table was added with */
	const char *name;
	json_t *params;    /* always an object */
	struct ucred peer; /* from SO_PEERCRED */
	const char *user;  /* the peer's login name, or its uid in decimal */
	unsigned rights;   /* the peer's set of enum right */
	bool crowded;      /* refuse what would keep the connection for long */
	void *data;        /* the handler's own */
};

/* Tables of these end with a zeroed entry. */
struct op_type {
	const char *name;
	enum right right;
	/* Ends the op now or later. */
	void (*run)(struct op *op);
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

bool op_left(const struct op *op);

/* For one that passes on text which is already formatted. Returns the bytes that now wait. */
size_t op_lines(struct op *op, struct slice lines);
void op_done_text(struct op *op, struct slice result);
/* room is called each time that none wait any more. */
void op_on_room(struct op *op, void (*room)(struct op *op));
