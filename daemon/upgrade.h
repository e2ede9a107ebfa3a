/* Noticing that the gateway has become another release of OpenClaw. */
#pragma once

#include "daemon/daemon.h"

void upgrade_watch_open(struct daemon *daemon);
void upgrade_watch_close(struct daemon *daemon);

/* A new array of the methods that the gateway offers and the catalog lacks. */
MUST_USE json_t *upgrade_unknown_methods(const struct daemon *daemon);
