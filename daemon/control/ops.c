#include "control/dispatch.h"

extern const struct op_type agent_ops[];
extern const struct op_type approvals_ops[];
extern const struct op_type audit_ops[];
extern const struct op_type console_ops[];
extern const struct op_type daemon_ops[];
extern const struct op_type policy_ops[];
extern const struct op_type history_ops[];
extern const struct op_type host_ops[];
extern const struct op_type token_ops[];
extern const struct op_type jail_ops[];
extern const struct op_type lockdown_ops[];

const struct op_type *const op_tables[] = {
	agent_ops, approvals_ops, audit_ops, daemon_ops,  policy_ops,   history_ops,
	host_ops,  token_ops,     jail_ops,  console_ops, lockdown_ops, NULL,
};
