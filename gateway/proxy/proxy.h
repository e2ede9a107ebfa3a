/* The gateway's HTTP side: the Control UI's files, and the API routes that the catalog lists. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/gate.h"

/* Answers the exchange, now or later. */
void proxy_serve(struct gate *gate, struct http_exchange *exchange,
                 const struct http_request *request);
