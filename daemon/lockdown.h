/* Ties the lockdown's effects to the rest of the daemon. */
#pragma once

#include "daemon/daemon.h"
#include "scopes/lockdown.h"

/* Opens daemon->halt: after the approval queue and the webhooks, and before any listener. */
MUST_USE bool lockdown_watch_open(struct daemon *daemon, struct error *err);
void lockdown_watch_tick(struct daemon *daemon);
void lockdown_watch_close(struct daemon *daemon);

/* lockdown_start, with a notice. False if one was in force already. */
bool lockdown_begin(struct daemon *daemon, const char *user, tokens_done_fn *done, void *ctx);
/* lockdown_lift, with a notice. */
void lockdown_end(struct daemon *daemon, const char *user, tokens_done_fn *done, void *ctx);
