#include "egress/proxy/exchange.h"

#include <ctype.h>

#include "base/net/http_syntax.h"
#include "egress/proxy/swap.h"

#define UPGRADE_LINES "Connection: Upgrade\r\nUpgrade: websocket\r\n"

void
exchange_free(struct exchange *exchange)
{
	buf_free(&exchange->head);
	buf_wipe(&exchange->conn->key);
	http_message_free(&exchange->request);
	http_message_free(&exchange->response);
}

static bool
refuse_request(struct conn *conn, const char *fault)
{
	return egress_refuse(&conn->asked, 400, REASON_BAD_REQUEST,
	                     "this is not a good HTTP request: %s", fault);
}

static bool
await_head(struct conn *conn, size_t *len)
{
	const struct buf *in = &conn->client.in;

	while ((*len = http_head_len(buf_slice(in))) == 0) {
		if (in->len > 0 && (!isupper((unsigned char)in->data[0]) ||
		                    slice_has(buf_slice(in), SLICE("\n\n"))))
			return refuse_request(conn, "it has no method, or its lines lack CRLF");
		if (in->len > MAX_HEAD)
			return refuse_request(conn, "its head is too long");

		enum io io = wire_read(&conn->client);

		if (io != IO_MOVED && (io != IO_WAIT || !conn_wait(conn, conn->proxy->idle_ms)))
			return in->len > 0 && refuse_request(conn, "it ends within its head");
	}
	return true;
}

bool
exchange_read(struct exchange *exchange, struct slice *target)
{
	struct conn *conn = exchange->conn;
	const http_parser *parser = &exchange->request.parser;
	size_t len;

	if (!await_head(conn, &len))
		return false;
	buf_add(&exchange->head, slice_head(buf_slice(&conn->client.in), len));
	buf_consume(&conn->client.in, len);

	struct slice head = buf_slice(&exchange->head);
	const char *fault = http_message_begin(&exchange->request, HTTP_REQUEST, head);

	if (fault)
		return refuse_request(conn, fault);
	exchange->method = http_method_str(parser->method);
	exchange->keep_client = http_should_keep_alive(parser);
	/* Any other protocol, such as h2c, would carry requests that no rule has seen. */
	exchange->websocket = exchange->request.complete && parser->method == HTTP_GET &&
	                      slice_is_nocase(http_head_get(head, "upgrade"), "websocket");
	head = slice_skip(head, strlen(exchange->method) + 1);
	return (slice_split(&head, ' ', target) && target->len > 0) ||
	       refuse_request(conn, "it has no target");
}

static struct slice
swaps_of(const struct exchange *exchange)
{
	return exchange->swaps ? buf_slice(&exchange->conn->key) : NO_SLICE;
}

static bool
write_request_head(struct exchange *exchange)
{
	struct egress_request *asked = &exchange->conn->asked;
	const struct url *url = &exchange->url;
	const char *key_header = json_get_str(exchange->conn->answer, "header");
	struct slice swaps = swaps_of(exchange);
	struct slice plain_key = swaps.len ? NO_SLICE : buf_slice(&exchange->conn->key),
	             key = NO_SLICE;
	CLEANUP(buf_wipe) struct buf head = { 0 };
	struct buf *out = &exchange->request.out;
	/* What would change the request that the rule saw; then what could hide a key's echo. */
	const char *const except[] = {
		"host",
		"x-http-method-override",
		"x-http-method",
		"x-method-override",
		"x-original-url",
		"x-rewrite-url",
		"x-forwarded-host",
		"forwarded",
		swaps.len ? "" : key_header,
		"accept-encoding",
		"range",
		"request-range",
		"sec-websocket-extensions",
		NULL,
	};

	buf_printf(out, "%s ", exchange->method);
	if ((asked->rule && asked->rule->paths) || !slice_starts(url->target, "/"))
		buf_printf(out, "%s%.*s", asked->attempt.path, SLICE_ARG(url_query(url->target)));
	else
		swap_target(out, url->target, swaps);
	buf_printf(out, " HTTP/1.%d\r\nHost: %s\r\n", exchange->request.parser.http_minor > 0,
	           destination_format(&url->to, url_usual_port(url->tls)).text);
	if (swaps.len > 0)
		swap_headers(&head, buf_slice(&exchange->head), swaps);
	else if (exchange_is_to_storage(exchange) && !storage_trim_head(exchange, &head))
		return false;
	http_message_copy_headers(&exchange->request, buf_slice(head.len ? &head : &exchange->head),
	                          except);
	slice_split(&plain_key, '\n', &key);
	if (exchange->conn->key.len > 0)
		buf_puts(out, "Accept-Encoding: identity\r\n");
	if (key_header)
		buf_printf(out, "%s: %s%.*s\r\n", key_header,
		           json_get_str(exchange->conn->answer, "prefix"), SLICE_ARG(key));
	/* A server that answers without reading the body would take it for the next request. */
	exchange->last =
	    !exchange->request.complete && asked->rule && egress_rule_inspects(asked->rule);
	if (exchange->last)
		buf_puts(out, "Connection: close\r\n");
	buf_puts(out, exchange->websocket ? UPGRADE_LINES "\r\n" : "\r\n");
	swap_mask_all(&exchange->response.secrets, swaps);
	masker_add(&exchange->response.secrets, key);
	if (!slice_eq(plain_key, key))
		masker_add(&exchange->response.secrets, plain_key);
	exchange->response.bodyless = exchange->request.parser.method == HTTP_HEAD;
	return egress_spend(asked, out->len);
}

