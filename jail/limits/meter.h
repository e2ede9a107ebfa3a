/*
 * What stands in for a memory cgroup. An rlimit sees one process's private memory, so the launcher
 * adds up all of the jail's, shared too, and kills the largest process while that is too much.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct meter {
	int proc;     /* the jail's /proc; -1 if it is not metered */
	int segments; /* its /proc/sysvipc/shm */
};

#define METER_MIN_PAUSE_MS 20
#define METER_NONE     \
	{              \
		-1, -1 \
	}

/* In the command, once it has its root. The launcher is then handed both descriptors. */
MUST_USE bool meter_open(struct meter *meter, struct error *err);
/* True if it killed a process. *pause is the fewest ms in which the jail could pass the limit. */
bool meter_enforce(const struct meter *meter, int64_t limit_mb, int64_t *pause);
void meter_close(struct meter *meter);
