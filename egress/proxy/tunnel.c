/* Bytes both ways, unread. For backpressure, a side is read once its last bytes have gone. */
#include <fcntl.h>
#include <poll.h>

#include "base/net/reserve.h"
#include "base/net/ws_frame.h"
#include "egress/proxy/conn.h"
#include "egress/proxy/swap.h"

#define PIPE_SIZE (256 << 10)
#define MAX_HELLO 65536
#define MAX_SWAPPED 16384

struct direction {
	struct wire *from;
	struct wire *to;
	bool outward;
	bool unchecked; /* its first bytes may be a TLS hello */
	bool ended;
	struct slice pending; /* of from->in, `masked` or `frame` */
	int pipe[2];          /* for bulk, which then stays in the kernel */
	size_t piped;
	bool pipe_tried;

	/* If not NULL, the bytes are a server's WebSocket frames, which may echo these. */
	const struct masker *secrets;
	struct mask_stream masked;
	/* If not empty, they are the gateway's frames, which may ask for these; see swap.h. */
	struct slice swaps;
	struct buf frame;
	uint64_t frame_left;
};

static void
direction_close(struct direction *way)
{
	cleanup_close(&way->pipe[0]);
	cleanup_close(&way->pipe[1]);
	way->pipe[0] = way->pipe[1] = -1;
	mask_stream_wipe(&way->masked);
	buf_wipe(&way->frame);
}

bool
conn_check_name(struct conn *conn, struct slice name)
{
	const struct attempt *attempt = &conn->asked.attempt;
	struct attempt named = *attempt;

	/* A rule for an address is for all of its names, but those with stricter rules. */
	if (name.len == 0 ||
	    (destination_set_host(&named.to, name) &&
	     (destination_eq(&named.to, &attempt->to) ||
	      (attempt->to.literal && !egress_inspects(&conn->jail->allowance.rules, &named)))))
		return true;
	return egress_refuse(&conn->asked, 421, "name_mismatch",
	                     "TLS asks for %.*s on a connection to %s; connect to that name itself",
	                     SLICE_ARG(name), attempt->to.host);
}

/* IO_WAIT for more of it. */
static enum io
check_hello(struct conn *conn)
{
	autobuf struct buf name = { 0 };
	enum hello hello = tls_peek(&conn->proxy->tls, buf_slice(&conn->client.in), &name);

	if (hello == HELLO_PARTIAL && conn->client.in.len < MAX_HELLO)
		return IO_WAIT;
	if (hello == HELLO_NOT_TLS || hello == HELLO_READ)
		return conn_check_name(conn, buf_slice(&name)) ? IO_MOVED : IO_FAILED;
	egress_refuse(&conn->asked, 400, REASON_BAD_REQUEST,
	              "the TLS hello is malformed, or older than TLS 1.2");
	return IO_FAILED;
}

static enum io
count(struct conn *conn, const struct direction *way, size_t bytes)
{
	if (way->outward && !egress_spend(&conn->asked, bytes))
		return IO_FAILED;
	*(way->outward ? &conn->sent : &conn->received) += (int64_t)bytes;
	return IO_MOVED;
}

