/*
 * The op gateway.write: whether a call that is under way accounts for a change that the jailed
 * gateway wants to make to a kept file. host/gateway/warden.c asks, with
 *
 *   kind           config, persona, code, or fixed for what only goes with its workspace
 *   path           for the record
 *   agents, name   whose workspace it is in, and its path there
 *   change         put, remove, folder (make one) or other
 *   content        of a put
 *   before, after  for the config, with each include in place
 *   widens         files, servers: what the jail would gain by that config
 */
#pragma once

#include "control/op.h"

void writes_judge(struct op *op);
/* The op gateway.writing, which fails unless a call that may write is under way. */
void writes_expected(struct op *op);
