/* The control socket and the agent socket. */
#pragma once

#include "gateway/daemon.h"

extern const struct service control_service;
