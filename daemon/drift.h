/* Runs the history in the daemon: feeds it the gateway's events, and tells people of drift. */
#pragma once

#include "daemon/daemon.h"

/* Leaves daemon->history NULL if the config turns it off. */
extern const struct service history_service;
