/* One limit, enforced by a cgroup of version 1 or 2. */
#pragma once

#include "jail/policy.h"

/* Memory, processes and CPU, which come first in enum resource. */
#define CGROUP_RESOURCES (RESOURCE_CPU + 1)

struct cgroup {
	int fd; /* its folder, or -1 */
	int version;
	char *path; /* NULL for one that another launcher made */
};

/*
 * Makes the jail id's cgroup for this resource, and sets its limit. False where no cgroup is
 * writable. mounts is where the hierarchies are, and membership is /proc/self/cgroup's text.
 */
MUST_USE bool cgroup_make(struct cgroup *group, const char *mounts, const char *membership,
                          const char *id, enum resource resource, int64_t value);
/* Moves the caller in. Sets errno. */
MUST_USE bool cgroup_enter(const struct cgroup *group);
/* How often the limit has bitten. */
int64_t cgroup_hits(const struct cgroup *group, enum resource resource);
/* Removes it too, if it is ours and empty. */
void cgroup_close(struct cgroup *group);
