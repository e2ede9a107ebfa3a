/* The port that clients use in place of the gateway's. */
#pragma once

#include "gateway/exchange.h"
#include "gateway/gate.h"

/* Where gatelatch's own routes are. */
#define OWN_PREFIX "/gatelatch/"

extern const struct service listener_service;

/* ws://HOST:PORT or wss://HOST:PORT, borrowed. */
const char *listener_url(const struct listener *listener);

/* Must answer the exchange, now or later. */
typedef void route_fn(struct daemon *daemon, struct http_exchange *exchange,
                      const struct http_request *request);

/* routes.c lists them, and ends with a zeroed one. */
struct own_route {
	const char *method;
	const char *path;
	route_fn *serve;
	bool any_host; /* for probes, which come under any name and learn nothing */
};

extern const struct own_route own_routes[];

/* Answers with the refusal's status and {"error":...}. */
void listener_refuse(struct http_exchange *exchange, const struct refusal *refusal);
void listener_reply_json(struct http_exchange *exchange, int status, struct slice json);
/* The same, with the wait that a 429 or 503 asks for. */
void listener_reply_retry(struct http_exchange *exchange, int status, struct slice json,
                          int64_t retry_ms);
route_fn listener_not_found;
