/*
 * The gateway's jail has a warden outside, whom the keeper asks before each change to a guarded
 * mount. The channel is the launcher's descriptor WARDEN_FD, and no other process there has it.
 */
#pragma once

#include <limits.h>

#include "jail/seccomp/guarded.h"

#define WARDEN_FD 3

/* Paths are absolute, and have no link before their last name. */
struct warden_question {
	enum change change;
	int flags;
	unsigned mode;
	char path[PATH_MAX];
	char from[PATH_MAX]; /* of a rename or a link; else empty */
};

/* The answer is an int: this, 0 if the warden has made the change, or a negated errno. */
#define WARDEN_GO_ON 1
