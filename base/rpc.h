/*
 * The blocking client of the daemon's two local sockets. Each message is a line of JSON:
 *
 *   -> {"op":NAME,"params":{...}}
 *   <- {"item":VALUE}                                       any number of times
 *   <- {"ok":true,"result":VALUE}  or  {"ok":false,"error":{"reason":WORD,"message":TEXT}}
 *
 * A connection carries any number of calls, one after another.
 */
#pragma once

#include "base/json.h"

#define RPC_MAX_LINE ((size_t)64 << 20)
/* The error's reason when no daemon listens, or it went away. */
#define REASON_NO_DAEMON "daemon_unavailable"

struct rpc {
	int fd;
	struct buf in;
	size_t taken;
};

#define RPC_CLOSED ((struct rpc){ .fd = -1 })

/* Gets an item's exact bytes, valid during the call. */
typedef bool rpc_item_fn(void *ctx, struct slice item, struct error *err);

MUST_USE bool rpc_open(struct rpc *rpc, const char *path, struct error *err);
void rpc_close(struct rpc *rpc);

/* Takes the reference to params, which may be NULL. */
MUST_USE bool rpc_send(struct rpc *rpc, const char *op, json_t *params, struct error *err);
/* Reads one call's items, if on_item is set, and returns a new reference to its result. */
MUST_USE json_t *rpc_receive(struct rpc *rpc, rpc_item_fn *on_item, void *ctx, struct error *err);
/* For a call that never ends, once rpc->fd is readable: gives the items that have come. */
MUST_USE bool rpc_receive_ready(struct rpc *rpc, rpc_item_fn *on_item, void *ctx,
                                struct error *err);
/* Sends and receives, for a call without items. */
MUST_USE json_t *rpc_call(struct rpc *rpc, const char *op, json_t *params, struct error *err);

/* Appends the line for an item. */
void rpc_format_item(struct buf *out, struct slice item);

/* A descriptor that listens at path, however long the path is; -1 on failure. */
MUST_USE int rpc_listen(const char *path, struct error *err);
