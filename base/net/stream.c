#include "base/net/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/net/loop/private.h"

#define LINGER_MS (3 * SECOND_MS)
#define MAX_LINGERING 64        /* so that peers who were sent away cannot hold descriptors */
#define KEPT_OUTPUT 4096        /* a larger buffer is freed once it is sent */
#define DIRECT_WRITE (64 << 10) /* a larger piece is offered to the kernel before it is copied */
/* A helper that handed the socket over may still have it, and could clear O_NONBLOCK. */
#define SEND_FLAGS (MSG_NOSIGNAL | MSG_DONTWAIT)

struct stream {
	struct loop *loop;
	int fd; /* -1 once it is over; the stream is freed at the end of that turn */
	struct watch *watch;
	const struct stream_handler *handler;
	void *ctx;
	struct buf in, out;
	size_t sent;  /* of out */
	bool blocked; /* it waits for the connection, or for room to write */
	bool paused, unread, closing;
	struct deferred work;
	struct timer linger;
	struct lingering lingering;
};

static int
detach(struct stream *stream)
{
	if (stream->closing) {
		TAILQ_REMOVE(&stream->loop->lingering, &stream->lingering, link);
		stream->loop->lingering_count--;
	}
	timer_stop(&stream->linger);
	watch_stop(stream->watch);
	stream->handler = NULL;
	loop_defer(stream->loop, &stream->work);
	return take_fd(&stream->fd);
}

void
stream_abort(struct stream *stream)
{
	if (stream->fd >= 0)
		close(detach(stream));
}

static void
end(struct stream *stream, const char *why)
{
	const struct stream_handler *handler = stream->handler;

	stream_abort(stream);
	if (handler)
		handler->ended(stream->ctx, why);
}

/* data is the stream's own input, or else the loop's. */
static void
deliver(struct stream *stream, char *data, size_t len)
{
	size_t used = stream->closing ? len : 0;

	if (stream->handler && !stream->paused && len > 0)
		used = stream->handler->read(stream->ctx, data, len);
	if (used == len)
		buf_free(&stream->in);
	else if (data == stream->in.data)
		buf_consume(&stream->in, used);
	else
		buf_add(&stream->in, slice_at(data + used, len - used));
}

static void
read_input(struct stream *stream)
{
	size_t room = sizeof(stream->loop->input);
	/* Do not allocate a buffer of the full size for a short remainder. */
	bool direct = stream->in.len > room;
	char *into = direct ? buf_reserve(&stream->in, 4 * room) : stream->loop->input;
	ssize_t got = recv(stream->fd, into, direct ? 4 * room : room, MSG_DONTWAIT);

	if (got <= 0) {
		if (got == 0 || (errno != EAGAIN && errno != EINTR))
			end(stream, got == 0 ? NULL : strerror(errno));
	} else if (stream->in.len == 0) {
		deliver(stream, into, got);
	} else {
		if (direct)
			buf_grew(&stream->in, got);
		else
			buf_add(&stream->in, slice_at(into, got));
		deliver(stream, stream->in.data, stream->in.len);
	}
}

static void
set_blocked(struct stream *stream, bool blocked)
{
	stream->blocked = blocked;
	watch_for(stream->watch, !stream->paused, blocked);
}

static void
on_ready(void *ctx)
{
	struct stream *stream = ctx;
	int found = stream->watch->found;

	if (found & UV_WRITABLE) {
		set_blocked(stream, false);
		loop_defer(stream->loop, &stream->work);
	}
	if (found & UV_READABLE)
		read_input(stream);
}

static bool
send_output(struct stream *stream)
{
	struct slice rest = slice_skip(buf_slice(&stream->out), stream->sent);
	ssize_t sent = send(stream->fd, rest.ptr, rest.len, SEND_FLAGS);

	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		return false;
	stream->sent += sent > 0 ? sent : 0;
	if (stream->sent < stream->out.len)
		set_blocked(stream, true);
	return true;
}

static void
flush(struct stream *stream)
{
	if (stream->out.len > 0 && !send_output(stream)) {
		end(stream, strerror(errno));
		return;
	}
	if (stream->sent == stream->out.len && stream->out.cap > KEPT_OUTPUT) {
		buf_free(&stream->out);
		stream->sent = 0;
	} else if (stream->sent >= stream->out.len - stream->out.len / 8) {
		buf_consume(&stream->out, stream->sent);
		stream->sent = 0;
	}
	if (stream_backlog(stream) > 0)
		return;
	if (stream->closing)
		shutdown(stream->fd, SHUT_WR);
	else if (stream->handler && stream->handler->drained)
		stream->handler->drained(stream->ctx);
}

static void
end_turn(struct deferred *work)
{
	struct stream *stream = CONTAINER(work, struct stream, work);

	if (stream->fd < 0) {
		buf_free(&stream->in);
		buf_free(&stream->out);
		free(stream);
		return;
	}
	if (stream->unread) {
		stream->unread = false;
		deliver(stream, stream->in.data, stream->in.len);
	}
	if (stream->fd >= 0 && !stream->blocked)
		flush(stream);
}

