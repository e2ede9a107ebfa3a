/* A WebSocket that carries text messages, from either end. */
#pragma once

#include "base/net/stream.h"
#include "base/net/ws_frame.h"

struct ws;

/* Valid during the callback. */
struct ws_end {
	int code;
	struct slice reason;
	bool fault; /* the peer broke the protocol or a limit, and was told so */
};

/* Any of these may close its socket. */
struct ws_handler {
	/* A whole message, which it may change in place. Its UTF-8 is not checked. */
	void (*message)(void *ctx, char *data, size_t len);
	void (*drained)(void *ctx);
	/* The socket is gone. */
	void (*ended)(void *ctx, const struct ws_end *end);
};

/* Takes a stream that has been upgraded. limit is the size of a message. */
struct ws *ws_open(struct stream *stream, bool as_client, size_t limit,
                   const struct ws_handler *handler, void *ctx);
void ws_set_limit(struct ws *ws, size_t limit);

/* One message, from its parts. owner is as for stream_write_from, or NULL. */
void ws_send(struct ws *ws, const struct slice *parts, size_t count, struct buf *owner);
/* Within the handler: moves the buffer that holds message to *out, if no later one is in it. */
bool ws_keep(struct ws *ws, struct slice message, struct buf *out);
size_t ws_backlog(const struct ws *ws);
/* The bytes that it holds or has been told to expect, in both directions. Takes NULL. */
size_t ws_load(const struct ws *ws);
void ws_pause(struct ws *ws, bool paused);

/* Outside a handler, for one that is paused: stream_release. */
MUST_USE int ws_release(struct ws *ws, struct buf *unread);
/* No handler runs afterwards. Takes NULL. */
void ws_close(struct ws *ws, int code, struct slice reason);
