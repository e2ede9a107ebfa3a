/* Where clients find the listener, for the URLs that go with a new token. */
#pragma once

#include "base/buf.h"
#include "daemon/daemon.h"

/* The WebSocket URL for a client on this machine. The caller frees it. */
MUST_USE char *address_of_socket(const struct daemon *daemon);

/*
 * Appends the Control UI's URL: the one wanted, which the listener must accept as an origin; or
 * for NULL the config's first origin, or else the listener's own.
 */
MUST_USE bool address_of_ui(const struct daemon *daemon, const char *wanted, struct buf *out,
                            struct error *err);
