/* Gives the approval queue what it asks about the rest of the daemon. */
#pragma once

#include "daemon/daemon.h"

/* Opens daemon->approvals. */
MUST_USE bool queue_open(struct daemon *daemon, struct error *err);
