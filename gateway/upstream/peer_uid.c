/*
 * Who is at the other end. While the gateway is down, any local user can listen on its port, and
 * would be handed its token. So the kernel is asked whose socket that is, as `ss -e` does.
 */
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include "gateway/upstream/inner.h"

/* Naming it also finds a socket that is bound to the device. */
#define LOOPBACK_DEVICE 1

static void
describe(const struct sockaddr_storage *address, uint32_t host[4], uint16_t *port)
{
	struct sockaddr_in four;
	struct sockaddr_in6 six;

	if (address->ss_family == AF_INET) {
		memcpy(&four, address, sizeof(four));
		host[0] = four.sin_addr.s_addr;
		*port = four.sin_port;
	} else {
		memcpy(&six, address, sizeof(six));
		memcpy(host, &six.sin6_addr, sizeof(six.sin6_addr));
		*port = six.sin6_port;
	}
}

/* False, with errno, if the kernel does not say. */
static bool
find_owner(const struct inet_diag_req_v2 *wanted, uint16_t flags, uid_t *owner)
{
	autoclose int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	const struct {
		struct nlmsghdr head;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags }, *wanted };
	struct {
		struct nlmsghdr head;
		union {
			struct inet_diag_msg found;
			struct nlmsgerr failure;
		};
	} reply = { 0 };

	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) < 0)
		return false;
	if (reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
		errno = -reply.failure.error;
		return false;
	}
	*owner = reply.found.idiag_uid;
	return true;
}

static bool
is_absent(int code)
{
	return code == ENOENT || code == EPROTONOSUPPORT;
}

/*
 * A kernel without diagnostics answers as if there were no such socket. Asked for a list of none,
 * it still does, where another ends that list with no error.
 */
static void
warn_if_blind(void)
{
	static const struct inet_diag_req_v2 none = { AF_INET, IPPROTO_TCP };
	static bool asked;
	uid_t owner;

	if (!asked && !find_owner(&none, NLM_F_DUMP, &owner) && is_absent(errno))
		daemon_warn(
		    "warning: this kernel does not say who owns the gateway's port, so a user "
		    "who takes it while the gateway is down gets its token; run `modprobe "
		    "tcp_diag`, or use a kernel with CONFIG_INET_DIAG");
	asked = true;
}

static bool
check_socket(const struct config *config, const struct inet_diag_req_v2 *wanted, struct error *err)
{
	uid_t owner;

	/* A port that the firewall forwards has no socket here, and only root can arrange that. */
	if (!find_owner(wanted, 0, &owner))
		return is_absent(errno) || error_sys(err, "cannot ask netlink whose port it is");
	return owner == 0 || owner == geteuid() ||
	       (config_rights(config, owner, NO_GROUP) & RIGHT_AGENT) ||
	       error_set(err,
	                 "its port belongs to uid %u; if the gateway runs as that user, add it to "
	                 "users.agents in gatelatch.yaml",
	                 owner);
}

bool
port_is_trusted(const struct config *config, const struct stream *stream, struct error *err)
{
	const struct endpoint *gateway = &config->upstream.endpoint;
	struct sockaddr_storage own = { 0 };
	socklen_t len = sizeof(own);
	struct inet_diag_req_v2 accepted = {
		.sdiag_family = gateway->address.ss_family,
		.sdiag_protocol = IPPROTO_TCP,
		.idiag_states = UINT32_MAX,
		.id = { .idiag_if = LOOPBACK_DEVICE,
		        .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};

	if (!gateway->loopback)
		return true;
	warn_if_blind();
	if (getsockname(stream_fd(stream), (struct sockaddr *)&own, &len) != 0)
		return error_sys(err, "cannot tell whose port it is");
	describe(&gateway->address, accepted.id.idiag_src, &accepted.id.idiag_sport);
	describe(&own, accepted.id.idiag_dst, &accepted.id.idiag_dport);

	struct inet_diag_req_v2 listening = accepted;

	/* In this order: a connection has no owner until it is accepted, and then needs no
	 * listener. */
	listening.id.idiag_dport = 0;
	return check_socket(config, &listening, err) && check_socket(config, &accepted, err);
}
