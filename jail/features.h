/* What a jail needs of this machine, and what would make it better. */
#pragma once

#include "base/attr.h"

#define JAIL_FEATURES 6

struct jail_feature {
	const char *name;
	bool present;
	bool required; /* no jail starts without it */
	char detail[256];
	const char *cure;
};

/* Tries each one as the calling user, in a child. Returns how many it filled in. */
size_t jail_features(struct jail_feature out[JAIL_FEATURES]);

/* What to change on this machine when a user namespace is refused, or has no rights. */
const char *jail_namespace_cure(void);

#define LANDLOCK_CURE                                                                         \
	"run Linux 5.15 or later with CONFIG_SECURITY_LANDLOCK, and add landlock to lsm= on " \
	"the kernel's command line"
