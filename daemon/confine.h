/* Confining the core once it has read its config: the declared files, and no program to run. */
#pragma once

#include "config/config.h"

/* Call it before any thread starts. It cannot be undone. */
MUST_USE bool confine_core(const struct config *config, struct error *err);
