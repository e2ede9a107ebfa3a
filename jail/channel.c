#include "jail/channel.h"

#include <string.h>
#include <sys/socket.h>

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

bool
channel_open(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	*ours = ends[0];
	*theirs = ends[1];
	return true;
}

bool
channel_send(int channel, const void *bytes, size_t size, const struct fds *fds)
{
	union rights rights = { .room = { 0 } };
	struct iovec data = { (void *)bytes, size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fds && fds->count > 0) {
		size_t len = fds->count * sizeof(int);

		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(len);
		memcpy(CMSG_DATA(&rights.header), fds->fd, len);
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(len);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool
channel_receive(int channel, void *bytes, size_t size, struct fds *fds)
{
	union rights rights = { .room = { 0 } };
	struct iovec data = { bytes, size };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	struct fds got = { 0 };
	ssize_t len = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));

	/* A peer that closed with our message unread resets us, ahead of its own last words. */
	if (len < 0 && errno == ECONNRESET)
		len = TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC));
	bool whole = len == (ssize_t)size && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC));

	if (len > 0 && message.msg_controllen > 0 && rights.header.cmsg_type == SCM_RIGHTS) {
		got.count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(got.fd, CMSG_DATA(&rights.header), got.count * sizeof(int));
	}
	if (whole && fds)
		*fds = got;
	else
		fds_close(&got);
	return whole;
}

void
channel_tell(int channel, enum message_type type, int value)
{
	struct message message = { .type = type, .value = value };

	channel_send(channel, &message, sizeof(message), NULL);
}

void
channel_fail(int channel, int status, const struct error *err)
{
	struct message message = { .type = MESSAGE_FAILED, .value = status, .error = *err };

	channel_send(channel, &message, sizeof(message), NULL);
	_exit(status);
}

void
fds_close(struct fds *fds)
{
	while (fds->count > 0)
		fd_close(&fds->fd[--fds->count]);
}

void
fd_close(int *fd)
{
	cleanup_close(fd);
	*fd = -1;
}
