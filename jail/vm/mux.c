#include "jail/vm/mux.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/alloc.h"

/* Half of it is more than a packet, or part of one could wait for credit that never comes. */
#define WINDOW (4 * VM_MAX_IO)
#define PORT_PAGE 4096

void
mux_send(struct mux *mux, enum frame_kind kind, uint32_t number, struct slice payload)
{
	frame_append(&mux->out, kind, number, payload);
}

void
mux_add(struct mux *mux, uint32_t number, int fd, bool is_fuse)
{
	if (fd < 0) {
		mux_send(mux, FRAME_RESET, number, NO_SLICE);
		return;
	}
	fcntl(fd, F_SETFL, O_NONBLOCK);
	mux->streams = xreallocarray(mux->streams, mux->count + 1, sizeof(*mux->streams));
	mux->streams[mux->count++] = (struct mux_stream){ number, fd, is_fuse, .credit = WINDOW };
}

struct mux_stream *
mux_find(const struct mux *mux, uint32_t number)
{
	for (size_t i = 0; i < mux->count; i++)
		if (mux->streams[i].number == number)
			return &mux->streams[i];
	return NULL;
}

static void
read_stream(struct mux *mux, struct mux_stream *stream)
{
	static char bytes[VM_MAX_PACKET];
	ssize_t len = read(stream->fd, bytes, sizeof(bytes));

	if (len > 0) {
		stream->credit -= len;
		mux_send(mux, FRAME_DATA, stream->number, slice_at(bytes, (size_t)len));
	} else if (len == 0) {
		stream->drained = true;
		mux_send(mux, FRAME_END, stream->number, NO_SLICE);
	} else if (errno != EAGAIN) {
		stream->drained = stream->broken = true;
	}
}

/* How much of its data can be written now. A FUSE reply starts with its length. */
static size_t
writable(const struct mux_stream *stream)
{
	uint32_t len;

	if (!stream->is_fuse)
		return stream->out.len;
	if (stream->out.len < sizeof(len))
		return 0;
	memcpy(&len, stream->out.data, sizeof(len));
	return len <= stream->out.len ? len : 0;
}

static void
write_stream(struct mux *mux, struct mux_stream *stream)
{
	for (size_t len; (len = writable(stream)) > 0;) {
		ssize_t written = write(stream->fd, stream->out.data, len);

		if (written < 0 && errno == EAGAIN)
			break;
		/* FUSE refuses the reply to a request that was given up. */
		stream->broken |= written < 0 && !stream->is_fuse;
		len = written < 0 ? len : (size_t)written;
		buf_consume(&stream->out, len);
		stream->owed += (uint32_t)len;
	}
	if (stream->owed < WINDOW / 2)
		return;
	mux_send(mux, FRAME_CREDIT, stream->number, slice_at(&stream->owed, sizeof(stream->owed)));
	stream->owed = 0;
}

/* Passes on the end of either direction. Returns whether nothing is left of the stream. */
static bool
wind_up(struct mux *mux, const struct mux_stream *stream)
{
	if (writable(stream) > 0)
		return false;
	/* A download that was cut must not look whole. */
	if (stream->reset) {
		setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		           sizeof(struct linger));
		return true;
	}
	if ((stream->drained && stream->broken) || (stream->ended && stream->is_fuse)) {
		mux_send(mux, FRAME_RESET, stream->number, NO_SLICE);
		return true;
	}
	if (stream->ended)
		shutdown(stream->fd, SHUT_WR);
	return stream->ended && stream->drained;
}

static bool
take_frame(struct mux *mux, struct frame frame, struct slice payload)
{
	struct mux_stream *stream = mux_find(mux, frame.number);
	uint32_t credit;

	if (frame.kind > FRAME_RESET) {
		mux->on_frame(mux, frame, payload);
		return true;
	}
	if (!stream)
		return true;
	if (frame.kind == FRAME_DATA)
		buf_add(&stream->out, payload);
	if (frame.kind == FRAME_CREDIT && frame_payload(payload, &credit, sizeof(credit)))
		stream->credit += credit;
	stream->ended |= frame.kind == FRAME_END;
	stream->reset |= frame.kind == FRAME_RESET;
	return stream->out.len <= WINDOW + VM_MAX_PACKET && stream->credit <= (int64_t)WINDOW;
}

/* The guest's driver gives a page at a time. False at the port's end, once all is read. */
static bool
fill(struct mux *mux)
{
	size_t before = mux->in.len;
	ssize_t len;

	do {
		len = read(mux->port, buf_reserve(&mux->in, VM_MAX_PACKET), VM_MAX_PACKET);
		buf_grew(&mux->in, len > 0 ? (size_t)len : 0);
	} while (len == PORT_PAGE && mux->in.len < WINDOW);
	return mux->in.len > before || (len < 0 && errno == EAGAIN);
}

static bool
read_port(struct mux *mux)
{
	struct frame frame;

	if (!fill(mux))
		return false;

	struct slice rest = buf_slice(&mux->in);

	while (frame_payload(slice_head(rest, sizeof(frame)), &frame, sizeof(frame))) {
		struct slice payload = slice_head(slice_skip(rest, sizeof(frame)), frame.len);

		if (frame.len > VM_MAX_PACKET)
			return false;
		if (payload.len < frame.len)
			break;
		if (!take_frame(mux, frame, payload))
			return false;
		rest = slice_skip(rest, sizeof(frame) + frame.len);
	}
	if (rest.len < mux->in.len)
		buf_consume(&mux->in, mux->in.len - rest.len);
	return true;
}

static void
write_all(struct mux *mux)
{
	ssize_t len;

	for (size_t i = mux->count; i-- > 0;) {
		struct mux_stream *stream = &mux->streams[i];

		write_stream(mux, stream);
		if (!wind_up(mux, stream))
			continue;
		close(stream->fd);
		buf_free(&stream->out);
		*stream = mux->streams[--mux->count];
	}
	while (mux->out.len > 0 && (len = write(mux->port, mux->out.data, mux->out.len)) > 0)
		buf_consume(&mux->out, (size_t)len);
}

static struct pollfd
interest_of(const struct mux_stream *stream)
{
	bool reads = stream->credit > 0 && !stream->drained && !stream->reset;
	short events = (short)((reads ? POLLIN : 0) | (writable(stream) > 0 ? POLLOUT : 0));

	return (struct pollfd){ events ? stream->fd : -1, events };
}

bool
mux_turn(struct mux *mux, struct pollfd *others, size_t count)
{
	write_all(mux);

	size_t port = count + mux->count;
	autofree struct pollfd *fds = xcalloc(port + 1, sizeof(*fds));

	for (size_t i = 0; i < port; i++)
		fds[i] = i < count ? others[i] : interest_of(&mux->streams[i - count]);
	fds[port] = (struct pollfd){ mux->port, mux->out.len > 0 ? POLLIN | POLLOUT : POLLIN };
	if (TEMP_FAILURE_RETRY(poll(fds, port + 1, -1)) < 0)
		return false;
	for (size_t i = 0; i < port; i++)
		if (i < count)
			others[i] = fds[i];
		else if ((fds[i].events & POLLIN) && (fds[i].revents & ~POLLOUT))
			read_stream(mux, &mux->streams[i - count]);
	return !(fds[port].revents & ~POLLOUT) || read_port(mux);
}
