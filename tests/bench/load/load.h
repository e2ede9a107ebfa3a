/*
 * Both ends of the relay benchmark, cheap enough that the proxy between them sets the pace.
 * Sockets block, and any surprise ends the program.
 */
#pragma once

#include "base/buf.h"

struct peer {
	int fd;
	struct buf in;
	size_t taken;
	bool upgraded;
	uint64_t seq;    /* the upstream's last event */
	int64_t sent_at; /* the client's last call */
};

struct peer *peer_new(int fd, int poller);
void peer_free(struct peer *peer);
/* One read, which ends the life of the slices taken so far. False at the end of input. */
bool peer_fill(struct peer *peer);
/* Each takes one whole unit of input, if it is there. */
bool peer_head(struct peer *peer, struct slice *head);
bool peer_message(struct peer *peer, struct slice *message);
void peer_write(const struct peer *peer, struct slice bytes);

/* Appends a text frame. */
void frame_add(struct buf *out, struct slice payload, bool masked);

_Noreturn void run_upstream(uint16_t port);
void run_client(uint16_t port, size_t connections, const char *request_path);
