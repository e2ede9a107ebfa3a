/* The ops on tokens. Those that make one are in ops_token_mint.c. */
#pragma once

#include "daemon/control/ops.h"

void op_token_mint(struct op *op);
void op_token_link(struct op *op);
void op_token_derive(struct op *op);

/* A tokens_done_fn that ends the op, with op->data as its result. */
void token_op_durable(void *ctx, const struct error *err);
/* The same, for what is in force whether or not it could be stored. */
void token_op_in_force(void *ctx, const struct error *err);
