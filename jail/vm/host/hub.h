/* The host's end of the serial port. It runs QEMU, and each command's client attaches to it. */
#pragma once

#include "jail/channel.h"
#include "jail/vm/wire.h"

/* In the jail's network namespace, which only the commands that join it share. -1 on failure. */
MUST_USE int hub_listen(void);
/* When the VM stops, it tells the job's launcher why. */
_Noreturn void hub_main(const struct job *job, int listener);

/*
 * Starts a session in the guest. fds has the other ends of its SESSION_STREAMS, and then a file
 * whose rest describes its view. Sets errno.
 */
MUST_USE bool hub_attach(const struct fds *fds);
