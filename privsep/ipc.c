#include "privsep/ipc.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/alloc.h"

#define READ_SIZE ((size_t)64 << 10)
/* A helper that does not read its answers is not read either, so it cannot fill the core. */
#define HIGH_WATER ((size_t)16 << 20)
#define MAX_FDS_AHEAD (2 * MESSAGE_FDS)

union fd_space {
	struct cmsghdr header;
	char room[CMSG_SPACE(MESSAGE_FDS * sizeof(int))];
};

struct outgoing {
	STAILQ_ENTRY(outgoing) link;
	struct buf bytes;
	size_t sent;
	int fds[MESSAGE_FDS];
	size_t fd_count; /* 0 once they have gone, with the first byte */
};

struct ipc {
	int fd;
	enum process peer;
	struct watch *watch; /* NULL once it is closed */
	const struct ipc_handler *handler;
	void *ctx;
	bool paused, delivering;

	struct buf in;
	int fds[MAX_FDS_AHEAD]; /* that came before their message was whole */
	size_t fd_count;

	STAILQ_HEAD(, outgoing) out;
	size_t backlog;
};

static void
close_all(const int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		cleanup_close(&fds[i]);
}

static void
drop_first(struct ipc *channel)
{
	autofree struct outgoing *first = STAILQ_FIRST(&channel->out);

	STAILQ_REMOVE_HEAD(&channel->out, link);
	channel->backlog -= first->bytes.len;
	close_all(first->fds, first->fd_count);
	buf_wipe(&first->bytes);
}

void
ipc_close(struct ipc *channel)
{
	if (channel == NULL)
		return;
	watch_stop(TAKE(channel->watch));
	if (channel->delivering)
		return;
	while (!STAILQ_EMPTY(&channel->out))
		drop_first(channel);
	close_all(channel->fds, channel->fd_count);
	close(channel->fd);
	buf_wipe(&channel->in);
	free(channel);
}

static bool
is_reading(const struct ipc *channel)
{
	return !channel->paused &&
	       (channel->peer == PROCESS_CORE || channel->backlog <= HIGH_WATER);
}

static void
update_watch(struct ipc *channel)
{
	if (channel->watch)
		watch_for(channel->watch, is_reading(channel), channel->backlog > 0);
}

