/* From an admitted attempt to a connected server. The address checked is the one dialled. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "base/net/reserve.h"
#include "gateway/egress/conn.h"

#define MAX_ADDRESSES 8

struct addresses {
	struct ip each[MAX_ADDRESSES];
	size_t count;
};

static bool
resolve(struct plea *plea, struct addresses *found)
{
	const struct destination *to = &plea->attempt.to;
	struct addrinfo *list;

	if (to->literal) {
		found->each[found->count++] = to->ip;
		return true;
	}
	int fault =
	    getaddrinfo(to->host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list);

	if (fault)
		return plea_refuse(plea, 502, "name_not_found", "cannot resolve %s: %s", to->host,
		                   gai_strerror(fault));
	for (struct addrinfo *at = list; at && found->count < MAX_ADDRESSES; at = at->ai_next)
		found->each[found->count++] = ip_of_socket(at->ai_addr, NULL);
	freeaddrinfo(list);
	return true;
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
is_own_port(const struct conn *conn, struct ip ip, uint16_t port)
{
	const struct config *config = conn->egress->daemon->config;
	const struct endpoint *gateway = &config->upstream.endpoint;

	if (port == gateway->port && ip_eq(ip, ip_of_socket(&gateway->address, NULL)))
		return true;
	return (port == gateway->port || port == conn->front.port ||
	        port == config->console.endpoint.port) &&
	       is_this_host(ip);
}

static bool
may_dial(const struct conn *conn, struct ip ip)
{
	const struct plea *plea = &conn->plea;

	return !plea->rule ||
	       (egress_may_dial(&plea->outlet->rules, plea->rule, &plea->attempt, ip) &&
	        !is_own_port(conn, ip, plea->attempt.to.port));
}

static bool
refuse_address(struct conn *conn, struct ip ip)
{
	const struct attempt *attempt = &conn->plea.attempt;
	autobuf struct buf rule = { 0 };

	if (is_own_port(conn, ip, attempt->to.port))
		return plea_refuse(
		    &conn->plea, 403, "own_port",
		    "%s is the gateway's or gatelatch's own, which no rule opens; use "
		    "`jail run --role`",
		    destination_format(&attempt->to, 0).text);
	egress_suggest(&rule, attempt, &ip);
	return plea_refuse(&conn->plea, 403, "address_not_public",
	                   "%s resolves to the %s address %s, which its rule must name: %s",
	                   attempt->to.host, ip_class_names[ip_classify(ip)], ip_format(ip).text,
	                   buf_str(&rule));
}

/* 0, or an errno. */
static int
connect_to(struct conn *conn, struct ip ip, int64_t ms)
{
	union ip_socket address;
	socklen_t len = ip_to_socket(ip, conn->plea.attempt.to.port, &address);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int fault = 0;

	wire_close(&conn->server);
	if (fd >= 0 && !reserve_allows(fd, RANK_OTHER)) {
		close(fd);
		return EMFILE;
	}
	conn->server.fd = fd;
	conn->address = ip;
	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0 ||
	    (connect(fd, &address.any, len) < 0 && errno != EINPROGRESS))
		return errno;
	conn->server.wants = POLLOUT;
	if (!conn_wait(conn, ms) ||
	    getsockopt(fd, SOL_SOCKET, SO_ERROR, &fault, &(socklen_t){ sizeof(fault) }) < 0)
		return errno;
	return fault;
}

static bool
connect_any(struct conn *conn, const struct addresses *found)
{
	int64_t deadline = clock_steady() + conn->egress->connect_ms;
	int fault = 0;

	for (size_t i = 0; i < found->count && !conn->cut; i++) {
		int64_t share = (deadline - clock_steady()) / (int64_t)(found->count - i);

		if (may_dial(conn, found->each[i]) &&
		    (fault = connect_to(conn, found->each[i], share > 0 ? share : 1)) == 0)
			return true;
	}
	if (conn->cut)
		return false;
	if (fault == 0)
		return refuse_address(conn, found->each[0]);
	return plea_refuse(&conn->plea, fault == ETIMEDOUT ? 504 : 502, "unreachable",
	                   "cannot connect to %s: %s",
	                   destination_format(&conn->plea.attempt.to, 0).text, strerror(fault));
}

/* The daemon's own listener has a certificate for its public name, and is reached by address. */
static bool
secure(struct conn *conn)
{
	const struct destination *to = &conn->plea.attempt.to;

	conn->server.ssl =
	    tls_client(&conn->egress->tls, conn->server.fd, conn->plea.rule ? to : NULL);
	if (conn_handshake(conn, &conn->server))
		return true;
	if (errno == ETIMEDOUT)
		return plea_refuse(&conn->plea, 504, "timeout", "%s does not answer TLS", to->host);
	return plea_refuse(&conn->plea, 502, "tls_failed",
	                   "TLS to %s failed: %s; a private CA goes in egress.trust", to->host,
	                   tls_fault(conn->server.ssl));
}

/* A server that has spoken out of turn, or closed, is not used again. */
static bool
can_reuse(struct conn *conn, bool tls)
{
	bool idle = conn->server.fd >= 0 && conn->server.in.len == 0 &&
	            conn->leg.rule == conn->plea.rule && (conn->server.ssl != NULL) == tls &&
	            destination_eq(&conn->leg.attempt.to, &conn->plea.attempt.to) &&
	            wire_read(&conn->server) == IO_WAIT;

	conn->server.wants = 0;
	return idle;
}

bool
conn_dial(struct conn *conn, bool tls, bool *reused)
{
	const struct plea *plea = &conn->plea;
	struct addresses found = { 0 };

	*reused = can_reuse(conn, tls);
	if (*reused)
		return true;
	conn_hang_up(conn);
	if (!resolve(&conn->plea, &found) || !connect_any(conn, &found) || (tls && !secure(conn)))
		return false;
	conn->leg = (struct plea){ .outlet = plea->outlet,
		                   .attempt = { plea->attempt.programs, plea->attempt.to },
		                   .rule = plea->rule };
	conn->dialled_at = clock_steady();
	return true;
}
