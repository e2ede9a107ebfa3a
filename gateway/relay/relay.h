/* The WebSocket relay: each client, its own connection to the gateway, and all between them. */
#pragma once

#include "gateway/listener.h"

extern const struct service relay_service;

/* Takes a request to upgrade. */
route_fn relay_accept;

/* Closes the token's connections. */
void relay_token_ended(struct relay *relay, const struct token *token);

/* Those that have authenticated. */
size_t relay_clients(const struct relay *relay);
