/* What a connection is for: the proxy, the control plane, or one destination. */
#include <poll.h>

#include "base/net/http_syntax.h"
#include "egress/proxy/exchange.h"

#define PROVIDERS "/providers/"
#define STORAGE "/storage/"
#define ESTABLISHED SLICE("HTTP/1.1 200 Connection established\r\n\r\n")

static bool
refuse(struct conn *conn, const char *why)
{
	return egress_refuse(&conn->asked, 400, REASON_BAD_REQUEST, "%s", why);
}

static void
forget_attempt(struct conn *conn)
{
	conn->asked = (struct egress_request){ conn->asked.allowance, { conn->programs } };
	conn->admitted = false;
}

static bool
forward(struct exchange *exchange, bool to_control_plane)
{
	struct conn *conn = exchange->conn;
	struct attempt *attempt = &conn->asked.attempt;

	attempt->to = exchange->url.to;
	attempt->method = exchange->method;
	buf_truncate(&conn->path, 0);
	if (!url_canonical_path(exchange->url.target, &conn->path))
		return refuse(conn, "servers read this path in different ways; write it without "
		                    "backslashes, bad or doubled escapes, or hidden dot segments");
	attempt->path = conn->path.data;
	return (to_control_plane || egress_match(&conn->asked)) &&
	       conn_admit(conn, exchange->url.tls,
	                  exchange->request.complete && !exchange->websocket,
	                  exchange_is_to_storage(exchange) ? exchange->url.target : NO_SLICE) &&
	       exchange_forward(exchange);
}

static bool
check_host(const struct exchange *exchange)
{
	struct slice written = http_head_get(buf_slice(&exchange->head), "host");
	const struct destination *to = &exchange->url.to;
	struct destination host;

	exchange->conn->asked.attempt.to = *to;
	return !written.ptr ||
	       (destination_parse(written, to->port, &host) && destination_eq(&host, to)) ||
	       egress_refuse(
	           &exchange->conn->asked, 421, "name_mismatch",
	           "the request's Host differs from %s, where it is sent; connect to that "
	           "host itself",
	           destination_format(to, 0).text);
}

/* A request on a connection whose destination is already fixed. */
static bool
serve_pinned_request(struct conn *conn, const struct destination *to)
{
	CLEANUP(exchange_free)
	struct exchange exchange = { conn, .url = { *to, conn->client.ssl } };

	forget_attempt(conn);
	conn->asked.attempt.to = *to;
	if (!exchange_read(&exchange, &exchange.url.target))
		return false;
	/* The parser gives a CONNECT no body, whatever length it declares to the server. */
	if (exchange.request.parser.method == HTTP_CONNECT)
		return refuse(conn, "a tunnel cannot hold another CONNECT");
	if (!slice_starts(exchange.url.target, "/"))
		return refuse(conn, "inside a tunnel, a request's target is a path");
	return check_host(&exchange) && forward(&exchange, false);
}

static bool
end_tls(struct conn *conn, const struct destination *to)
{
	const struct ca *ca = conn->jail->ca;

	conn->client.ssl = ca ? tls_server(&conn->proxy->tls, conn->client.fd, ca, to) : NULL;
	conn->speaks_http = conn_handshake(conn, &conn->client);

	SSL *ssl = conn->client.ssl;

	if (ssl &&
	    !conn_check_name(conn, slice_of(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name))))
		return false;
	return conn->speaks_http ||
	       egress_refuse(
	           &conn->asked, 400, "tls_failed",
	           "TLS with the caller failed: %s; to reach %s, it must trust the jail's CA, "
	           "/etc/gatelatch/ca.pem",
	           tls_fault(ssl), to->host);
}

/* The first byte tells TLS from plain HTTP. It is only peeked at, so that OpenSSL can read it. */
static void
serve_requests_to(struct conn *conn, struct destination to)
{
	char first = 0;

	conn->speaks_http = true;
	conn->client.wants = POLLIN;
	if (conn->client.in.len == 0 && (!conn_wait(conn, conn->proxy->idle_ms) ||
	                                 recv(conn->client.fd, &first, 1, MSG_PEEK) != 1))
		return;
	if (tls_starts(slice_at(&first, 1)) && !end_tls(conn, &to))
		return;
	while (serve_pinned_request(conn, &to))
		continue;
}

