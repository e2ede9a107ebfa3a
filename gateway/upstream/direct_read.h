/* One read of the gateway by a command that has no daemon. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* Blocks, and returns a new {hello, payload}. */
MUST_USE json_t *upstream_direct_read(struct config *config, const char *method, struct error *err);