struct stream *
stream_open(struct loop *loop, int fd, struct slice unread)
{
	struct stream *stream = NEW(struct stream);

	*stream = (struct stream){ .loop = loop, .fd = fd, .work.run = end_turn };
	stream->watch = watch_start(loop, fd, on_ready, stream);
	if (unread.len > 0)
		buf_add(&stream->in, unread);
	return stream;
}

struct stream *
stream_connect(struct loop *loop, const struct sockaddr *address, socklen_t len, enum rank rank)
{
	autoclose int fd =
	    socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || !reserve_allows(fd, rank) ||
	    (connect(fd, address, len) != 0 && errno != EINPROGRESS))
		return NULL;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return stream_dialled(loop, take_fd(&fd));
}

struct stream *
stream_dialled(struct loop *loop, int fd)
{
	struct stream *stream = stream_open(loop, fd, NO_SLICE);

	set_blocked(stream, true);
	return stream;
}

int
stream_release(struct stream *stream, struct buf *unread)
{
	if (stream->fd < 0)
		return -1;
	bool flushed = stream_backlog(stream) == 0 || (send_output(stream) && !stream->blocked);
	autoclose int fd = detach(stream);

	buf_add(unread, buf_slice(&stream->in));
	return flushed ? take_fd(&fd) : -1;
}

void
stream_pause(struct stream *stream, bool paused)
{
	stream->paused = paused;
	if (stream->fd < 0)
		return;
	watch_for(stream->watch, !paused, stream->blocked);
	if (!paused) {
		stream->unread = true;
		loop_defer(stream->loop, &stream->work);
	}
}

void
stream_handle(struct stream *stream, const struct stream_handler *handler, void *ctx)
{
	stream->handler = handler;
	stream->ctx = ctx;
	stream_pause(stream, false);
}

/* A failure shows when the rest is sent. */
static struct slice
write_direct(struct stream *stream, struct slice bytes)
{
	struct slice waiting = slice_skip(buf_slice(&stream->out), stream->sent);
	struct iovec pieces[] = { { (void *)waiting.ptr, waiting.len },
		                  { (void *)bytes.ptr, bytes.len } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = COUNT(pieces) };
	ssize_t got = sendmsg(stream->fd, &message, SEND_FLAGS);
	size_t sent = got > 0 ? got : 0;

	stream->sent += slice_head(waiting, sent).len;
	return sent > waiting.len ? slice_skip(bytes, sent - waiting.len) : bytes;
}

static bool
holds(const struct buf *buf, struct slice bytes)
{
	return (uintptr_t)bytes.ptr - (uintptr_t)buf->data < buf->len;
}

void
stream_write_from(struct stream *stream, struct slice bytes, struct buf *owner)
{
	if (stream->fd < 0)
		return;
	if (bytes.len >= DIRECT_WRITE && !stream->blocked)
		bytes = write_direct(stream, bytes);
	if (owner && bytes.len >= DIRECT_WRITE && holds(owner, bytes) &&
	    stream_backlog(stream) == 0) {
		buf_free(&stream->out);
		stream->out = *owner;
		*owner = (struct buf){ 0 };
		stream->sent = bytes.ptr - stream->out.data;
		buf_truncate(&stream->out, stream->sent + bytes.len);
	} else {
		buf_add(&stream->out, bytes);
	}
	loop_defer(stream->loop, &stream->work);
}

void
stream_write(struct stream *stream, struct slice bytes)
{
	stream_write_from(stream, bytes, NULL);
}

bool
stream_keep(struct stream *stream, struct slice last, struct buf *out)
{
	if (!holds(&stream->in, last) || last.ptr + last.len != stream->in.data + stream->in.len)
		return false;
	*out = stream->in;
	stream->in = (struct buf){ 0 };
	return true;
}

int
stream_fd(const struct stream *stream)
{
	return stream->fd;
}

size_t
stream_backlog(const struct stream *stream)
{
	return stream->out.len - stream->sent;
}

static void
stop_lingering(void *stream)
{
	stream_abort(stream);
}

/* It reads on, since closing a socket with unread input destroys what was last sent. */
void
stream_close(struct stream *stream)
{
	if (stream->fd < 0 || stream->closing)
		return;
	stream->closing = true;
	stream->lingering = (struct lingering){ .abort = stop_lingering, .ctx = stream };
	TAILQ_INSERT_TAIL(&stream->loop->lingering, &stream->lingering, link);
	stream->loop->lingering_count++;
	timer_start(&stream->linger, stream->loop, LINGER_MS, stop_lingering, stream);
	stream_handle(stream, NULL, NULL);
	if (stream->loop->lingering_count > MAX_LINGERING) {
		struct stream *oldest = TAILQ_FIRST(&stream->loop->lingering)->ctx;

		send_output(oldest);
		stream_abort(oldest);
	}
}
