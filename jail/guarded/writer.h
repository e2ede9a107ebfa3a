/*
 * The keeper's second job: writing to guarded mounts for the jail.
 *
 * A mount cannot forbid a name that does not exist yet, and one over a file falls off when the host
 * replaces that file. So a guarded mount is read-only, over a writable one that only the keeper
 * holds. The seccomp filter stops each call that changes a file. The keeper makes the change if the
 * policy allows it, and otherwise lets the call go on, to fail or to reach another mount. Reading,
 * and writing to what is open, never come this way.
 */
#pragma once

#include "jail/seccomp/filter.h"
#include "jail/sources.h"

struct writer {
	const struct sources *sources; /* borrowed */
	int proc;                      /* the /proc that knows callers by the pids that we see */
	int channel;                   /* brings the listener, then takes blocked calls away */
	int listener;
	int warden; /* see warden.h; or -1 */
};

#define WRITER_NONE ((struct writer){ .proc = -1, .channel = -1, .listener = -1, .warden = -1 })

/* In the keeper, before it forks. *theirs becomes the command's end of the channel. */
MUST_USE bool writer_prepare(struct writer *writer, struct sources *sources, int *theirs,
                             struct error *err);
/* In the command. The channel then stands in for the listener, towards the launcher. */
MUST_USE bool writer_hand_over(int channel, int listener);
/* In the keeper: waits for the listener. There is none if the command has failed. */
MUST_USE bool writer_start(struct writer *writer, bool is_init);

/* Call with poll's events for the listener. It is closed when no process is left to serve. */
void writer_serve(struct writer *writer, int events);

/* In a launcher: takes a blocked call from the channel. Returns where to answer it, or -1. */
MUST_USE int writer_take_blocked(int channel, struct held_call *call);
