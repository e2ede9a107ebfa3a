/*
 * Opens its connections with the token in $LOAD_TOKEN, and prints "ready". For each number on
 * standard input it then makes that many calls, one at a time on each connection, and prints the
 * nanoseconds that all took, the median round trip, and the number of events.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/scan.h"
#include "tests/bench/load/load.h"

#define MAX_REQUEST ((size_t)32 << 20)
#define PATIENCE_MS 60000

struct round {
	struct slice request; /* framed */
	size_t calls, sent, answered, events;
	int64_t *trips;
};

static int64_t
nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void
fill(struct peer *peer)
{
	if (!peer_fill(peer))
		errx(1, "the proxy closed a connection");
}

/* A refusal is quick, and must not count as work done. */
static bool
is_answer(struct slice message)
{
	if (scan_string_is(scan_get(message, "type"), "event"))
		return false;
	if (scan_type(scan_get(message, "ok")) != SCAN_TRUE)
		errx(1, "refused: %.*s", SLICE_ARG(message));
	return true;
}

static struct slice
next_message(struct peer *peer)
{
	struct slice message;

	while (!peer_message(peer, &message))
		fill(peer);
	return message;
}

static struct peer *
open_peer(uint16_t port, int poller)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	struct peer *peer = peer_new(socket(AF_INET, SOCK_STREAM, 0), poller);
	autobuf struct buf text = { 0 };
	autobuf struct buf frame = { 0 };
	struct slice head;

	if (connect(peer->fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		err(1, "connecting to port %u", port);
	buf_printf(&text,
	           "GET / HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nUpgrade: websocket\r\n"
	           "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
	           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
	           port);
	peer_write(peer, buf_slice(&text));
	while (!peer_head(peer, &head))
		fill(peer);
	if (!slice_starts(head, "HTTP/1.1 101"))
		errx(1, "refused: %.*s", SLICE_ARG(head));

	next_message(peer); /* the challenge */
	buf_truncate(&text, 0);
	buf_printf(
	    &text,
	    "{\"type\":\"req\",\"id\":\"c\",\"method\":\"connect\",\"params\":{"
	    "\"minProtocol\":4,\"maxProtocol\":4,\"role\":\"operator\","
	    "\"client\":{\"id\":\"cli\",\"version\":\"1\",\"platform\":\"linux\","
	    "\"mode\":\"cli\"},\"scopes\":[\"operator.write\"],\"auth\":{\"token\":\"%s\"}}}",
	    getenv("LOAD_TOKEN") ?: "");
	frame_add(&frame, buf_slice(&text), true);
	peer_write(peer, buf_slice(&frame));
	while (!is_answer(next_message(peer)))
		continue;
	return peer;
}

static void
call(struct round *round, struct peer *peer)
{
	if (round->sent == round->calls)
		return;
	round->sent++;
	peer->sent_at = nanoseconds();
	peer_write(peer, round->request);
}

static void
receive(struct round *round, struct peer *peer)
{
	struct slice message;

	fill(peer);
	while (round->answered < round->calls && peer_message(peer, &message)) {
		if (is_answer(message)) {
			round->trips[round->answered++] = nanoseconds() - peer->sent_at;
			call(round, peer);
		} else {
			round->events++;
		}
	}
}

static int
compare_times(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void
run_round(struct round *round, struct peer **peers, size_t connections, int poller)
{
	int64_t start = nanoseconds();
	struct epoll_event ready[64];

	for (size_t i = 0; i < connections; i++)
		call(round, peers[i]);
	while (round->answered < round->calls) {
		int n = epoll_wait(poller, ready, COUNT(ready), PATIENCE_MS);

		if (n == 0)
			errx(1, "no answer came");
		while (n-- > 0)
			receive(round, ready[n].data.ptr);
	}

	int64_t took = nanoseconds() - start;

	qsort(round->trips, round->calls, sizeof(*round->trips), compare_times);
	printf("%jd %jd %zu\n", (intmax_t)took, (intmax_t)round->trips[round->calls / 2],
	       round->events);
}

void
run_client(uint16_t port, size_t connections, const char *request_path)
{
	autofree struct peer **peers = xcalloc(connections, sizeof(*peers));
	autoclose int poller = epoll_create1(0);
	autobuf struct buf text = { 0 };
	autobuf struct buf request = { 0 };
	struct error error;
	char line[32];
	uint64_t calls;

	if (!file_read(request_path, MAX_REQUEST, &text, &error))
		errx(1, "%s", error.text);
	frame_add(&request, buf_slice(&text), true);
	for (size_t i = 0; i < connections; i++)
		peers[i] = open_peer(port, poller);

	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin) &&
	       slice_to_u64(slice_trim(slice_of(line)), &calls) && calls > 0) {
		autofree int64_t *trips = xcalloc(calls, sizeof(*trips));
		struct round round = { buf_slice(&request), calls, .trips = trips };

		run_round(&round, peers, connections, poller);
	}
	for (size_t i = 0; i < connections; i++)
		peer_free(peers[i]);
}
