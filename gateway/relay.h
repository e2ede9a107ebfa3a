/* The WebSocket relay: each client, its own connection to the gateway, and all between them. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/gate.h"

struct relay;

/* Borrows gate. */
struct relay *relay_open(struct gate *gate);
/* Ends the newest busy clients of each subject that holds too much memory. */
void relay_enforce_shares(struct relay *relay);
/* After the policy has changed. */
void relay_reload(struct relay *relay);
void relay_stop(struct relay *relay);
void relay_close(struct relay *relay);

/* Takes a request to upgrade. */
void relay_accept(struct relay *relay, struct http_exchange *exchange,
                  const struct http_request *request);
/* Closes the token's connections. */
void relay_token_ended(struct relay *relay, const struct token *token);
/* Those that have authenticated. */
size_t relay_clients(const struct relay *relay);
