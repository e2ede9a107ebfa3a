/* Running an op for a peer, whatever carries its bytes: a local socket, or the console's HTTP. */
#pragma once

#include "control/op.h"

/*
 * Copies from `call` its dispatcher, name, peer, user and rights, and a reference to its params.
 * The ops of RIGHT_AGENT are the only ones when agent is set, and absent otherwise. The op may end
 * before op_run returns.
 */
struct op *op_prepare(const struct op *call, bool agent, struct op_sink sink);
void op_run(struct op *op);
