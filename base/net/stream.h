/* A buffered byte stream on the event loop. */
#pragma once

#include <sys/socket.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/net/loop.h"
#include "base/net/reserve.h"

struct stream;

/* No handler runs inside a stream_* call, and any may close its stream. */
struct stream_handler {
	/* Gets all unconsumed input, which it may change in place. Returns how much it used. */
	size_t (*read)(void *ctx, char *data, size_t len);
	/* Optional: all that was written has reached the kernel. */
	void (*drained)(void *ctx);
	/* The peer left, and why is NULL; or why says what failed. The stream is gone. */
	void (*ended)(void *ctx, const char *why);
};

/* Takes fd, which is a socket. unread, which it copies, is what was already taken from it. */
struct stream *stream_open(struct loop *loop, int fd, struct slice unread);
/*
 * Output waits for the connection, and drained is first called once that is made. A failure comes
 * through ended. NULL without a socket that rank may have.
 */
struct stream *stream_connect(struct loop *loop, const struct sockaddr *address, socklen_t len,
                              enum rank rank);
/* The same for a socket that is connected or connecting, which it takes. */
struct stream *stream_dialled(struct loop *loop, int fd);
/* Starts reading, or hands the stream and its unconsumed input to a new owner. */
void stream_handle(struct stream *stream, const struct stream_handler *handler, void *ctx);

/* Borrowed, to ask about its addresses. */
int stream_fd(const struct stream *stream);

/* Copies bytes. They go out at the end of this turn of the loop. */
void stream_write(struct stream *stream, struct slice bytes);
/* The same, but if bytes lie in *owner it may take that over and leave it empty, to save a copy. */
void stream_write_from(struct stream *stream, struct slice bytes, struct buf *owner);
/* Within read: moves the input's buffer to *out, if it has one of its own that ends with last. */
bool stream_keep(struct stream *stream, struct slice last, struct buf *out);
/* Bytes written that have not reached the kernel: what a writer applies backpressure by. */
size_t stream_backlog(const struct stream *stream);
/* Unpausing, even a stream that is not paused, offers its unconsumed input again. */
void stream_pause(struct stream *stream, bool paused);

/*
 * Outside a handler: ends the stream, and gives back its socket and its unconsumed input. -1 if
 * the peer has not taken all that was written.
 */
MUST_USE int stream_release(struct stream *stream, struct buf *unread);

/* After either, no handler runs. stream_close first sends what is written, for a short while. */
void stream_close(struct stream *stream);
void stream_abort(struct stream *stream);
