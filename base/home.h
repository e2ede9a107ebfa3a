/* Where gatelatch's state, sockets and installed files are. The caller frees each path. */
#pragma once

#include "base/error.h"

/* In the state folder: the only copy of the keys that `harden` has moved. */
#define CREDENTIALS_FOLDER "credentials"

#define CONFIG_FILE "gatelatch.yaml"
#define CONTROL_SOCKET "control.sock"
#define AGENT_SOCKET "agent.sock"
#define EGRESS_SOCKET "egress.sock"
#define GATEWAY_SOCKET "gateway.sock"
#define SYSTEM_SOCKETS "/run/gatelatch"

/* The absolute state folder: flag if not NULL, else $GATELATCH_HOME, else XDG's. */
MUST_USE char *home_find(const char *flag, struct error *err);

/*
 * The socket of that name in the state folder. A user who named no folder and has no state of
 * their own gets the system daemon's. Never NULL.
 */
MUST_USE char *home_socket(const char *flag, const char *name);

/* A path under this program's prefix, such as "bin/gatelatch-jail" or "share/gatelatch/plugin". */
MUST_USE char *home_installed(const char *relative, struct error *err);
