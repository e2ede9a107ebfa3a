/*
 * The files that a guest knows, by the numbers that FUSE calls them. Each is kept as a name in a
 * folder, since a guest may know more of them than a process may open.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/attr.h"

struct found {
	char path[PATH_MAX];
	int flags; /* for the calls that take AT_SYMLINK_NOFOLLOW */
	struct statx info;
};

/* Each sets errno. ESTALE has the guest's kernel look the path up again. */
MUST_USE bool nodes_find(uint64_t id, struct found *found);
MUST_USE bool nodes_path(uint64_t folder, const char *name, char out[PATH_MAX]);
/* Takes note of what has that name now, and adds lookups to its count. 0 on failure. */
uint64_t nodes_learn(uint64_t folder, const char *name, uint64_t lookups, struct statx *info);

void nodes_release(uint64_t id, uint64_t lookups);
void nodes_opened(uint64_t id, int fd);
void nodes_closed(uint64_t id);
