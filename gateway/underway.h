/* The calls that the gateway has been sent and has not answered. They account for its writes. */
#pragma once

#include <sys/queue.h>

#include "base/buf.h"
#include "base/caller.h"

/* Lives inside its owner, and owns its members. */
struct underway {
	char *method;
	char *effects; /* with spaces between them */
	struct buf params;
	int64_t commands_sent; /* to nodes, on its account */
	LIST_ENTRY(underway) link;
};

LIST_HEAD(underway_list, underway);

MUST_USE struct underway underway_of(const struct outcall *call);
void underway_begin(struct underway *call, struct underway_list *list);
/* Frees its members. It need not have begun, and may be zeroed. */
void underway_end(struct underway *call);
