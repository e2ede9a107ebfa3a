/*
 * The egress proxy: the process that reads the bytes of jails and of remote servers. It can open no
 * connection. The core admits each request, dials for it, and gives it a credential if one is due.
 *
 * Each connection has a thread of its own, since name lookups block. The thread sleeps while the
 * loop speaks to the core for it, so the two never touch the connection at once.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/mask.h"
#include "egress/proxy/thread_pool.h"
#include "egress/proxy/tls.h"
#include "egress/proxy/wire.h"
#include "egress/request.h"
#include "privsep/child.h"

/* Threads may read what is set at the start, from `tls` on. */
struct proxy {
	struct child child;
	LIST_HEAD(, proxied_jail) jails;
	LIST_HEAD(, conn) conns;
	struct thread_pool threads;

	struct tls tls;
	int64_t connect_ms;
	int64_t idle_ms;
	int mail_signal; /* an eventfd */
	pthread_mutex_t mail_lock;
	STAILQ_HEAD(, conn) mail; /* those that have a message for the core */
};

/* The core ends it only after all of its connections. */
struct proxied_jail {
	LIST_ENTRY(proxied_jail) link;
	int64_t id;
	struct egress_allowance allowance;
	struct ca *ca; /* NULL if no rule inspects */
	bool has_role;
	struct url listener; /* gatelatch's own, for a jail with a role */
};

struct conn {
	struct proxy *proxy;
	const struct proxied_jail *jail;
	int64_t id;
	json_t *programs;     /* as the launcher named them */
	json_t *providers;    /* each credential's URL, for a jail with a role */
	char name[HOST_SIZE]; /* that the address which the jail dialled stands for; or empty */

	struct egress_request asked; /* the attempt in hand */
	struct buf path;             /* the attempt's */
	bool admitted;
	bool recorded; /* the core knows of its refusal */

	struct wire client;
	bool unread;      /* the server answered before the whole request had come */
	bool speaks_http; /* so that a refusal can be answered */
	bool answering;   /* part of a response has gone out */

	struct wire server;
	json_t *parent; /* the name and login of the company's proxy that it leads to; or NULL */
	/* What the server was dialled for. */
	bool dialled;
	struct destination dialled_to;
	const struct egress_rule *dialled_rule;
	int64_t sent;
	int64_t received;

	struct pooled_thread *thread;
	LIST_ENTRY(conn) link;
	STAILQ_ENTRY(conn) queued;
	struct message question;
	/* The core's last answer: its fields, its payload, and its descriptor or -1. */
	json_t *answer;
	struct buf key;
	int answer_fd;
	sem_t answered;
	atomic_bool cut;
	int cut_signal; /* an eventfd, signalled when `cut` is set */
};

/* On the loop. Each takes a message of the core's. */
void conn_start(struct proxy *proxy, const struct proxied_jail *jail, struct message *message);
void conn_take_answer(struct conn *conn, struct message *message);
void conn_cut(struct conn *conn);
void conns_send_mail(void *ctx); /* of a struct proxy */

/* On the connection's thread. On false, the request was refused or the connection has closed. */

void conn_serve(struct conn *conn);
/* Takes fields. Blocks until conn->answer is the core's answer. */
void conn_ask(struct conn *conn, enum message_type type, json_t *fields);
/* plain says that the request has no body, and is no upgrade. link is its target, at a store. */
MUST_USE bool conn_admit(struct conn *conn, bool tls, bool plain, struct slice link);
/* Waits for what either wire wants. False at the deadline, with errno ETIMEDOUT, or when cut. */
MUST_USE bool conn_wait(struct conn *conn, int64_t ms);
MUST_USE bool conn_send(struct conn *conn, struct slice bytes);
MUST_USE bool conn_handshake(struct conn *conn, struct wire *wire);
/* Closes the server's connection, if there is one, and reports its bytes. */
void conn_hang_up(struct conn *conn);

/* Connects to the attempt's destination, or keeps a connection that leads there. */
MUST_USE bool conn_dial(struct conn *conn, bool tls, bool *reused);
/* Has conn->parent connect to the attempt's destination. */
MUST_USE bool parent_tunnel(struct conn *conn);
/*
 * Moves bytes both ways until both sides have finished. A fresh one's TLS hello is checked. With
 * secrets, it is a WebSocket, and they are starred out of the server's frames. swaps is for swap.h,
 * or absent.
 */
void conn_tunnel(struct conn *conn, bool fresh, const struct masker *secrets, struct slice swaps);
/* Refuses a server name that is not the attempt's host. */
MUST_USE bool conn_check_name(struct conn *conn, struct slice name);
