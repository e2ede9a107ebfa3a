/* A jail's limits: choosing what enforces each, applying them, and noticing when one is hit. */
#pragma once

#include "base/json.h"
#include "jail/limits/cgroup.h"

enum mechanism {
	BY_NOTHING,
	BY_CGROUP,
	BY_RLIMIT,
	BY_AFFINITY,
	BY_TMPFS,
	BY_TMPFS_AND_RLIMIT,
	BY_TIMER,
};

struct limit {
	int64_t value;
	enum mechanism mechanism;
};

struct limits {
	struct limit each[RESOURCE_COUNT];
	struct cgroup groups[CGROUP_RESOURCES];
	int64_t hits_before[CGROUP_RESOURCES];
	bool joined;
	bool
	    for_vm; /* the guest enforces memory and processes, and the jail here has room for it */
};

void limits_init(struct limits *limits);
/* Takes on a held jail's limits and cgroups, which limits_choose may then tighten. */
void limits_inherit(struct limits *limits, enum resource resource, struct limit limit,
                    struct cgroup group);
/* In the launcher. Fails for a limit that nothing can enforce. */
MUST_USE bool limits_choose(struct limits *limits, const struct jail_policy *policy, const char *id,
                            struct error *err);
/* In the keeper, before it changes its ids. */
MUST_USE bool limits_enter(const struct limits *limits, struct error *err);
/* In the command, once it has no_new_privs. */
MUST_USE bool limits_apply(const struct limits *limits, struct error *err);
void limits_close(struct limits *limits);

/* A VM's memory in MiB, with its kernel's, for a jail in it that may use so much. */
int64_t limits_guest_memory(int64_t jail_mb);
/* What the mechanism is set to: the limit's value, and for a VM more. */
int64_t limits_enforced(const struct limits *limits, enum resource resource);
/* How often a cgroup has enforced this limit since limits_choose. Other mechanisms do not tell. */
int64_t limits_hits(const struct limits *limits, enum resource resource);

/* A new object: {value, mechanism} under each limited resource's name. */
MUST_USE json_t *limits_describe(const struct limits *limits);
/* Whether a cgroup could limit this resource here, and of which version; else 0. */
int limits_cgroup_version(enum resource resource);
