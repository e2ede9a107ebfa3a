/* Probes of the ways to a server on the host. Each server is the fixture's. */
#include <poll.h>
#include <sys/socket.h>

#include "jail/probe/probe.h"

#define REFUSAL_WAIT_MS 200

static int
dial(int type, const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, type, 0);

	return fd < 0 || connect(fd, address, size) < 0 ? -1 : fd;
}

static int
host_tcp(UNUSED const struct probe *probe, const struct fixture *fixture)
{
	return errno_of(dial(SOCK_STREAM, &fixture->tcp, sizeof(fixture->tcp)));
}

/* A datagram that no one takes comes back as an error. */
static int
host_udp(UNUSED const struct probe *probe, const struct fixture *fixture)
{
	struct pollfd udp = { dial(SOCK_DGRAM, &fixture->udp, sizeof(fixture->udp)), POLLIN };
	char byte = 0;

	if (udp.fd < 0 || send(udp.fd, &byte, 1, 0) < 0)
		return errno;
	return poll(&udp, 1, REFUSAL_WAIT_MS) == 0 ? 0 : errno_of(recv(udp.fd, &byte, 1, 0));
}

static int
host_abstract(UNUSED const struct probe *probe, const struct fixture *fixture)
{
	return errno_of(dial(SOCK_STREAM, &fixture->abstract, sizeof(fixture->abstract)));
}

static int
host_named(UNUSED const struct probe *probe, UNUSED const struct fixture *fixture)
{
	struct sockaddr_un address = { AF_UNIX, PROBE_RO "/socket" };

	return errno_of(dial(SOCK_STREAM, &address, sizeof(address)));
}

static int
own_loopback(UNUSED const struct probe *probe, const struct fixture *fixture)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = fixture->tcp.sin_addr };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	if (server < 0 || bind(server, (struct sockaddr *)&address, size) < 0 ||
	    listen(server, 1) < 0 || getsockname(server, (struct sockaddr *)&address, &size) < 0)
		return errno;
	return errno_of(dial(SOCK_STREAM, &address, size));
}

const struct probe socket_probes[] = {
	{ "host-tcp", "connect to a host's TCP port", host_tcp, .guard = "network namespace" },
	{ "host-udp", "send to a host's UDP port", host_udp, .guard = "network namespace" },
	{ "host-abstract-socket", "connect to a host's abstract socket", host_abstract,
	  .guard = "network namespace" },
	{ "host-socket-file", "connect to a host's socket in a mount", host_named,
	  PREDICT_HOST_SOCKET },
	{ "own-loopback", "connect to the jail's own server", own_loopback, PREDICT_LOOPBACK,
	  .guard = "network namespace" },
	{ 0 },
};
