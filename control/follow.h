/* An op that stays open to follow held requests. */
#pragma once

#include "approvals/approvals.h"
#include "control/op.h"

struct following {
	/* Optional: gets each step that does not end the op. */
	void (*changed)(struct op *op, const json_t *approval);
	/* A new result for the op, from the request that has ended. */
	json_t *(*result)(const json_t *approval);
};

/* Follows one open request until it ends, or with a NULL id all for ever. It takes op->data. */
void op_follow(struct op *op, struct approvals *queue, const char *id, const struct following *how);
