/* The system calls that change files, which the keeper makes for a jail with a guarded mount. */
#pragma once

#include <fcntl.h>
#include <string.h>

#include "base/attr.h"

#define OPEN_WRITES (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)

enum change {
	CHANGE_OPEN,
	CHANGE_MKDIR,
	CHANGE_MKNOD,
	CHANGE_SYMLINK,
	CHANGE_BIND,
	CHANGE_UNLINK,
	CHANGE_RENAME,
	CHANGE_LINK,
	CHANGE_TRUNCATE,
	CHANGE_CHMOD,
	CHANGE_CHOWN,
	CHANGE_UTIME,
	CHANGE_UTIMES,
	CHANGE_UTIMENS,
	CHANGE_SETXATTR,
	CHANGE_REMOVEXATTR,
	CHANGE_ACCESS, /* changes nothing, but would say that nothing is writable */
};

/*
 * shape has a letter for each argument:
 *
 *   d, p   a descriptor, and a path that starts there; either may stand alone
 *   D, P   the same, for the new name
 *   f      flags
 *   m      a file mode
 *   h      a struct open_how, which has both
 *   v      the first of the call's other values
 */
static const struct write_call {
	const char *name;
	const char *shape;
	enum change change;
	int flags; /* those that its name implies */
} write_calls[] = {
	{ "openat", "dpfm", CHANGE_OPEN },
	{ "openat2", "dph", CHANGE_OPEN },
	{ "open", "pfm", CHANGE_OPEN },
	{ "creat", "pm", CHANGE_OPEN, O_WRONLY | O_CREAT | O_TRUNC },
	{ "mkdirat", "dpv", CHANGE_MKDIR },
	{ "mkdir", "pv", CHANGE_MKDIR },
	{ "mknodat", "dpm", CHANGE_MKNOD },
	{ "mknod", "pm", CHANGE_MKNOD },
	{ "symlinkat", "vdp", CHANGE_SYMLINK },
	{ "symlink", "vp", CHANGE_SYMLINK },
	{ "bind", "v", CHANGE_BIND },
	{ "unlinkat", "dpf", CHANGE_UNLINK },
	{ "unlink", "p", CHANGE_UNLINK },
	{ "rmdir", "p", CHANGE_UNLINK, AT_REMOVEDIR },
	{ "renameat2", "dpDPf", CHANGE_RENAME },
	{ "renameat", "dpDP", CHANGE_RENAME },
	{ "rename", "pP", CHANGE_RENAME },
	{ "linkat", "dpDPf", CHANGE_LINK },
	{ "link", "pP", CHANGE_LINK },
	{ "truncate", "pv", CHANGE_TRUNCATE },
	{ "fchmodat2", "dpmf", CHANGE_CHMOD },
	{ "fchmodat", "dpm", CHANGE_CHMOD },
	{ "fchmod", "dm", CHANGE_CHMOD },
	{ "chmod", "pm", CHANGE_CHMOD },
	{ "fchownat", "dpv-f", CHANGE_CHOWN },
	{ "fchown", "dv", CHANGE_CHOWN },
	{ "chown", "pv", CHANGE_CHOWN },
	{ "lchown", "pv", CHANGE_CHOWN, AT_SYMLINK_NOFOLLOW },
	{ "utime", "pv", CHANGE_UTIME },
	{ "utimes", "pv", CHANGE_UTIMES },
	{ "futimesat", "dpv", CHANGE_UTIMES },
	{ "utimensat", "dpvf", CHANGE_UTIMENS },
	{ "setxattr", "pv", CHANGE_SETXATTR },
	{ "lsetxattr", "pv", CHANGE_SETXATTR, AT_SYMLINK_NOFOLLOW },
	{ "fsetxattr", "dv", CHANGE_SETXATTR },
	{ "removexattr", "pv", CHANGE_REMOVEXATTR },
	{ "lremovexattr", "pv", CHANGE_REMOVEXATTR, AT_SYMLINK_NOFOLLOW },
	{ "fremovexattr", "dv", CHANGE_REMOVEXATTR },
	{ "faccessat2", "dpvf", CHANGE_ACCESS },
	{ "faccessat", "dpv", CHANGE_ACCESS },
	{ "access", "pv", CHANGE_ACCESS },
};

static inline const struct write_call *
write_call(const char *name)
{
	for (size_t i = 0; i < COUNT(write_calls); i++)
		if (strcmp(write_calls[i].name, name) == 0)
			return &write_calls[i];
	return NULL;
}

/* The index of the argument with this letter, or -1. */
static inline int
write_call_argument(const struct write_call *call, char letter)
{
	const char *found = strchr(call->shape, letter);

	return found ? (int)(found - call->shape) : -1;
}
