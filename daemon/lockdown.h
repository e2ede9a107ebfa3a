/* Ties the lockdown's effects to the rest of the daemon. */
#pragma once

#include "daemon/daemon.h"

/* Opens after the approval queue and the webhooks, and before any way in. */
extern const struct service halt_service;

/* Tells people that user has started a lockdown. */
void halt_announce(struct daemon *daemon, const char *user);
