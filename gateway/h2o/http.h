/* An HTTP/1.1 server, with optional TLS. */
#pragma once

#include "gateway/h2o/stream.h"

struct http_server;
struct http_exchange;

/* Valid until the exchange is answered, or its client leaves. */
struct http_request {
	struct slice method;
	struct slice path; /* canonical, without the query: any other spelling is refused */
	struct slice query;
	struct slice host;
	struct slice body;
	const char *peer;  /* ADDRESS:PORT */
	const char *local; /* the same, of the listener's end */
	bool tls;
};

struct http_header {
	const char *name; /* lower case; NULL ends a list */
	struct slice value;
};

/* Must answer the exchange, now or later. */
typedef void http_fn(void *ctx, struct http_exchange *exchange, const struct http_request *request);

struct http_options {
	const struct sockaddr *address;
	socklen_t address_len;
	const char *certificate; /* with key, PEM files that turn TLS on */
	const char *key;
	size_t max_body;        /* h2o reads a whole body before anyone is authenticated */
	size_t max_connections; /* beyond it, the one that has been idle longest is closed */
	bool for_approvers;     /* it may use descriptors that are kept from clients */
	http_fn *handle;
	/* Optional: a request was answered with 400, since it could be read in two ways. */
	void (*refused)(void *ctx, const char *peer, const char *why);
	void *ctx;
};

MUST_USE struct http_server *http_listen(struct loop *loop, const struct http_options *options,
                                         struct error *err);
/* Reads the certificate and key again, for new connections. On failure the old ones stay. */
MUST_USE bool http_reload(struct http_server *server, struct error *err);
/* Takes NULL. Turns the loop, so no callback may call it. */
void http_close(struct http_server *server);
unsigned http_port(const struct http_server *server);

/* A request header by its lower-case name. Absent if it is missing or repeated. */
struct slice http_get(const struct http_exchange *exchange, const char *name);
/* Whether the header is there at all, once or more. */
bool http_has(const struct http_exchange *exchange, const char *name);

/* Its client has authenticated, so it is closed to make room only when nearly all have. */
void http_vouch(struct http_exchange *exchange);

/* For an answer that comes later: gone is called if the exchange ends before it is complete. */
void http_wait(struct http_exchange *exchange, loop_fn *gone, void *ctx);

/* Each copies its arguments; headers may be NULL. */
void http_reply(struct http_exchange *exchange, int status, const struct http_header *headers,
                struct slice body);

/* An answer in pieces. more, which gets http_wait's ctx, is called when all so far are sent. */
void http_begin(struct http_exchange *exchange, int status, const struct http_header *headers,
                loop_fn *more);
void http_send(struct http_exchange *exchange, struct slice piece, bool last);
size_t http_backlog(const struct http_exchange *exchange);
/* Cuts such an answer short, so that the client sees a failure. */
void http_abort(struct http_exchange *exchange);

/* Answers 101 and calls done with the connection, or with NULL if the client left. */
void http_upgrade(struct http_exchange *exchange, const struct http_header *headers,
                  void (*done)(void *ctx, struct stream *stream), void *ctx);
