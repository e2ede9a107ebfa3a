/* Unix users. */
#pragma once

#include <sys/types.h>

#include "base/attr.h"

/* The login name, or the uid in decimal if it has none. The caller frees it. */
MUST_USE char *user_name(uid_t uid);
/* The primary group, or (gid_t)-1 if the user has no account. */
gid_t user_group(uid_t uid);
