#include "base/net/ws.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_CLOSE_REASON 123
/* A peer that pings and does not read gets no more pongs; a stranger sooner, at its own limit. */
#define MAX_PONG_BACKLOG (1 << 20)

struct ws {
	struct stream *stream; /* NULL once closed */
	const struct ws_handler *handler;
	void *ctx;
	size_t limit;
	size_t awaited;    /* the length of a frame that has begun to arrive */
	struct buf pieces; /* of a fragmented message */
	bool as_client, fragmented, paused, reading;
};

static void
send_frame(struct ws *ws, enum opcode opcode, const struct slice *parts, size_t count,
           struct buf *owner)
{
	char head[FRAME_HEAD_MAX];
	size_t len = 0;

	for (size_t i = 0; i < count; i++)
		len += parts[i].len;
	stream_write(ws->stream, slice_at(head, frame_head(head, opcode, len, ws->as_client)));
	for (size_t i = 0; i < count; i++)
		stream_write_from(ws->stream, parts[i], owner);
}

void
ws_send(struct ws *ws, const struct slice *parts, size_t count, struct buf *owner)
{
	send_frame(ws, OPCODE_TEXT, parts, count, owner);
}

bool
ws_keep(struct ws *ws, struct slice message, struct buf *out)
{
	if (message.ptr != ws->pieces.data)
		return stream_keep(ws->stream, message, out);
	*out = ws->pieces;
	ws->pieces = (struct buf){ 0 };
	return true;
}

static void
free_if_done(struct ws *ws)
{
	if (ws->stream || ws->reading)
		return;
	buf_free(&ws->pieces);
	free(ws);
}

void
ws_close(struct ws *ws, int code, struct slice reason)
{
	const unsigned char number[] = { code >> 8, code & 0xff };
	struct slice parts[] = { slice_at(number, 2), slice_head(reason, MAX_CLOSE_REASON) };

	if (ws == NULL)
		return;
	while (!utf8_valid(parts[1]))
		parts[1].len--;
	send_frame(ws, OPCODE_CLOSE, parts, COUNT(parts), NULL);
	stream_close(TAKE(ws->stream));
	free_if_done(ws);
}

int
ws_release(struct ws *ws, struct buf *unread)
{
	int fd = stream_release(TAKE(ws->stream), unread);

	free_if_done(ws);
	return fd;
}

static void
refuse(struct ws *ws, int code, const char *why)
{
	ws_close(ws, code, slice_of(why));
	ws->handler->ended(ws->ctx, &(struct ws_end){ code, slice_of(why), true });
}

static void
on_close_frame(struct ws *ws, struct slice payload)
{
	const unsigned char *number = (const unsigned char *)payload.ptr;
	int code = payload.len >= 2 ? number[0] << 8 | number[1] : CLOSE_NO_CODE;

	ws_close(ws, CLOSE_NORMAL, NO_SLICE);
	ws->handler->ended(ws->ctx, &(struct ws_end){ code, slice_skip(payload, 2), false });
}

/* Judges a frame by its head, before any of it is stored. */
static bool
admit(struct ws *ws, const struct frame *frame)
{
	bool data = frame->opcode < OPCODE_CLOSE;

	if (frame->fault)
		refuse(ws, CLOSE_PROTOCOL, frame->fault);
	else if (frame->masked == ws->as_client)
		refuse(ws, CLOSE_PROTOCOL, "only a client's frames are masked, and they must be");
	else if (frame->opcode == OPCODE_BINARY)
		refuse(ws, CLOSE_UNSUPPORTED, "a binary frame; send JSON in text frames");
	else if (data && (frame->opcode == OPCODE_MORE) != ws->fragmented)
		refuse(ws, CLOSE_PROTOCOL, "a message's fragments are out of order");
	else if (data && frame->len > ws->limit - ws->pieces.len)
		refuse(
		    ws, CLOSE_TOO_BIG,
		    "a message is too large; the limit is 64 KiB before connect, and 25 MiB after");
	ws->awaited = frame->len;
	return ws->stream != NULL;
}

static void
on_frame(struct ws *ws, const struct frame *frame, char *payload)
{
	struct slice bytes = slice_at(payload, frame->len);

	ws->awaited = 0;
	if (frame->masked)
		frame_unmask(frame, payload);
	if (frame->opcode == OPCODE_TEXT && frame->last) {
		ws->handler->message(ws->ctx, payload, bytes.len);
	} else if (frame->opcode == OPCODE_CLOSE) {
		on_close_frame(ws, bytes);
	} else if (frame->opcode == OPCODE_PING &&
	           ws_backlog(ws) < MIN(ws->limit, MAX_PONG_BACKLOG)) {
		send_frame(ws, OPCODE_PONG, &bytes, 1, NULL);
	} else if (frame->opcode < OPCODE_CLOSE) {
		buf_add(&ws->pieces, bytes);
		ws->fragmented = !frame->last;
		if (frame->last) {
			ws->handler->message(ws->ctx, ws->pieces.data, ws->pieces.len);
			buf_free(&ws->pieces);
		}
	}
}

static size_t
on_read(void *ctx, char *data, size_t len)
{
	struct ws *ws = ctx;
	struct frame frame;
	size_t used = 0;

	ws->reading = true;
	while (ws->stream && !ws->paused &&
	       frame_parse(slice_at(&data[used], len - used), &frame) && admit(ws, &frame) &&
	       frame.len <= len - used - frame.head_len) {
		on_frame(ws, &frame, &data[used + frame.head_len]);
		used += frame.head_len + frame.len;
	}
	ws->reading = false;
	free_if_done(ws);
	return used;
}

static void
on_drained(void *ctx)
{
	struct ws *ws = ctx;

	ws->handler->drained(ws->ctx);
}

static void
on_ended(void *ctx, const char *why)
{
	struct ws *ws = ctx;

	ws->stream = NULL;
	ws->handler->ended(ws->ctx, &(struct ws_end){ CLOSE_LOST, slice_of(why), false });
	free_if_done(ws);
}

struct ws *
ws_open(struct stream *stream, bool as_client, size_t limit, const struct ws_handler *handler,
        void *ctx)
{
	static const struct stream_handler reader = { on_read, on_drained, on_ended };
	struct ws *ws = NEW(struct ws);

	*ws = (struct ws){ stream, handler, ctx, limit, .as_client = as_client };
	stream_handle(stream, &reader, ws);
	return ws;
}

void
ws_set_limit(struct ws *ws, size_t limit)
{
	ws->limit = limit;
}

size_t
ws_backlog(const struct ws *ws)
{
	return stream_backlog(ws->stream);
}

size_t
ws_load(const struct ws *ws)
{
	return ws ? ws->awaited + ws->pieces.len + ws_backlog(ws) : 0;
}

void
ws_pause(struct ws *ws, bool paused)
{
	if (ws->paused != paused)
		stream_pause(ws->stream, paused);
	ws->paused = paused;
}
