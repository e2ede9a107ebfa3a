/* The modules below gateway/, as services of the daemon. */
#pragma once

#include "daemon/daemon.h"

extern const struct service log_service, tokens_service, plugin_service, queue_service;
