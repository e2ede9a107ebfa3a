/*
 * A plain stream does its own reads and writes, and asks h2o only when to: h2o would read all that
 * a fast peer sends before anyone could refuse it. A TLS stream goes through h2o's.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/h2o/inner.h"

#define LINGER_MS (3 * SECOND_MS)
#define KEPT_OUTPUT 4096        /* a larger buffer is freed once it is sent */
#define DIRECT_WRITE (64 << 10) /* a larger piece is offered to the kernel before it is copied */

struct stream {
	struct loop *loop;
	h2o_socket_t *sock; /* NULL once it is over; the chore then frees the stream */
	const struct stream_handler *handler;
	void *ctx;
	struct buf in, out;
	size_t sent;       /* of out */
	size_t encrypting; /* bytes that h2o has taken and not yet sent */
	bool paused, unread, closing;
	struct chore chore;
	struct timer linger;
	LIST_ENTRY(stream) link;
};

void
stream_abort(struct stream *stream)
{
	if (stream->sock == NULL)
		return;
	if (stream->closing)
		LIST_REMOVE(stream, link);
	timer_stop(&stream->linger);
	h2o_socket_close(TAKE(stream->sock));
	stream->handler = NULL;
	chore_queue(stream->loop, &stream->chore);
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
read_plain(struct stream *stream)
{
	size_t room = sizeof(stream->loop->input);
	int fd = h2o_socket_get_fd(stream->sock);
	/* A short remainder does not earn a buffer of the full size. */
	bool direct = stream->in.len > room;
	char *into = direct ? buf_reserve(&stream->in, 4 * room) : stream->loop->input;
	ssize_t got = recv(fd, into, direct ? 4 * room : room, 0);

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
take_input(struct stream *stream)
{
	h2o_buffer_t **input = &stream->sock->input;

	if ((*input)->size > 0)
		buf_add(&stream->in, slice_at((*input)->bytes, (*input)->size));
	h2o_buffer_consume(input, (*input)->size);
}

static void
on_readable(h2o_socket_t *sock, const char *fault)
{
	struct stream *stream = sock->data;

	if (sock->ssl == NULL) {
		read_plain(stream);
		return;
	}
	take_input(stream);
	deliver(stream, stream->in.data, stream->in.len);
	if (fault)
		end(stream, fault == h2o_socket_error_closed ? NULL : fault);
}

static void
on_writable(h2o_socket_t *sock, const char *fault)
{
	struct stream *stream = sock->data;

	if (fault) {
		end(stream, fault);
		return;
	}
	stream->encrypting = 0;
	chore_queue(stream->loop, &stream->chore);
}

static bool
send_output(struct stream *stream)
{
	struct slice rest = slice_skip(buf_slice(&stream->out), stream->sent);
	h2o_iovec_t piece = h2o_iovec_init(rest.ptr, rest.len);
	ssize_t sent = (ssize_t)rest.len;

	if (stream->sock->ssl) {
		stream->encrypting = rest.len;
		h2o_socket_write(stream->sock, &piece, 1, on_writable);
	} else {
		sent = send(h2o_socket_get_fd(stream->sock), rest.ptr, rest.len, MSG_NOSIGNAL);
	}
	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		return false;
	stream->sent += sent > 0 ? sent : 0;
	if (stream->sent < stream->out.len)
		h2o_socket_notify_write(stream->sock, on_writable);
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
		shutdown(h2o_socket_get_fd(stream->sock), SHUT_WR);
	else if (stream->handler && stream->handler->drained)
		stream->handler->drained(stream->ctx);
}

static void
attend(struct chore *chore)
{
	struct stream *stream = CONTAINER(chore, struct stream, chore);

	if (stream->sock == NULL) {
		buf_free(&stream->in);
		buf_free(&stream->out);
		free(stream);
		return;
	}
	if (stream->unread) {
		stream->unread = false;
		deliver(stream, stream->in.data, stream->in.len);
	}
	if (stream->sock && !h2o_socket_is_writing(stream->sock))
		flush(stream);
}

struct stream *
stream_adopt(struct loop *loop, h2o_socket_t *sock)
{
	struct stream *stream = NEW(struct stream);

	stream->loop = loop;
	stream->sock = sock;
	stream->chore.run = attend;
	sock->data = stream;
	h2o_socket_dont_read(sock, sock->ssl == NULL);
	take_input(stream);
	return stream;
}

struct stream *
stream_open(struct loop *loop, int fd)
{
	return stream_adopt(loop, h2o_evloop_socket_create(loop->events, fd, 0));
}

struct stream *
stream_connect(struct loop *loop, const struct sockaddr *address, socklen_t len, enum rank rank)
{
	h2o_socket_t *sock =
	    h2o_socket_connect(loop->events, (struct sockaddr *)address, len, on_writable);

	if (sock && !reserve_allows(h2o_socket_get_fd(sock), rank)) {
		h2o_socket_close(TAKE(sock));
		errno = EMFILE;
	}
	return sock ? stream_adopt(loop, sock) : NULL;
}

void
stream_pause(struct stream *stream, bool paused)
{
	stream->paused = paused;
	if (stream->sock == NULL)
		return;
	if (paused) {
		h2o_socket_read_stop(stream->sock);
		return;
	}
	h2o_socket_read_start(stream->sock, on_readable);
	stream->unread = true;
	chore_queue(stream->loop, &stream->chore);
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
	ssize_t got = sendmsg(h2o_socket_get_fd(stream->sock), &message, MSG_NOSIGNAL);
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
	if (stream->sock == NULL)
		return;
	if (bytes.len >= DIRECT_WRITE && !stream->sock->ssl && !h2o_socket_is_writing(stream->sock))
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
	chore_queue(stream->loop, &stream->chore);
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
	return h2o_socket_get_fd(stream->sock);
}

size_t
stream_backlog(const struct stream *stream)
{
	return stream->out.len - stream->sent + stream->encrypting;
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
	if (stream->sock == NULL || stream->closing)
		return;
	stream->closing = true;
	LIST_INSERT_HEAD(&stream->loop->lingering, stream, link);
	timer_start(&stream->linger, stream->loop, LINGER_MS, stop_lingering, stream);
	stream_handle(stream, NULL, NULL);
}
