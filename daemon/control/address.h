/* Where clients find the listener, for the URLs that go with a new token. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

/* The WebSocket URL for a client on this machine. The caller frees it. */
MUST_USE char *address_of_socket(const struct config *config, const char *bound);

/*
 * Appends the Control UI's URL: the one wanted, which the listener must accept as an origin; or
 * for NULL the config's first origin, or else the listener's own. One without a path gets root.
 */
MUST_USE bool address_of_ui(const struct config *config, const char *bound, const char *wanted,
                            const char *root, struct buf *out, struct error *err);