/* greeting is what the client waits for, if anything. */
static void
serve_destination(struct conn *conn, struct destination to, struct slice greeting)
{
	struct egress_request *asked = &conn->asked;
	bool reused;

	asked->attempt.to = to;
	conn_hang_up(conn);

	bool inspected = egress_inspects(&conn->jail->allowance.rules, &asked->attempt);

	if (!inspected && !egress_match(asked))
		return;
	/* Plain HTTP is always read, or its Host could choose any site on the server. */
	if (inspected || (!to.literal && to.port == url_usual_port(false))) {
		if (conn_send(conn, greeting))
			serve_requests_to(conn, to);
	} else if (conn_admit(conn, false, false, NO_SLICE) && conn_dial(conn, false, &reused) &&
	           conn_send(conn, greeting)) {
		conn_tunnel(conn, true, NULL, NO_SLICE);
	}
}

/*
 * /providers/NAME/PATH is PATH at that credential's endpoint, and /storage/ gives links. All else
 * is for the gateway.
 */
static bool
serve_control_plane(struct exchange *exchange, struct slice target)
{
	struct conn *conn = exchange->conn;
	struct slice rest = slice_skip(target, strlen(PROVIDERS));
	struct slice after = rest, name;

	if (!conn->jail->has_role)
		return refuse(conn,
		              "this is the jail's proxy, and takes whole URLs; the gateway is "
		              "here only under `jail run --role`");
	if (slice_starts(target, STORAGE))
		return storage_serve_link(exchange, slice_skip(target, strlen(STORAGE)));
	if (!slice_starts(target, PROVIDERS)) {
		exchange->url =
		    (struct url){ conn->jail->listener.to, conn->jail->listener.tls, target };
		return forward(exchange, true);
	}
	slice_split(&after, '/', &name);

	struct slice endpoint = json_slice(json_object_getn(conn->providers, name.ptr, name.len));

	if (!endpoint.ptr || !url_parse(endpoint, &exchange->url))
		return egress_refuse(&conn->asked, 404, REASON_NOT_FOUND,
		                     "a provider is named like its entry under `credentials` in "
		                     "gatelatch.yaml, and there is none for this path");
	exchange->url.target = slice_skip(rest, name.len);
	return forward(exchange, false);
}

static bool
serve_proxy_request(struct conn *conn)
{
	CLEANUP(exchange_free) struct exchange exchange = { conn };
	struct slice target;

	forget_attempt(conn);
	if (!exchange_read(&exchange, &target))
		return false;
	if (exchange.request.parser.method == HTTP_CONNECT) {
		if (!destination_parse(target, 0, &exchange.url.to))
			return refuse(conn, "CONNECT takes HOST:PORT");
		serve_destination(conn, exchange.url.to, ESTABLISHED);
		return false;
	}
	if (slice_starts(target, "/"))
		return serve_control_plane(&exchange, target);
	if (!url_parse(target, &exchange.url))
		return refuse(conn, "the proxy takes http and https URLs without a user");
	return check_host(&exchange) && forward(&exchange, false);
}

void
conn_serve(struct conn *conn)
{
	union ip_socket local;
	uint16_t port;

	if (getsockname(conn->client.fd, &local.any, &(socklen_t){ sizeof(local) }) < 0)
		return;
	/* In the jail, the launcher listens at a rule's address, or at one made up for a name. */
	struct ip ip = ip_of_socket(&local, &port);
	struct destination to = destination_of(ip, port);

	conn->speaks_http = port == EGRESS_PORT || (conn->name[0] && port == url_usual_port(false));
	if (conn->asked.status ||
	    (conn->name[0] && !destination_set_host(&to, slice_of(conn->name))))
		return;
	if (port != EGRESS_PORT)
		serve_destination(conn, to, NO_SLICE);
	else
		while (serve_proxy_request(conn))
			continue;
}
