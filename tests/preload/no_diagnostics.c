/*
 * For LD_PRELOAD: a kernel without TCP socket diagnostics. The real one gives the answer, being
 * asked about a protocol for which it has none.
 */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* RFC 3692 keeps it for experiments. */
#define NO_SUCH_PROTOCOL 253

ssize_t blind_send(int fd, const void *bytes, size_t len, int flags) __asm__("send");

ssize_t
blind_send(int fd, const void *bytes, size_t len, int flags)
{
	struct {
		struct nlmsghdr head;
		struct inet_diag_req_v2 body;
	} request;

	if (len == sizeof(request)) {
		memcpy(&request, bytes, len);
		request.body.sdiag_protocol = NO_SUCH_PROTOCOL;
		if (request.head.nlmsg_len == len && request.head.nlmsg_type == SOCK_DIAG_BY_FAMILY)
			bytes = &request;
	}
	return syscall(SYS_sendto, fd, bytes, len, flags, NULL, 0);
}
