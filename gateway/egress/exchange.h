/* One request and its response. */
#pragma once

#include "gateway/egress/conn.h"
#include "gateway/egress/transit.h"

/* Start it zeroed, but for conn. */
struct exchange {
	struct conn *conn;
	struct buf head; /* the request's, as it came */
	const char *method;
	struct url url; /* where it goes */
	struct buf key; /* the credential that is added */
	bool websocket;
	bool keep_client;
	bool last; /* on the server's connection */

	struct transit request;
	struct transit response;
	bool responded; /* the final response's head has come */
	bool reused;    /* the server's connection has carried an earlier request */
};

void exchange_free(struct exchange *exchange);
/* Takes the next head from the client. False without a refusal if the client is done. */
MUST_USE bool exchange_read(struct exchange *exchange, struct slice *target);
/* conn_admit, for a request that has been decided. */
MUST_USE bool exchange_admit(struct exchange *exchange);
/* Sends an admitted request, and relays the response. True if another request may follow. */
MUST_USE bool exchange_forward(struct exchange *exchange);
