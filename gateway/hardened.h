/* Setting the mark that plugin_hardened reads. */
#pragma once

#include "base/error.h"

/* home is the state folder. */
MUST_USE bool hardened_mark(const char *home, bool hardened, struct error *err);
