/* Messages and descriptors between two of the daemon's processes, over a socket pair. */
#pragma once

#include "base/net/loop.h"
#include "privsep/messages.h"

struct ipc;

/* No handler runs inside an ipc_* call, and either may close its channel. */
struct ipc_handler {
	/* False for a message that makes no sense, which ends the channel as a fault. */
	bool (*message)(void *ctx, struct message *message);
	/* The peer has left, or broke the protocol. The handler must close the channel. */
	void (*ended)(void *ctx, bool fault);
};

/* Takes fd. What peer sends is checked against the table of messages. */
struct ipc *ipc_open(struct loop *loop, int fd, enum process peer,
                     const struct ipc_handler *handler, void *ctx);
/* Takes NULL. */
void ipc_close(struct ipc *channel);

/* Never blocks: what the peer cannot take yet waits in memory. */
void ipc_send(struct ipc *channel, struct message message);
/* Blocks until nothing waits. The core never does so for a helper. */
void ipc_flush(struct ipc *channel);
/* Blocks until the peer has sent something, and handles that. For the daemon's start. */
void ipc_wait(struct ipc *channel);
size_t ipc_backlog(const struct ipc *channel);
/* Stops or resumes reading. Messages that were already read are still delivered. */
void ipc_pause(struct ipc *channel, bool paused);
