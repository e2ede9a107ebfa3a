/* The control socket and the agent socket. */
#pragma once

#include "daemon/daemon.h"

extern const struct service control_service;

/* Gives a socket at path the group and mode that the config asks for. */
MUST_USE bool socket_set_access(const struct config *config, const char *path, struct error *err);
