#include "control/follow.h"

#include "approvals/review.h"
#include "base/alloc.h"

struct follower {
	struct approvals_watcher watcher;
	struct op *op;
	struct approvals *queue;
	const struct following *how;
	char *id;
};

static void
unfollow(struct op *op, json_t *result)
{
	autofree struct follower *follower = op->data;

	approvals_unwatch(follower->queue, &follower->watcher);
	free(follower->id);
	op_done(op, result);
}

static void
on_gone(struct op *op)
{
	unfollow(op, NULL);
}

static void
on_changed(struct approvals_watcher *watcher, const json_t *approval)
{
	const struct follower *follower = CONTAINER(watcher, struct follower, watcher);

	if (follower->id && strcmp(follower->id, json_get_str(approval, "id")) != 0)
		return;
	if (follower->id && !approval_is_open(approval))
		unfollow(follower->op, follower->how->result(approval));
	else if (follower->how->changed)
		follower->how->changed(follower->op, approval);
}

void
op_follow(struct op *op, struct approvals *queue, const char *id, const struct following *how)
{
	struct follower *follower = op->data = NEW(struct follower);

	*follower =
	    (struct follower){ { .changed = on_changed }, op, queue, how, id ? xstrdup(id) : NULL };
	approvals_watch(queue, &follower->watcher);
	op_on_gone(op, on_gone);
	if (op_left(op))
		on_gone(op);
}
