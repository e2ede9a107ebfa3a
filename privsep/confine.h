/* A process gives up all that it will not need, with Landlock and seccomp. None can be undone. */
#pragma once

#include "base/landlock.h"

/* The daemon's processes are given this argument when confinement.enabled is false. */
#define UNCONFINED_FLAG "--unconfined"

/* Beyond memory, threads and the descriptors that it has or is sent. */
enum ability {
	CAN_READ_FILES = 1 << 0,
	CAN_CHANGE_FILES = 1 << 1,
	CAN_USE_NETWORK = 1 << 2,
	/* No helper may: it runs as the daemon's user, who is an admin on the control socket. */
	CAN_USE_LOCAL_SOCKETS = 1 << 3,
	CAN_START_PROCESSES = 1 << 4,
};

/* No core dumps, no tracing by its own user, and no gain of privilege. */
MUST_USE bool confine_memory(struct error *err);

/* A path that is not there grants nothing, which is safe; its user will say that it is missing. */
bool confine_grant(const struct landlock *rules, const char *path, enum grant what);
/* What looking up a name and checking a server's certificate need. */
void confine_grant_network(const struct landlock *rules);

/*
 * Enforces and closes rules, and leaves only the system calls of a set of enum ability. Landlock
 * binds the calling thread and its later ones, so call it before any other has started.
 */
MUST_USE bool confine(struct landlock *rules, unsigned abilities, struct error *err);
MUST_USE bool confine_syscalls(unsigned abilities, struct error *err);
