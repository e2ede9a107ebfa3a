/* Who a jail's processes are on the host: the caller, or an unprivileged id in place of root. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct identity {
	bool privileged; /* the launcher is root */
	uid_t uid;
	gid_t gid;
	bool keeps_groups; /* root's launcher has chosen them for the jail */
};

/* A VM's files have the owners that they have in the host's jail. */
#define IDENTITY_IN_GUEST ((struct identity){ true, JAIL_ID, JAIL_ID })

struct identity identity_choose(void);

/* From outside: maps JAIL_ID in the new user namespace of pid. */
MUST_USE bool identity_map(const struct identity *identity, pid_t pid, struct error *err);
/* From inside, once mapped. Capabilities in the namespace stay. */
MUST_USE bool identity_assume(const struct identity *identity, struct error *err);

/* A user namespace for an idmapped mount that shows this owner's files as the jail's; or -1. */
MUST_USE int identity_idmap(const struct identity *identity, uid_t owner, gid_t group,
                            struct error *err);
