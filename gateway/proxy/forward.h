/* One HTTP request to the gateway, and its answer streamed back with the gateway's token masked. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/gate.h"

/* How it ended: the gateway's status, or 0 and why there was none. */
typedef void forwarded_fn(void *ctx, int status, const char *why);

/*
 * Answers the exchange, and calls done (optional) once, perhaps at once. With a token, the answer
 * is cut off when that ends. With a verdict too, the gateway's own token is added. Both are
 * borrowed. The request is copied, but not the text that it points to.
 */
void proxy_forward(struct gate *gate, struct http_exchange *exchange,
                   const struct http_request *request, const struct token *token,
                   const struct verdict *verdict, forwarded_fn *done, void *ctx);
/* The same with the sender's own headers, and to that port of the gateway's unless it is 0. */
void proxy_forward_webhook(struct gate *gate, struct http_exchange *exchange,
                           const struct http_request *request, uint16_t port);
/* Any page of the Control UI is its one page, which is asked for with no credential. */
void proxy_forward_page(struct gate *gate, struct http_exchange *exchange,
                        const struct http_request *request);
