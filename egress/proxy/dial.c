/* From an admitted attempt to a connected server. The core dials each address. */
#include <netdb.h>
#include <poll.h>

#include "base/clock.h"
#include "egress/proxy/conn.h"

struct addresses {
	struct ip each[MAX_ADDRESSES];
	size_t count;
	int fault; /* of getaddrinfo */
};

static void
resolve(const struct destination *to, struct addresses *found)
{
	struct addrinfo *list;

	if (to->literal) {
		found->each[found->count++] = to->ip;
		return;
	}
	found->fault =
	    getaddrinfo(to->host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list);
	if (found->fault)
		return;
	for (struct addrinfo *at = list; at && found->count < MAX_ADDRESSES; at = at->ai_next)
		found->each[found->count++] = ip_of_socket(at->ai_addr, NULL);
	freeaddrinfo(list);
}

/* 0, or an errno. */
static int
await_server(struct conn *conn, int64_t ms)
{
	int fault = 0;

	wire_close(&conn->server);
	conn->server.fd = conn->answer_fd;
	if (conn->server.fd < 0)
		return (int)json_get_int(conn->answer, "errno", EMFILE);
	conn->server.wants = POLLOUT;
	if (!conn_wait(conn, ms) || getsockopt(conn->server.fd, SOL_SOCKET, SO_ERROR, &fault,
	                                       &(socklen_t){ sizeof(fault) }) < 0)
		return errno;
	return fault;
}

static bool
fail_to_connect(struct conn *conn, int fault)
{
	struct authority to = destination_format(&conn->asked.attempt.to, 0);

	return egress_refuse(&conn->asked, fault == ETIMEDOUT ? 504 : 502, "unreachable",
	                     "cannot connect to %s%s: %s", conn->parent ? "the proxy " : "",
	                     conn->parent ? json_get_str(conn->parent, "name") : to.text,
	                     strerror(fault));
}

/* A name without an address is tried too: behind a company's proxy, only that may know it. */
static bool
connect_any(struct conn *conn, const struct addresses *found)
{
	int64_t deadline = clock_steady() + conn->proxy->connect_ms;
	size_t tries = found->count ?: 1;
	json_auto_t *first_refusal = NULL;
	int fault = 0;

	for (size_t i = 0; i < tries && !conn->cut; i++) {
		int64_t share = (deadline - clock_steady()) / (int64_t)(tries - i);

		conn_ask(conn, MSG_DIAL,
		         json_pack("{ss*}", "address",
		                   found->count ? ip_format(found->each[i]).text : NULL));
		if (json_object_get(conn->answer, "status")) {
			first_refusal = first_refusal ?: json_incref(conn->answer);
			continue;
		}
		json_decref(conn->parent);
		conn->parent = json_incref(json_object_get(conn->answer, "parent"));
		if (found->fault && !conn->parent)
			return egress_refuse(&conn->asked, 502, "name_not_found",
			                     "cannot resolve %s: %s", conn->asked.attempt.to.host,
			                     gai_strerror(found->fault));
		if ((fault = await_server(conn, share > 0 ? share : 1)) == 0)
			return true;
	}
	if (conn->cut || (fault == 0 && !egress_take_refusal(&conn->asked, first_refusal)))
		return false;
	return fail_to_connect(conn, fault);
}

/* The daemon's own listener has a certificate for its public name, and is reached by address. */
static bool
secure(struct conn *conn)
{
	const struct destination *to = &conn->asked.attempt.to;

	/* A server never speaks first in TLS, so what came after a proxy's answer is not its. */
	buf_truncate(&conn->server.in, 0);
	conn->server.ssl =
	    tls_client(&conn->proxy->tls, conn->server.fd, conn->asked.rule ? to : NULL);
	if (conn_handshake(conn, &conn->server))
		return true;
	if (errno == ETIMEDOUT)
		return egress_refuse(&conn->asked, 504, "timeout", "%s does not answer TLS",
		                     to->host);
	return egress_refuse(&conn->asked, 502, "tls_failed",
	                     "TLS to %s failed: %s; a private CA goes in egress.trust", to->host,
	                     tls_fault(conn->server.ssl));
}

/* A server that has sent bytes unasked, or closed, is not used again. */
static bool
can_reuse(struct conn *conn, bool tls)
{
	bool idle = conn->server.fd >= 0 && conn->server.in.len == 0 &&
	            conn->dialled_rule == conn->asked.rule && (conn->server.ssl != NULL) == tls &&
	            destination_eq(&conn->dialled_to, &conn->asked.attempt.to) &&
	            wire_read(&conn->server) == IO_WAIT;

	conn->server.wants = 0;
	return idle;
}

bool
conn_dial(struct conn *conn, bool tls, bool *reused)
{
	struct addresses found = { 0 };

	*reused = can_reuse(conn, tls);
	if (*reused)
		return true;
	conn_hang_up(conn);
	resolve(&conn->asked.attempt.to, &found);
	if (!connect_any(conn, &found) ||
	    (conn->parent && (tls || !conn->asked.attempt.method) && !parent_tunnel(conn)) ||
	    (tls && !secure(conn)))
		return false;
	conn->dialled = true;
	conn->dialled_to = conn->asked.attempt.to;
	conn->dialled_rule = conn->asked.rule;
	return true;
}
