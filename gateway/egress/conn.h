/*
 * One connection from a jail. It has a thread of its own, so that name lookups, handshakes and bulk
 * never delay the relay. The thread sleeps while the loop runs a step for it, so the two never
 * touch the connection at once.
 */
#pragma once

#include <semaphore.h>

#include "gateway/egress/outlet.h"
#include "gateway/egress/wire.h"

struct conn;

/* Runs on the loop, and wakes the thread, now or later. */
typedef void step_fn(struct conn *conn);

struct conn {
	struct plea plea; /* the attempt in hand */
	struct egress *egress;
	json_t *programs; /* as the launcher named them */
	struct buf path;  /* the attempt's */

	struct wire client;
	bool unread;      /* the server answered before the whole request had come */
	bool speaks_http; /* so that a refusal can be answered */
	bool answering;   /* part of a response has gone out */

	struct wire server;
	struct plea leg; /* the attempt that the server was dialled for */
	struct ip address;
	int64_t dialled_at;
	int64_t sent;
	int64_t received;
	struct destination front; /* the daemon's listener */

	struct runner *runner;
	LIST_ENTRY(conn) link;
	STAILQ_ENTRY(conn) queued;
	step_fn *step;
	sem_t resumed;
	bool doomed; /* only the loop uses this */
	atomic_bool cut;
	int alarm; /* an eventfd, rung with cut */
};

/* On the loop. Takes fd, a launcher's connection; ctx is a struct egress. */
void door_open(void *ctx, int fd);
void doors_close(struct egress *egress);

/* On the loop. conn_start takes fd, the jail's socket. */
void conn_start(struct outlet *outlet, int fd, json_t *programs);
void conn_cut(struct conn *conn);
void conns_deliver(void *ctx); /* of a struct egress */

/* The rest run on the connection's thread. What is false has refused conn->plea, or is over. */

void conn_serve(struct conn *conn);
MUST_USE bool conn_admit(struct conn *conn, const char *event);
/* Waits for what either wire wants. False at the deadline, with errno ETIMEDOUT, or when cut. */
MUST_USE bool conn_wait(struct conn *conn, int64_t ms);
MUST_USE bool conn_send(struct conn *conn, struct slice bytes);
MUST_USE bool conn_handshake(struct conn *conn, struct wire *wire);
/* Closes the server's connection, if there is one, and records its bytes. */
void conn_hang_up(struct conn *conn);

/* Connects to the attempt's destination, or keeps a connection that leads there. */
MUST_USE bool conn_dial(struct conn *conn, bool tls, bool *reused);
/* Moves bytes both ways until both sides have finished. A fresh one's TLS hello is checked. */
void conn_tunnel(struct conn *conn, bool fresh);
/* Refuses a server name that is not the attempt's host. */
MUST_USE bool conn_check_name(struct conn *conn, struct slice name);
