/* One request and its response. */
#pragma once

#include "egress/proxy/conn.h"
#include "egress/proxy/http_message.h"

/* Start it zeroed, but for conn. */
struct exchange {
	struct conn *conn;
	struct buf head; /* the request's, as it came */
	const char *method;
	struct url url; /* where it goes */
	bool websocket;
	bool swaps; /* conn->key has the gateway's keys; see swap.h */
	bool keep_client;
	bool last; /* on the server's connection */

	struct http_message request;
	struct http_message response;
	bool responded; /* the final response's head has come */
	bool reused;    /* the server's connection has carried an earlier request */
};

void exchange_free(struct exchange *exchange);
/* Takes the next head from the client. False without a refusal if the client is done. */
MUST_USE bool exchange_read(struct exchange *exchange, struct slice *target);
/* Sends an admitted request, and relays the response. True if another request may follow. */
MUST_USE bool exchange_forward(struct exchange *exchange);

/* parent.c: rewrites a plain request's head for conn->parent, which takes whole URLs. */
void parent_address_request(struct exchange *exchange);
/* Refuses a response that is a company's proxy asking for a login. */
MUST_USE bool parent_accepted(struct exchange *exchange, unsigned status);

static inline bool
exchange_is_to_storage(const struct exchange *exchange)
{
	return exchange->conn->asked.rule && exchange->conn->asked.rule->storage;
}

/* storage.c: answers a worker's request for a link. True if another request may follow. */
MUST_USE bool storage_serve_link(struct exchange *exchange, struct slice target);
/* Appends the request's head, with only the headers that may go with a link. */
MUST_USE bool storage_trim_head(struct exchange *exchange, struct buf *out);
