#include "gateway/underway.h"

#include "base/alloc.h"

struct underway
underway_of(const struct outcall *call)
{
	struct underway copy = { xstrdup(call->method), xstrdup(call->effects ?: "") };

	buf_add(&copy.params, call->params);
	return copy;
}

void
underway_begin(struct underway *call, struct underway_list *list)
{
	LIST_INSERT_HEAD(list, call, link);
}

void
underway_end(struct underway *call)
{
	if (call->link.le_prev)
		LIST_REMOVE(call, link);
	free(call->method);
	free(call->effects);
	buf_wipe(&call->params);
}
