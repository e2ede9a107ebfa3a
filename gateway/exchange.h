/* HTTP as the core sees it: requests that a front or console process has parsed, and answers. */
#pragma once

#include "base/net/ip.h"
#include "base/net/stream.h"
#include "privsep/helper.h"

/* Of WebSockets that have yet to send their first message, and of that message. */
#define MAX_STRANGERS 1024
#define MAX_FIRST_MESSAGE ((size_t)64 << 10)

struct http_server;
struct http_exchange;

/* Valid until the exchange is answered, or its client leaves. */
struct http_request {
	struct slice method;
	struct slice path; /* canonical, without the query: any other spelling is refused */
	struct slice query;
	struct slice host;
	struct slice body;
	const char *peer;  /* ADDRESS:PORT; behind a trusted proxy, of the client */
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
	enum process process;
	int sockets[MESSAGE_FDS]; /* that listen */
	int socket_count;
	const char *certificate; /* with key, PEM files that turn TLS on */
	const char *key;
	struct ip_ranges proxies; /* trusted to name the client; borrowed */
	size_t max_body;          /* h2o reads a whole body before anyone is authenticated */
	size_t max_connections;   /* beyond it, the one that has been idle longest is closed */
	http_fn *handle;
	/* A request was answered with 400, since it could be read in two ways. */
	void (*malformed)(void *ctx, const char *peer, const char *why);
	void *ctx;
};

/* A socket that listens, and its port; or -1. */
MUST_USE int http_bind(const struct sockaddr *address, socklen_t len, uint16_t *port,
                       struct error *err);
/* Starts the process, and takes the sockets. */
MUST_USE struct http_server *http_serve(struct loop *loop, struct helpers *helpers,
                                        const struct http_options *options, struct error *err);
/* Reads the certificate and key again, for new connections. On failure the old ones stay. */
void http_reload(struct http_server *server);
/* Ends every exchange, and takes no more. */
void http_stop(struct http_server *server);
/* May turn the loop, so no callback may call it. */
void http_close(struct http_server *server);

/* A request header by its lower-case name. Absent if it is missing or repeated. */
struct slice http_get(const struct http_exchange *exchange, const char *name);
/* All of them: a line of NAME:VALUE each, with the name in lower case. */
struct slice http_headers(const struct http_exchange *exchange);
/* Whether the header is there at all, once or more. */
bool http_has(const struct http_exchange *exchange, const char *name);

/* Its client has authenticated, so it is closed to make room only when nearly all have. */
void http_vouch(struct http_exchange *exchange);

/* Call this before answering later. gone is called if the exchange ends before the answer does. */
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

/* Takes stream, and gets its first message. If stream is NULL, fault may blame the client. */
typedef void http_upgraded_fn(void *ctx, struct stream *stream, struct slice first,
                              const char *fault);

/* Answers 101, and sends greeting as a WebSocket message. Calls done once, later. */
void http_upgrade(struct http_exchange *exchange, const struct http_header *headers,
                  const char *greeting, http_upgraded_fn *done, void *ctx);
