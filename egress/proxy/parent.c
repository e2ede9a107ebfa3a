/* Speaking to a company's proxy, which the core has dialled in place of the server. */
#include "base/net/http_syntax.h"
#include "egress/proxy/exchange.h"

#define LOGIN_NEEDED 407

static void
add_login(const struct conn *conn, struct buf *out)
{
	const char *login = json_get_str(conn->parent, "login");

	if (login)
		buf_printf(out, "Proxy-Authorization: Basic %s\r\n", login);
}

static bool
parent_refuse(struct conn *conn, int status)
{
	return egress_refuse(
	    &conn->asked, 502, "proxy_refused", "the proxy %s answers %d for %s; %s",
	    json_get_str(conn->parent, "name"), status,
	    destination_format(&conn->asked.attempt.to, 0).text,
	    status == LOGIN_NEEDED ? "check the user and password in egress.proxy"
	                           : "ask who runs it, or add the host to egress.noProxy");
}

/* The length of the answer's head; or 0. */
static size_t
ask(struct conn *conn, struct slice request)
{
	struct wire *server = &conn->server;
	size_t len;

	while ((len = http_head_len(buf_slice(&server->in))) == 0) {
		enum io io = request.len > 0 ? wire_write(server, &request) : wire_read(server);

		if (server->in.len > MAX_HEAD ||
		    (io != IO_MOVED &&
		     (io != IO_WAIT || !conn_wait(conn, conn->proxy->connect_ms))))
			return 0;
	}
	return len;
}

bool
parent_tunnel(struct conn *conn)
{
	struct authority to = destination_format(&conn->asked.attempt.to, 0);
	CLEANUP(buf_wipe) struct buf request = { 0 };

	buf_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", to.text, to.text);
	add_login(conn, &request);
	buf_puts(&request, "\r\n");

	size_t len = ask(conn, buf_slice(&request));
	int status = len > 0 ? http_head_status(buf_slice(&conn->server.in)) : 0;

	buf_consume(&conn->server.in, len);
	if (status == 0)
		return !conn->cut &&
		       egress_refuse(&conn->asked, 502, "unreachable",
		                     "the proxy %s gives no HTTP answer for %s; check egress.proxy",
		                     json_get_str(conn->parent, "name"), to.text);
	return status / 100 == 2 || parent_refuse(conn, status);
}

void
parent_address_request(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	CLEANUP(buf_wipe) struct buf old = exchange->request.out;
	struct slice rest = slice_skip(buf_slice(&old), strlen(exchange->method) + 1), line;
	struct buf *out = &exchange->request.out;

	*out = (struct buf){ 0 };
	slice_split(&rest, '\n', &line);
	buf_printf(out, "%s http://%s%.*s\n", exchange->method,
	           destination_format(&exchange->url.to, url_usual_port(false)).text,
	           SLICE_ARG(line));
	add_login(conn, out);
	buf_add(out, rest);
	/* A proxy's error page may quote the request. */
	masker_add(&exchange->response.secrets, json_slice(json_object_get(conn->parent, "login")));
}

bool
parent_accepted(struct exchange *exchange, unsigned status)
{
	return !exchange->conn->parent || exchange->url.tls || status != LOGIN_NEEDED ||
	       parent_refuse(exchange->conn, LOGIN_NEEDED);
}
