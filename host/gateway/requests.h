/*
 * Serving what the jailed gateway asks for: its agents' jails, and the plugin's calls to the
 * daemon. Each request has a thread, which may outlive the caller, so the state is the process's.
 */
#pragma once

#include "host/gateway/plan.h"

/* Copies what it needs of setting. */
void requests_start(const struct setting *setting);
/* Takes fd, a new connection. */
void requests_serve(int fd);
