/* The ops that need more than one module. Their module is the struct daemon. */
#pragma once

#include "daemon/daemon.h"

extern const struct op_type approvals_ops[], audit_ops[], daemon_ops[], history_ops[], host_ops[],
    lockdown_ops[], policy_ops[], token_ops[];

/* query.c: has a query's process answer the op, and ends it. */
void query_run(struct op *op);
