/*
 * The front: the process that reads strangers' HTTP and TLS, on h2o. It decides nothing. It passes
 * each well-formed request to the core, and the core's answer back. The console runs it too.
 */
#pragma once

#include <netinet/in.h>

#define H2O_USE_LIBUV 1
#include <h2o.h>

#include "privsep/child.h"

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

struct front {
	struct child child;
	int socket_count; /* that listen, after IPC_FD */
	bool accepting;
	size_t max_connections;
	h2o_globalconf_t config;
	h2o_context_t context;
	h2o_accept_ctx_t accept;

	TAILQ_HEAD(, connection) connections; /* the longest idle first */
	size_t connection_count;              /* of those not evicted */
	LIST_HEAD(, request) requests;
	int64_t last_id;
	TAILQ_HEAD(, stranger) strangers; /* the oldest first */
	size_t stranger_count;
};

/* One that speaks HTTP. h2o owns its socket. */
struct connection {
	struct front *front;
	h2o_socket_t *sock;
	struct request *request; /* NULL between requests */
	bool evicted;
	char peer[ADDRESS_TEXT_SIZE];
	char local[ADDRESS_TEXT_SIZE];
	TAILQ_ENTRY(connection) link;
};

/* server.c */
void server_configure(struct front *front, size_t max_body);
void server_accept(struct front *front);
/* Frees a connection that has closed, or been upgraded. */
void connection_forget(void *ctx);

/* certificate.c: the TLS context for a MSG_CERTIFICATE, or NULL. */
MUST_USE SSL_CTX *certificate_load(const struct message *message, struct error *err);

/* request.c */
void request_start(struct connection *connection, h2o_req_t *req);
/* Takes part of the core's answer to a request, which may have ended meanwhile. */
void request_answer(struct front *front, const struct message *message);
/* Whether the core is at work on it for someone who has authenticated. Takes NULL. */
bool request_matters(const struct request *request);
/* Ends one that waits, as though its client had left. Takes NULL. */
void request_cancel(struct request *request);
/* Tells the core that a client has left, or was sent away for a fault. That may be NULL. */
void request_gone(struct front *front, int64_t id, const char *fault);

/* stranger.c: takes sock, a new WebSocket. Sends it greeting, and hands it over with its reply. */
void stranger_start(struct front *front, int64_t id, h2o_socket_t *sock, struct slice greeting);

/* bridge.c: takes sock, which speaks TLS. Gives a socket that carries its plain text, or -1. */
MUST_USE int bridge_start(struct loop *loop, h2o_socket_t *sock);
