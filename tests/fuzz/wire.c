/* What a stranger can send to a listener. */
#include "base/alloc.h"
#include "base/net/http_syntax.h"
#include "base/net/ws.h"
#include "base/scan.h"
#include "gateway/forwarded.h"
#include "gateway/oauth/form.h"
#include "gateway/proxy/ticket.h"
#include "gateway/relay/client.h"
#include "policies/route.h"
#include "tests/fuzz/fuzz.h"

#define MESSAGE_LIMIT 300

/* In place of the event loop's: it writes down all that the WebSocket does. */
struct stream {
	const struct stream_handler *handler;
	void *ctx;
	struct buf transcript;
	bool closed;
};

/* NULL for the other targets, whose streams are real. */
static struct stream *fake;

PLANTED(stream_handle);
PLANTED(stream_write);
PLANTED(stream_write_from);
PLANTED(stream_keep);
PLANTED(stream_backlog);
PLANTED(stream_close);

void
planted_stream_handle(struct stream *stream, const struct stream_handler *handler, void *ctx)
{
	if (!fake) {
		real_stream_handle(stream, handler, ctx);
		return;
	}
	stream->handler = handler;
	stream->ctx = ctx;
}

void
planted_stream_write(struct stream *stream, struct slice bytes)
{
	planted_stream_write_from(stream, bytes, NULL);
}

void
planted_stream_write_from(struct stream *stream, struct slice bytes, struct buf *owner)
{
	if (!fake) {
		real_stream_write_from(stream, bytes, owner);
		return;
	}
	assert(!stream->closed);
	buf_add(&stream->transcript, bytes);
}

bool
planted_stream_keep(struct stream *stream, struct slice last, struct buf *out)
{
	return !fake && real_stream_keep(stream, last, out);
}

size_t
planted_stream_backlog(const struct stream *stream)
{
	return fake ? 0 : real_stream_backlog(stream);
}

void
planted_stream_close(struct stream *stream)
{
	if (fake)
		stream->closed = true;
	else
		real_stream_close(stream);
}

static void
on_message(void *stream, char *data, size_t len) /* NOLINT(readability-non-const-parameter) */
{
	assert(len <= MESSAGE_LIMIT);
	planted_stream_write(stream, slice_at(data, len));
}

static void
on_ended(void *ctx, const struct ws_end *end)
{
	struct stream *stream = ctx;

	buf_printf(&stream->transcript, "%d", end->code);
	buf_add(&stream->transcript, end->reason);
}

static struct buf
converse(struct slice input, bool as_client, size_t step)
{
	static const struct ws_handler handler = { .message = on_message, .ended = on_ended };
	autobuf struct buf unread = { 0 };
	struct stream stream = { 0 };

	fake = &stream;

	struct ws *ws = ws_open(&stream, as_client, MESSAGE_LIMIT, &handler, &stream);

	for (; input.len > 0 && !stream.closed; input = slice_skip(input, step)) {
		assert(unread.len < FRAME_HEAD_MAX + MESSAGE_LIMIT);
		buf_add(&unread, slice_head(input, step));

		/* Of the exact size, so that a read past its end is seen. */
		autofree char *copy = memcpy(xcalloc(1, unread.len), unread.data, unread.len);

		buf_consume(&unread, stream.handler->read(stream.ctx, copy, unread.len));
	}
	if (!stream.closed)
		ws_close(ws, CLOSE_NORMAL, NO_SLICE);
	fake = NULL;
	return stream.transcript;
}

/* How the bytes are cut into reads changes nothing. */
static void
fuzz_websocket(struct slice input)
{
	for (int as_client = 0; as_client < 2; as_client++) {
		autobuf struct buf whole = converse(input, as_client, input.len);
		autobuf struct buf cut = converse(input, as_client, 1 + input.len % 7);

		assert(slice_eq(buf_slice(&whole), buf_slice(&cut)));
	}
}

static void
fuzz_http(struct slice input)
{
	struct slice head = slice_head(input, http_head_len(input));
	struct slice host = http_head_get(head, "host");
	struct error err;

	json_decref(form_parse(input, &err));
	assert(http_head_status(head) >= 0 && http_head_status(head) < 1000);
	if (!http_head_fault(input) && host.ptr)
		assert(!slice_has(host, SLICE("\r")) && !slice_has(host, SLICE("\n")));
	if (http_value_ok(input))
		assert(!slice_has(input, SLICE("\n")) && !slice_has(input, SLICE("\0")));
	if (!http_target_fault(input)) {
		struct slice path = input;

		slice_split(&input, '?', &path);
		assert(slice_starts(path, "/") && !slice_has(path, SLICE("/../")) &&
		       !slice_has(path, SLICE("%2e")) && !slice_has(path, SLICE("\\")));
	}
}

/* As a link's query, and as the gateway's answer with a ticket to wrap. */
static void
fuzz_ticket(struct slice input)
{
	static const struct verdict verdict = { .ticket = "mediaTicket" };
	static const struct token token = { .id = "token" };
	autobuf struct buf query = { 0 };
	autobuf struct buf answer = { 0 };
	struct error err;

	assert(!ticket_unwrap(&query, input, verdict.ticket, NULL, &err));
	route_drop_session(&query, input);
	assert(!slice_starts(buf_slice(&query), "sessionKey=") &&
	       !slice_has(buf_slice(&query), SLICE("&sessionKey=")));
	ticket_wrap(&answer, input, &verdict, &token);
	assert(!scan_check(input, NULL) || scan_check(buf_slice(&answer), NULL));
}

/* Whatever a client sends, the entry that the proxy appends is the one believed. */
static void
fuzz_forwarded(struct slice input)
{
	struct ip_range proxy;
	const struct ip_ranges proxies = { &proxy, 1 };
	autobuf struct buf headers = { 0 };

	assert(ip_range_parse(SLICE("127.0.0.1"), &proxy));
	buf_puts(&headers, "x-forwarded-for:");
	buf_add(&headers, input);
	assert(!forwarded_client(&proxies, "127.0.0.2:1", buf_slice(&headers)));
	buf_puts(&headers, "\nx-forwarded-for:192.0.2.7\n");

	autofree char *client = forwarded_client(&proxies, "127.0.0.1:1", buf_slice(&headers));

	assert(client && strcmp(client, "192.0.2.7:0") == 0);
}

/* The gateway is sent the event and the payload that were judged. */
static void
fuzz_node_event(struct slice params)
{
	struct inbound in = { .params = params };
	autobuf struct buf room = { 0 };
	autobuf struct buf sent = { 0 };
	autobuf struct buf name = { 0 };
	struct error err;

	if (!node_event_unwrap(&in, &room, &err))
		return;
	assert(
	    node_event_wrap(&(struct request){ .method = in.method, .params = in.params }, &sent));
	assert(!in.params.ptr || scan_check(in.params, NULL));
	assert(slice_eq(scan_text(scan_get(buf_slice(&sent), "event"), &name),
	                scan_plain(scan_get(params, "event"))));
	assert(scan_get(buf_slice(&sent), "payload").len == in.params.len);
}

const struct target wire_targets[] = {
	{ "forwarded", fuzz_forwarded }, { "websocket", fuzz_websocket },   { "http", fuzz_http },
	{ "ticket", fuzz_ticket },       { "node-event", fuzz_node_event }, { 0 },
};
