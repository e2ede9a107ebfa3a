/* The approvers' web console: a listener of its own, on which a browser runs the CLI's ops. */
#pragma once

#include "control/op.h"
#include "daemon/daemon.h"

extern const struct service console_service;

/* The origin at which a browser should open a console that has that port. The caller frees it. */
MUST_USE char *console_origin(const struct listener_config *config, unsigned port);
