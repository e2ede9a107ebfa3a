/* The mark that `harden` has run. It is a file in the state folder, so it needs no daemon. */
#pragma once

#include "config/config.h"

MUST_USE bool hardened_mark(const char *home, bool hardened, struct error *err);
bool is_hardened(const struct config *config);
/* What becomes of agent turns for now, or NULL if the gateway is hardened. */
const char *hardened_warning(const struct config *config);