static ssize_t
send_part(int fd, const struct outgoing *out)
{
	struct iovec part = { &out->bytes.data[out->sent], out->bytes.len - out->sent };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };
	size_t size = out->fd_count * sizeof(int);
	union fd_space space = { .room = "" };

	if (size > 0) {
		space.header = (struct cmsghdr){ CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(&space.header), out->fds, size);
		header.msg_control = &space;
		header.msg_controllen = CMSG_SPACE(size);
	}
	return sendmsg(fd, &header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void
send_waiting(struct ipc *channel)
{
	for (struct outgoing *out; (out = STAILQ_FIRST(&channel->out));) {
		ssize_t sent = send_part(channel->fd, out);

		if (sent < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		/* After a lost message nothing would make sense, so both ends see the end. */
		if (sent < 0)
			shutdown(channel->fd, SHUT_RDWR);
		close_all(out->fds, out->fd_count);
		out->fd_count = 0;
		if (sent < 0 || (out->sent += sent) == out->bytes.len)
			drop_first(channel);
	}
	update_watch(channel);
}

void
ipc_send(struct ipc *channel, struct message message)
{
	json_auto_t *fields = message.fields ? message.fields : json_object();
	struct message_head head = { message.type, message.fd_count, 0, message.payload.len };
	struct outgoing *out = NEW(struct outgoing);

	buf_add(&out->bytes, slice_at(&head, sizeof(head)));
	json_append(&out->bytes, fields);
	head.fields_len = out->bytes.len - sizeof(head);
	memcpy(out->bytes.data, &head, sizeof(head));
	buf_add(&out->bytes, message.payload);
	memcpy(out->fds, message.fds, sizeof(out->fds));
	out->fd_count = message.fd_count;
	STAILQ_INSERT_TAIL(&channel->out, out, link);
	channel->backlog += out->bytes.len;
	send_waiting(channel);
}

void
ipc_flush(struct ipc *channel)
{
	while (channel->backlog > 0) {
		poll(&(struct pollfd){ channel->fd, POLLOUT }, 1, -1);
		send_waiting(channel);
	}
}

size_t
ipc_backlog(const struct ipc *channel)
{
	return channel->backlog;
}

void
ipc_pause(struct ipc *channel, bool paused)
{
	channel->paused = paused;
	update_watch(channel);
}

/* One read brings the descriptors of one message at most. Any that did not fit read as -1. */
static void
keep_fds(struct ipc *channel, const struct msghdr *header)
{
	const struct cmsghdr *rights = CMSG_FIRSTHDR(header);
	size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;

	if (count > 0)
		memcpy(&channel->fds[channel->fd_count], CMSG_DATA(rights), count * sizeof(int));
	else if (header->msg_flags & MSG_CTRUNC)
		channel->fds[channel->fd_count + count++] = -1;
	channel->fd_count += count;
}

static ssize_t
receive(struct ipc *channel)
{
	struct iovec part = { buf_reserve(&channel->in, READ_SIZE), READ_SIZE };
	union fd_space space;
	struct msghdr header = { .msg_iov = &part,
		                 .msg_iovlen = 1,
		                 .msg_control = &space,
		                 .msg_controllen = sizeof(space) };
	ssize_t got = recvmsg(channel->fd, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);

	if (got > 0) {
		buf_grew(&channel->in, got);
		keep_fds(channel, &header);
	}
	return got;
}

static bool
deliver(struct ipc *channel, const struct message_head *head, struct slice rest)
{
	struct error ignored;
	json_auto_t *fields = json_parse(slice_head(rest, head->fields_len), &ignored);
	struct message message = { head->type, fields,
		                   slice_head(slice_skip(rest, head->fields_len),
		                              head->payload_len),
		                   .fd_count = head->fd_count };

	if (head->fd_count > channel->fd_count ||
	    (channel->peer != PROCESS_CORE && !message_fields_fit(message.type, fields)))
		return false;
	channel->fd_count -= head->fd_count;
	memcpy(message.fds, channel->fds, head->fd_count * sizeof(int));
	memmove(channel->fds, &channel->fds[head->fd_count], channel->fd_count * sizeof(int));

	bool understood = channel->handler->message(channel->ctx, &message);

	close_all(message.fds, head->fd_count);
	return understood;
}

/* False for a fault. */
static bool
deliver_all(struct ipc *channel)
{
	struct slice rest = buf_slice(&channel->in);
	struct message_head head;

	while (channel->watch && rest.len >= sizeof(head)) {
		memcpy(&head, rest.ptr, sizeof(head));
		size_t len = sizeof(head) + (size_t)head.fields_len + head.payload_len;

		if (!message_allowed(channel->peer, &head))
			return false;
		if (rest.len < len)
			break;
		if (!deliver(channel, &head, slice_skip(rest, sizeof(head))))
			return false;
		rest = slice_skip(rest, len);
	}
	/* Tokens and credentials pass through here. */
	if (rest.len == 0)
		buf_wipe(&channel->in);
	else
		buf_consume(&channel->in, channel->in.len - rest.len);
	return channel->fd_count <= MAX_FDS_AHEAD - MESSAGE_FDS;
}

static void
on_ready(void *ctx)
{
	struct ipc *channel = ctx;

	send_waiting(channel);
	if (!is_reading(channel))
		return;

	ssize_t got = receive(channel);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	channel->delivering = true;
	bool sound = got > 0 && deliver_all(channel);
	channel->delivering = false;
	if (channel->watch == NULL)
		ipc_close(channel);
	else if (!sound)
		channel->handler->ended(channel->ctx, got > 0);
}

void
ipc_wait(struct ipc *channel)
{
	poll(&(struct pollfd){ channel->fd, POLLIN | (channel->backlog ? POLLOUT : 0) }, 1, -1);
	on_ready(channel);
}

struct ipc *
ipc_open(struct loop *loop, int fd, enum process peer, const struct ipc_handler *handler, void *ctx)
{
	struct ipc *channel = NEW(struct ipc);

	*channel = (struct ipc){ .fd = fd, .peer = peer, .handler = handler, .ctx = ctx };
	channel->watch = watch_start(loop, fd, on_ready, channel);
	STAILQ_INIT(&channel->out);
	return channel;
}
