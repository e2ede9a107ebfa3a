/* Opening the core's parts in order, and tying each to the others. */
#pragma once

#include "daemon/daemon.h"

/* Needs the daemon's config, policy, loop and helpers. Stop and close them even if it fails. */
MUST_USE bool parts_open(struct daemon *daemon, struct error *err);
/* Four times a second. */
void parts_tick(struct daemon *daemon);
/* They take no more work, and every callback that the store or the gateway owes is made. */
void parts_stop(struct daemon *daemon);
void parts_close(struct daemon *daemon);
