/* Running an op for a peer, whatever carries its bytes: a local socket, or the console's HTTP. */
#pragma once

#include "control/op.h"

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
	/* The op is over, and forgotten. Without complete, the peer fell behind and must be
	 * dropped. */
	void (*ended)(void *ctx, bool complete);
	void *ctx;
};

/*
 * Copies from `call` its dispatcher, name, peer, user and rights, and a reference to its params.
 * The ops of RIGHT_AGENT are the only ones when agent is set, and absent otherwise. The op may end
 * before op_run returns.
 */
struct op *op_prepare(const struct op *call, bool agent, struct op_sink sink);
void op_run(struct op *op);
/* The sink has room again. */
void op_drained(struct op *op);
/* The peer has left. The sink is not used again, nor may op be. */
void op_abandon(struct op *op);

/* Appends the line that says that a call failed. */
void failure_format(struct buf *out, const struct error *err);
