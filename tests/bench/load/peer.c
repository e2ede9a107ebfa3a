#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "tests/bench/load/load.h"

#define READ_SIZE ((size_t)256 << 10)
/* Neither end looks further into a message, so no more of it is unmasked. */
#define LOOKED_AT 4096

enum {
	FINAL = 0x80,
	TEXT = 1,
	CLOSE = 8,
	MASKED = 0x80,
	LENGTH_16 = 126,
	LENGTH_64 = 127
};

struct peer *
peer_new(int fd, int poller)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = peer };
	int on = 1;

	peer->fd = fd;
	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
	    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) != 0)
		err(1, "a new connection");
	return peer;
}

void
peer_free(struct peer *peer)
{
	close(peer->fd);
	buf_free(&peer->in);
	free(peer);
}

bool
peer_fill(struct peer *peer)
{
	char bytes[READ_SIZE];
	ssize_t got = read(peer->fd, bytes, sizeof(bytes));

	if (got <= 0)
		return false;
	if (peer->taken > 0)
		buf_consume(&peer->in, peer->taken);
	peer->taken = 0;
	buf_add(&peer->in, slice_at(bytes, got));
	return true;
}

bool
peer_head(struct peer *peer, struct slice *head)
{
	const char *start = buf_str(&peer->in), *end = strstr(start, "\r\n\r\n");

	if (!end)
		return false;
	peer->taken = end - start + 4;
	peer->upgraded = true;
	*head = slice_at(start, peer->taken);
	return true;
}

bool
peer_message(struct peer *peer, struct slice *message)
{
	size_t have = peer->in.len - peer->taken;

	if (have < 2)
		return false;

	uint8_t *frame = (uint8_t *)&peer->in.data[peer->taken];
	size_t len = frame[1] & ~MASKED;
	size_t mask_at = len == LENGTH_64 ? 10 : len == LENGTH_16 ? 4 : 2;
	size_t start = mask_at + (frame[1] & MASKED ? 4 : 0);

	if (have < start)
		return false;
	for (size_t i = 2; i < mask_at; i++)
		len = (i == 2 ? 0 : len << 8) | frame[i];
	if (have - start < len)
		return false;
	for (size_t i = 0; start > mask_at && i < len && i < LOOKED_AT; i++)
		frame[start + i] ^= frame[mask_at + i % 4];
	peer->taken += start + len;
	*message = slice_head(slice_at(&frame[start], len), LOOKED_AT);
	if (frame[0] != (FINAL | TEXT) && frame[0] != (FINAL | CLOSE))
		errx(1, "unexpected frame %#x", frame[0]);
	return true;
}

/* A peer that has left is noticed by the next read. */
void
peer_write(const struct peer *peer, struct slice bytes)
{
	for (ssize_t sent; bytes.len > 0; bytes = slice_skip(bytes, sent))
		if ((sent = send(peer->fd, bytes.ptr, bytes.len, MSG_NOSIGNAL)) < 0)
			return;
}

void
frame_add(struct buf *out, struct slice payload, bool masked)
{
	static const char mask[4] = { 0x12, 0x34, 0x56, 0x78 };
	int extra = payload.len > UINT16_MAX ? 8 : payload.len >= LENGTH_16 ? 2 : 0;
	size_t length = extra == 8 ? LENGTH_64 : extra == 2 ? LENGTH_16 : payload.len;

	buf_putc(out, (char)(FINAL | TEXT));
	buf_putc(out, (char)(length | (masked ? MASKED : 0)));
	while (extra-- > 0)
		buf_putc(out, (char)(payload.len >> (8 * extra)));
	if (!masked) {
		buf_add(out, payload);
		return;
	}
	buf_add(out, slice_at(mask, sizeof(mask)));
	for (size_t i = 0; i < payload.len; i++)
		buf_putc(out, (char)(payload.ptr[i] ^ mask[i % 4]));
}
