/* Ties the lockdown's effects to the rest of the daemon. */
#pragma once

#include "daemon/daemon.h"

/* Opens daemon->halt: after the approval queue and the webhooks, and before any listener. */
MUST_USE bool lockdown_watch_open(struct daemon *daemon, struct error *err);
void lockdown_watch_tick(struct daemon *daemon);
void lockdown_watch_close(struct daemon *daemon);

/* Tells people that user has started a lockdown. */
void lockdown_announce(struct daemon *daemon, const char *user);
