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
	const struct op_type *type; /* NULL if there is none of that name */
	void *module;               /* that its table was added with */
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

#define MAX_OP_TABLES 16

/* Borrows what it points to. */
struct dispatcher {
	struct loop *loop;
	struct store *store;
	const struct tokens *tokens;
	struct op_table {
		const struct op_type *types;
		void *module;
	} tables[MAX_OP_TABLES]; /* ends with a zeroed one */
};

/* Where an op's lines go, in the format of base/rpc.h. Neither may abandon the op. */
struct op_sink {
	/* Whole lines. Returns how many bytes now wait for the peer. */
	size_t (*write)(void *ctx, struct slice lines);
	/* The op is over. Without complete, the peer fell behind and must be dropped. */
	void (*ended)(void *ctx, bool complete);
	void *ctx;
};

/* json_unpack on the params. A strict format refuses a misspelt limit, rather than ignore it. */
MUST_USE bool op_params(const struct op *op, struct error *err, const char *format, ...);

/* item is JSON on one line. A peer that leaves too many unread is dropped. */
void op_item(struct op *op, struct slice item);
/* Takes the reference to result; NULL is an empty object. */
void op_done(struct op *op, json_t *result);
/* A failure for REASON_NOT_PERMITTED is recorded. */
void op_fail(struct op *op, const struct error *err);
/* A callback for work that has no result: op_fail if there is an err, else op_done. */
void op_end(void *op, const struct error *err);

/* For an op that waits or streams: gone is called if the peer leaves first. Still end the op. */
void op_on_gone(struct op *op, void (*gone)(struct op *op));

bool op_left(const struct op *op);

/* For one that passes on text which is already formatted. Returns the bytes that now wait. */
size_t op_lines(struct op *op, struct slice lines);
void op_done_text(struct op *op, struct slice result);
/* room is called each time that none wait any more. */
void op_on_room(struct op *op, void (*room)(struct op *op));

/* For what carries an op. */

/* A copy of call, with its own name and user, and a reference to its params. */
struct op *op_new(const struct op *call, struct op_sink sink);
/* The sink has room again. */
void op_drained(struct op *op);
/* The peer has left. The sink is not used again, nor may op be. */
void op_abandon(struct op *op);

/* Appends the line that says that a call failed. */
void failure_format(struct buf *out, const struct error *err);
