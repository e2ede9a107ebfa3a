/* Sends the log to the operator's syslog collector: in order, and each record at least once. */
#pragma once

#include "daemon/daemon.h"

extern const struct service ship_service;
