/* The core connects for the proxy, so that the address which is checked is the one dialled. */
#include <netinet/tcp.h>

#include "agent/network/private.h"
#include "base/net/reserve.h"

struct destination
listener_destination(const struct networks_env *env)
{
	struct ip ip = ip_of_socket(&env->config->listen.endpoint.address, NULL);

	/* One that listens everywhere is reached on loopback. */
	if (ip_classify(ip) == IP_RESERVED &&
	    !ip_parse(slice_of(ip_is_v4(ip) ? "127.0.0.1" : "::1"), &ip))
		abort();
	return destination_of(ip, env->listener_port);
}

/* Only an address of this host can be bound. In doubt, it is one. */
static bool
is_this_host(struct ip ip)
{
	union ip_socket address;
	socklen_t len = ip_to_socket(ip, 0, &address);
	autoclose int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd < 0 || bind(fd, &address.any, len) == 0 || errno != EADDRNOTAVAIL;
}

static bool
is_own_port(const struct networks_env *env, struct ip ip, uint16_t port)
{
	const struct endpoint *gateway = &env->config->upstream.endpoint;

	if (port == gateway->port && ip_eq(ip, ip_of_socket(&gateway->address, NULL)))
		return true;
	return (port == gateway->port || port == listener_destination(env).port ||
	        port == env->config->console.endpoint.port) &&
	       is_this_host(ip);
}

bool
dial_allowed(const struct networks_env *env, struct egress_request *request, struct ip ip)
{
	const struct attempt *attempt = &request->attempt;
	autobuf struct buf rule = { 0 };

	if (attempt->to.literal && !ip_eq(ip, attempt->to.ip))
		return egress_refuse(request, 403, REASON_BAD_REQUEST, "%s is another address",
		                     ip_format(ip).text);
	if (request->rule == NULL)
		return true;
	if (is_own_port(env, ip, attempt->to.port))
		return egress_refuse(
		    request, 403, "own_port",
		    "%s is the gateway's or gatelatch's own, which no rule opens; use "
		    "`jail run --role`",
		    destination_format(&attempt->to, 0).text);
	if (egress_may_dial(&request->allowance->rules, request->rule, attempt, ip))
		return true;
	egress_suggest(&rule, attempt, &ip);
	return egress_refuse(request, 403, "address_not_public",
	                     "%s resolves to the %s address %s, which its rule must name: %s",
	                     attempt->to.host, ip_class_names[ip_classify(ip)], ip_format(ip).text,
	                     buf_str(&rule));
}

int
dial_start(struct ip ip, uint16_t port)
{
	union ip_socket address;
	socklen_t len = ip_to_socket(ip, port, &address);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || (reserve_allows(fd, RANK_OTHER) &&
	               setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0 &&
	               (connect(fd, &address.any, len) == 0 || errno == EINPROGRESS)))
		return fd;

	int fault = errno;

	close(fd);
	errno = fault;
	return -1;
}
