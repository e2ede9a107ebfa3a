/*
 * Serving what the jailed gateway asks for: its agents' jails, and the plugin's calls to the
 * daemon. Each request has a thread, which may outlive the caller, so the state is the process's.
 */
#pragma once

#include "host/gateway/plan.h"

/* Copies what it needs of setting. */
void requests_start(const struct setting *setting);
/* Takes plan, by which requests are decided from now on. It stays valid until the next call. */
void requests_follow(struct plan *plan);
/* Takes fd, a new connection. */
void requests_serve(int fd);
