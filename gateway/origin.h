/* Keeps other sites' pages away from a listener, be it by their own origin or by DNS rebinding. */
#pragma once

#include "config/config.h"
#include "gateway/exchange.h"

/* Whether Host, and Origin if there is one, are the listener's own or are listed for it. */
MUST_USE bool origin_check(const struct listener_config *config,
                           const struct http_exchange *exchange, const struct http_request *request,
                           struct error *err);
