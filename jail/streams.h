/* The standard streams, narrowed to what the caller meant to give. Private to jail/. */
#pragma once

#include "base/error.h"

/* Whether a stream could read a terminal whose keys now belong to another job. */
bool streams_overhear(void);

/* In the launcher. A jail has its own session, so the kernel would not keep it from those keys. */
MUST_USE bool streams_leave_terminal(struct error *err);

/*
 * In the command, while it still sees the host's files. A descriptor lets its file's owner change
 * the mode, so the caller's terminal or input file is opened anew, on a read-only mount. Such a
 * file is also sent on the channel, as MESSAGE_INPUT.
 */
MUST_USE bool streams_protect(int channel, struct error *err);

/* In the launcher: moves the caller's stdin to where the jail left that copy, and closes it. */
void streams_return_input(int *copy);
