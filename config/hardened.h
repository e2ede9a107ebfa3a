/* Setting the mark that plugin_hardened reads, and what it means to lack it. */
#pragma once

#include "base/error.h"
#include "daemon/daemon.h"

/* home is the state folder. */
MUST_USE bool hardened_mark(const char *home, bool hardened, struct error *err);
/* What becomes of agent turns for now, or NULL if the gateway is hardened. */
const char *hardened_warning(const struct daemon *daemon);
