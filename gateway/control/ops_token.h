/* The ops on tokens. Those that make one are in ops_token_mint.c. */
#pragma once

#include "gateway/control/op.h"

void op_token_mint(struct op *op);
void op_token_link(struct op *op);
void op_token_derive(struct op *op);

/* json_unpack on the params. A strict format refuses a misspelt limit, rather than ignore it. */
MUST_USE bool token_op_params(const struct op *op, struct error *err, const char *format, ...);
/* A tokens_done_fn that ends the op, with op->data as its result. */
void token_op_durable(void *ctx, const struct error *err);
