#include "jail/vm/wire.h"

#include <poll.h>

/* A job, with all that exec takes. */
#define MAX_PAYLOAD ((size_t)8 << 20)

void
frame_append(struct buf *out, enum frame_kind kind, uint32_t number, struct slice payload)
{
	struct frame frame = { kind, number, (uint32_t)payload.len };

	buf_add(out, slice_at(&frame, sizeof(frame)));
	buf_add(out, payload);
}

bool
frame_payload(struct slice payload, void *out, size_t size)
{
	if (payload.len == size)
		memcpy(out, payload.ptr, size);
	return payload.len == size;
}

bool
frame_send(int fd, enum frame_kind kind, uint32_t number, struct slice payload)
{
	autobuf struct buf whole = { 0 };

	frame_append(&whole, kind, number, payload);
	return port_write(fd, buf_slice(&whole));
}

bool
frame_receive(int fd, struct frame *frame, struct buf *payload)
{
	buf_truncate(payload, 0);
	if (!port_read(fd, frame, sizeof(*frame)) || frame->len > MAX_PAYLOAD ||
	    !port_read(fd, buf_reserve(payload, frame->len), frame->len))
		return false;
	buf_grew(payload, frame->len);
	return true;
}

static bool
may_retry(int fd, short events)
{
	if (errno != EAGAIN && errno != EINTR)
		return false;
	poll(&(struct pollfd){ fd, events }, 1, -1);
	return true;
}

ssize_t
port_read_some(int fd, void *out, size_t size)
{
	ssize_t len;

	while ((len = read(fd, out, size)) < 0 && may_retry(fd, POLLIN))
		continue;
	return len;
}

bool
port_read(int fd, void *out, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t len = port_read_some(fd, (char *)out + done, size - done);

		if (len <= 0)
			return false;
		done += (size_t)len;
	}
	return true;
}

bool
port_write(int fd, struct slice bytes)
{
	while (bytes.len > 0) {
		ssize_t len = write(fd, bytes.ptr, bytes.len);

		if (len < 0 && !may_retry(fd, POLLOUT))
			return false;
		bytes = slice_skip(bytes, len < 0 ? 0 : (size_t)len);
	}
	return true;
}

bool
port_copy(int from, int to)
{
	char bytes[64 << 10];
	ssize_t len;

	while ((len = port_read_some(from, bytes, sizeof(bytes))) > 0)
		if (!port_write(to, slice_at(bytes, (size_t)len)))
			return false;
	return len == 0;
}