/* A pipe only makes it faster, so it takes no descriptor that anything else could need. */
static void
try_pipe(struct direction *way)
{
	way->pipe_tried = true;
	if (pipe2(way->pipe, O_CLOEXEC | O_NONBLOCK) == 0 &&
	    reserve_allows(way->pipe[1], RANK_LASTING))
		fcntl(way->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
	else
		direction_close(way);
}

/* A frame at a time, so that the masker holds back nothing of a message that is whole. */
static enum io
take_frame(struct conn *conn, struct direction *way)
{
	struct buf *in = &way->from->in;
	struct frame frame;

	if (way->frame_left == 0) {
		if (!frame_parse(buf_slice(in), &frame))
			return IO_WAIT;
		/* The masker could not read such a frame. */
		if (frame.fault || frame.masked || frame.len > INT64_MAX)
			return IO_FAILED;
		way->frame_left = frame.head_len + frame.len;
	}
	size_t len = in->len < way->frame_left ? in->len : (size_t)way->frame_left;

	way->frame_left -= len;
	way->pending = mask_stream_pass(&way->masked, way->secrets, slice_head(buf_slice(in), len),
	                                way->frame_left == 0);
	buf_consume(in, len);
	return count(conn, way, len);
}

/* in starts with the whole frame. */
static bool
swap_frame(struct direction *way, const struct frame *frame)
{
	CLEANUP(buf_wipe) struct buf payload = { 0 };
	CLEANUP(buf_wipe) struct buf swapped = { 0 };
	char head[FRAME_HEAD_MAX];

	buf_add(&payload, slice_at(&way->from->in.data[frame->head_len], frame->len));
	frame_unmask(frame, payload.data);
	if (!swap_message(&swapped, buf_slice(&payload), way->swaps))
		return false;
	buf_add(&way->frame, slice_at(head, frame_head(head, OPCODE_TEXT, swapped.len, true)));
	buf_add(&way->frame, buf_slice(&swapped));
	return true;
}

static enum io
take_own_frame(struct conn *conn, struct direction *way)
{
	struct buf *in = &way->from->in;
	bool swapped = false;
	struct frame frame;

	buf_truncate(&way->frame, 0);
	if (way->frame_left == 0) {
		if (!frame_parse(buf_slice(in), &frame))
			return IO_WAIT;
		if (frame.fault || !frame.masked || frame.len > INT64_MAX)
			return IO_FAILED;

		bool small = frame.opcode == OPCODE_TEXT && frame.last && frame.len > 0 &&
		             frame.len <= MAX_SWAPPED;

		if (small && in->len < frame.head_len + frame.len)
			return IO_WAIT;
		swapped = small && swap_frame(way, &frame);
		way->frame_left = frame.head_len + frame.len;
	}
	size_t len = in->len < way->frame_left ? in->len : (size_t)way->frame_left;

	if (!swapped)
		buf_add(&way->frame, slice_head(buf_slice(in), len));
	way->frame_left -= len;
	way->pending = buf_slice(&way->frame);
	buf_consume(in, len);
	return count(conn, way, len);
}

static enum io
take_input(struct conn *conn, struct direction *way)
{
	if (way->swaps.len > 0)
		return take_own_frame(conn, way);
	if (way->secrets)
		return take_frame(conn, way);
	enum io checked = way->unchecked ? check_hello(conn) : IO_MOVED;

	if (checked != IO_MOVED)
		return checked;
	way->unchecked = false;
	way->pending = buf_slice(&way->from->in);
	if (way->pending.len >= WIRE_READ_SIZE && !way->from->ssl && !way->to->ssl &&
	    !way->pipe_tried)
		try_pipe(way);
	return count(conn, way, way->pending.len);
}

static enum io
fill(struct conn *conn, struct direction *way)
{
	enum io io = way->from->in.len > 0 ? take_input(conn, way) : IO_WAIT;

	if (io != IO_WAIT)
		return io;
	if (way->pipe[0] < 0)
		return wire_read(way->from);
	ssize_t got = splice(way->from->fd, NULL, way->pipe[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);

	if (got <= 0)
		return wire_outcome(way->from, got, POLLIN);
	way->piped = (size_t)got;
	return count(conn, way, way->piped);
}

static enum io
drain(struct direction *way)
{
	if (way->piped == 0) {
		enum io io = wire_write(way->to, &way->pending);

		if (way->pending.len == 0 && !way->secrets && way->swaps.len == 0)
			buf_truncate(&way->from->in, 0);
		return io;
	}
	ssize_t put = splice(way->pipe[0], NULL, way->to->fd, NULL, way->piped, SPLICE_F_NONBLOCK);

	way->piped -= put > 0 ? (size_t)put : 0;
	return wire_outcome(way->to, put, POLLOUT);
}

static enum io
advance(struct conn *conn, struct direction *way)
{
	if (way->ended)
		return IO_END;
	enum io io = way->pending.len > 0 || way->piped > 0 ? drain(way) : fill(conn, way);

	way->ended = io == IO_END;
	if (way->ended)
		wire_finish(way->to);
	return io;
}

void
conn_tunnel(struct conn *conn, bool fresh, const struct masker *secrets, struct slice swaps)
{
	CLEANUP(direction_close)
	struct direction up = { &conn->client, &conn->server,      true,
		                fresh,         .pipe = { -1, -1 }, .swaps = swaps };
	CLEANUP(direction_close)
	struct direction down = { &conn->server, &conn->client, .pipe = { -1, -1 },
		                  .secrets = secrets };

	conn->speaks_http = false;
	while (!conn->cut && !(up.ended && down.ended)) {
		enum io out = advance(conn, &up);
		enum io in = out == IO_FAILED ? IO_FAILED : advance(conn, &down);

		if (in == IO_FAILED)
			return;
		if (out != IO_MOVED && in != IO_MOVED && (out == IO_WAIT || in == IO_WAIT)) {
			/* Only an open tunnel may idle for ever, as a database's does. */
			if (!conn_wait(conn, up.ended || down.ended ? conn->proxy->idle_ms : -1))
				return;
		}
		conn->client.wants = conn->server.wants = 0;
	}
}
