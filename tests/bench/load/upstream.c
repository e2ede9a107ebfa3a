/*
 * A gateway that answers every call with about 200 bytes. For the session agent:main:events it
 * first streams `limit` chat events, and for agent:main:large the answer has `limit` KiB.
 */
#include <arpa/inet.h>
#include <err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/epoll.h>

#include "base/scan.h"
#include "tests/bench/load/load.h"

#define PROSE "The quick brown fox jumps over the lazy dog, then takes a nap.\\n"

static void
send_text(const struct peer *peer, struct slice text)
{
	autobuf struct buf frame = { 0 };

	frame_add(&frame, text, false);
	peer_write(peer, buf_slice(&frame));
}

static void
upgrade(const struct peer *peer, struct slice head)
{
	autobuf struct buf key = { 0 };
	autobuf struct buf reply = { 0 };
	unsigned char digest[SHA_DIGEST_LENGTH], proof[32];
	struct slice line, name;

	while (slice_split(&head, '\n', &line))
		if (slice_split(&line, ':', &name) && slice_is_nocase(name, "sec-websocket-key"))
			buf_add(&key, slice_trim(line));
	buf_puts(&key, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
	EVP_EncodeBlock(proof, SHA1((unsigned char *)key.data, key.len, digest), sizeof(digest));
	buf_printf(&reply,
	           "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
	           "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n",
	           proof);
	peer_write(peer, buf_slice(&reply));
	send_text(peer, SLICE("{\"type\":\"event\",\"event\":\"connect.challenge\","
	                      "\"payload\":{\"nonce\":\"n\",\"ts\":1}}"));
}

static void
add_hello(struct buf *out, struct slice scopes)
{
	buf_printf(out,
	           "{\"type\":\"hello-ok\",\"protocol\":4,\"server\":{\"version\":\"2026.9.6\"},"
	           "\"features\":{\"methods\":[\"chat.history\"],\"events\":[\"chat\"]},"
	           "\"snapshot\":{\"sessionDefaults\":{\"defaultAgentId\":\"main\"}},"
	           "\"auth\":{\"role\":\"operator\",\"scopes\":%.*s},"
	           "\"policy\":{\"maxPayload\":26214400,\"tickIntervalMs\":3600000}}",
	           SLICE_ARG(scopes));
}

static void
stream_events(struct peer *peer, int64_t count)
{
	autobuf struct buf event = { 0 };

	while (count-- > 0) {
		buf_truncate(&event, 0);
		buf_printf(&event,
		           "{\"type\":\"event\",\"event\":\"chat\",\"payload\":{\"runId\":\"r\","
		           "\"sessionKey\":\"agent:main:events\",\"agentId\":\"main\","
		           "\"state\":\"delta\",\"deltaText\":\" nap.\",\"message\":{\"role\":"
		           "\"assistant\",\"content\":[{\"type\":\"text\",\"text\":\"" PROSE PROSE
		           "\"}]}},\"seq\":%ju}",
		           (uintmax_t)++peer->seq);
		send_text(peer, buf_slice(&event));
	}
}

static void
answer(struct peer *peer, struct slice request)
{
	struct slice id = scan_get(request, "id"), params = scan_get(request, "params");
	struct slice session = scan_get(params, "sessionKey");
	autobuf struct buf out = { 0 };
	int64_t limit;

	if (!id.ptr)
		return;
	if (!scan_int(scan_get(params, "limit"), &limit))
		limit = 0;
	if (scan_string_is(session, "agent:main:events"))
		stream_events(peer, limit);

	size_t size = scan_string_is(session, "agent:main:large") ? limit << 10 : 180;

	buf_printf(&out, "{\"type\":\"res\",\"id\":%.*s,\"ok\":true,\"payload\":", SLICE_ARG(id));
	if (scan_string_is(scan_get(request, "method"), "connect")) {
		add_hello(&out, scan_get(params, "scopes"));
	} else {
		buf_puts(&out, "{\"messages\":[{\"content\":\"");
		while (out.len < size)
			buf_puts(&out, PROSE);
		buf_puts(&out, "\"}]}");
	}
	buf_putc(&out, '}');
	send_text(peer, buf_slice(&out));
}

static void
serve(struct peer *peer)
{
	struct slice input;

	if (!peer_fill(peer)) {
		peer_free(peer);
		return;
	}
	if (!peer->upgraded && peer_head(peer, &input))
		upgrade(peer, input);
	while (peer->upgraded && peer_message(peer, &input))
		answer(peer, input);
}

void
run_upstream(uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	struct epoll_event ready[64] = { { .events = EPOLLIN } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);

	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, SOMAXCONN) != 0 ||
	    epoll_ctl(poller, EPOLL_CTL_ADD, listener, &ready[0]) != 0)
		err(1, "listening on port %u", port);
	for (;;)
		for (int n = epoll_wait(poller, ready, COUNT(ready), -1); n-- > 0;)
			if (ready[n].data.ptr)
				serve(ready[n].data.ptr);
			else
				peer_new(accept(listener, NULL, NULL), poller);
}
