/* Making one call's change to a guarded mount, as the kernel would have on a writable one. */
#pragma once

#include <linux/openat2.h>

#include "jail/seccomp/filter.h"
#include "jail/seccomp/guarded.h"
#include "jail/sources.h"

/* The call is left to the kernel, for which the mount is read-only. */
#define CHANGE_NOT_OURS (-2)

/* All of it is borrowed. */
struct change_request {
	const struct sources *sources;
	const struct write_call *kind;
	const struct held_call *call;
	int listener;
	int warden;          /* see warden.h; or -1 */
	struct open_how how; /* of openat2 */
};

/* Fills in how, if the call has one. */
MUST_USE bool change_read_how(struct change_request *request);
/* The argument with this letter, or else fallback. */
uint64_t change_argument(const struct change_request *request, char letter, uint64_t fallback);
int change_flags(const struct change_request *request);

/* As the call would return: -1 with errno, 0, or for an open a descriptor. Or CHANGE_NOT_OURS. */
MUST_USE int change_make(const struct change_request *request);