static enum io
fail_response(struct exchange *exchange, const char *fault)
{
	struct conn *conn = exchange->conn;

	egress_refuse(&conn->asked, 502, "bad_response", "the answer of %s is not good HTTP: %s",
	              exchange->url.to.host, fault);
	return IO_FAILED;
}

static enum io
take_response_head(struct exchange *exchange, struct slice head)
{
	struct http_message *response = &exchange->response;
	const char *fault = http_message_begin(response, HTTP_RESPONSE, head);
	unsigned status = response->parser.status_code;
	struct slice rest = head, line;

	if (fault || (status == 101 && !exchange->websocket))
		return fail_response(exchange, fault ? fault : "an upgrade that was not asked for");
	if (!parent_accepted(exchange, status))
		return IO_FAILED;
	exchange->responded = status >= 200 || status == 101;
	slice_split(&rest, '\n', &line);
	buf_printf(&response->out, "%.*s\n", SLICE_ARG(line));
	http_message_copy_headers(response, head, (const char *const[]){ NULL });
	if (status >= 200) {
		exchange->keep_client &=
		    http_message_is_framed(response) && exchange->request.complete;
		buf_printf(&response->out, "Connection: %s\r\n",
		           exchange->keep_client ? "keep-alive" : "close");
	}
	buf_puts(&response->out, status == 101 ? UPGRADE_LINES "\r\n" : "\r\n");
	mask_bytes(&response->secrets, response->out.data, response->out.len);
	buf_consume(&exchange->conn->server.in, head.len);
	exchange->conn->answering = exchange->responded;
	return IO_MOVED;
}

static enum io
flush(struct wire *to, struct buf *out, int64_t *total)
{
	struct slice rest = buf_slice(out);
	enum io io = wire_write(to, &rest);

	*total += (int64_t)(out->len - rest.len);
	buf_consume(out, out->len - rest.len);
	return io;
}

static enum io
read_response(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	enum io io = wire_read(&conn->server);

	if (io == IO_MOVED || io == IO_WAIT)
		return io;
	if (io == IO_END && exchange->responded &&
	    http_message_feed(&exchange->response, &conn->server.in))
		return IO_MOVED;
	/* A kept connection may close at any time. Doing the same makes the client try again. */
	if (exchange->reused && !exchange->responded)
		return IO_FAILED;
	return fail_response(exchange, "it ends too soon");
}

static enum io
advance_response(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	struct http_message *response = &exchange->response;
	struct buf *in = &conn->server.in;
	size_t head = exchange->responded ? 0 : http_head_len(buf_slice(in));

	if (head > 0 && response->out.len == 0)
		return take_response_head(exchange, slice_head(buf_slice(in), head));
	/* Before the flush, so that a small response leaves in one piece. */
	if (exchange->responded && !response->complete && in->len > 0)
		return http_message_feed(response, in) ? IO_MOVED
		                                       : fail_response(exchange, "a bad body");
	if (response->out.len > 0)
		return flush(&conn->client, &response->out, &conn->received);
	if (exchange->responded && response->complete)
		return IO_END;
	return in->len > MAX_HEAD ? fail_response(exchange, "its head is too long")
	                          : read_response(exchange);
}

/* IO_END also when the server stops reading, since it may yet say why. */
static enum io
advance_request(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	struct http_message *request = &exchange->request;
	size_t before = request->out.len;

	if (!request->complete && conn->client.in.len > 0) {
		bool good = http_message_feed(request, &conn->client.in) ||
		            refuse_request(conn, "a bad body");

		return good && egress_spend(&conn->asked, request->out.len - before) ? IO_MOVED
		                                                                     : IO_FAILED;
	}
	if (before > 0) {
		enum io io = flush(&conn->server, &request->out, &conn->sent);

		return io == IO_FAILED ? IO_END : io;
	}
	if (request->complete)
		return IO_END;
	enum io io = wire_read(&conn->client);

	if (io == IO_END)
		refuse_request(conn, "it ends within its body");
	return io == IO_END ? IO_FAILED : io;
}

/* Both at once: a server may answer, or ask to continue, before it has the whole body. */
static bool
relay(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	enum io up = IO_MOVED;

	while (!conn->cut) {
		conn->client.wants = conn->server.wants = 0;
		up = up == IO_END ? IO_END : advance_request(exchange);

		enum io down = up == IO_FAILED ? IO_FAILED : advance_response(exchange);

		if (down == IO_END || down == IO_FAILED)
			return down == IO_END;
		if (up != IO_MOVED && down != IO_MOVED && !conn_wait(conn, conn->proxy->idle_ms))
			return !conn->cut &&
			       egress_refuse(&conn->asked, 504, "timeout",
			                     "%s was silent for longer than egress.idleTimeout",
			                     exchange->url.to.host);
	}
	return false;
}

bool
exchange_forward(struct exchange *exchange)
{
	struct conn *conn = exchange->conn;
	const struct http_message *request = &exchange->request;

	exchange->swaps = json_object_get(conn->answer, "swaps");
	if (!write_request_head(exchange) || !conn_dial(conn, exchange->url.tls, &exchange->reused))
		return false;
	if (conn->parent && !exchange->url.tls)
		parent_address_request(exchange);
	if (!relay(exchange))
		return false;
	conn->answering = false;
	conn->unread = !request->complete;
	if (exchange->response.parser.status_code == 101) {
		/* Only a request with a key has lost the extensions that would hide an echo. */
		conn_tunnel(conn, false, conn->key.len > 0 ? &exchange->response.secrets : NULL,
		            swaps_of(exchange));
		return false;
	}
	if (exchange->last || request->out.len > 0 ||
	    !http_should_keep_alive(&exchange->response.parser))
		wire_close(&conn->server);
	return exchange->keep_client;
}
