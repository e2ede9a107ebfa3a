/* A connection, as the HTTP server and its exchanges both see it. */
#pragma once

#include <netinet/in.h>

#include "gateway/h2o/http.h"
#include "gateway/h2o/inner.h"

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

struct http_conn {
	struct http_server *server;
	struct loop *loop;
	h2o_socket_t *sock;
	struct http_exchange *exchange; /* NULL between requests */
	bool evicted;
	char peer[ADDRESS_TEXT_SIZE];
	char local[ADDRESS_TEXT_SIZE];
	TAILQ_ENTRY(http_conn) link;
};

/* The server is done with the http_conn, and frees it: it has closed, or been upgraded. */
void conn_forget(void *ctx);

void exchange_start(struct http_conn *conn, h2o_req_t *req, const struct http_options *options);
/* Whether a handler is at work on it for someone who has authenticated. Takes NULL. */
bool exchange_matters(const struct http_exchange *exchange);
/* Ends an exchange that waits, as though its client had left. */
void exchange_cancel(struct http_exchange *exchange);
