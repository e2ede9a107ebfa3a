/* Runs the history in the daemon: feeds it the gateway's events, and tells people of drift. */
#pragma once

#include "daemon/daemon.h"

/* Leaves daemon->history NULL if the config turns it off. */
MUST_USE bool drift_open(struct daemon *daemon, struct error *err);
void drift_tick(struct daemon *daemon);
void drift_stop(struct daemon *daemon);
void drift_close(struct daemon *daemon);
