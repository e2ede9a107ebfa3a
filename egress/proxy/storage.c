/* A worker's requests for links, and with them. The core signs and checks each link. */
#include "base/net/http_syntax.h"
#include "egress/proxy/exchange.h"

#define BEARER "Bearer "

/* A link signs no header but Host, and some servers obey others that reach beyond its key. */
static const char *const passed[] = {
	"content-length",
	"transfer-encoding",
	"expect",
	"content-type",
	"content-encoding",
	"content-disposition",
	"content-md5",
	"cache-control",
	"range",
	"if-range",
	"if-match",
	"if-none-match",
	"if-modified-since",
	"if-unmodified-since",
};

bool
storage_serve_link(struct exchange *exchange, struct slice target)
{
	struct conn *conn = exchange->conn;
	struct slice login = http_head_get(buf_slice(&exchange->head), "authorization");
	bool bearer = slice_is_nocase(slice_head(login, strlen(BEARER)), BEARER);
	autobuf struct buf body = { 0 };
	autobuf struct buf out = { 0 };

	if (exchange->request.parser.method != HTTP_POST)
		return egress_refuse(
		    &conn->asked, 405, REASON_BAD_REQUEST,
		    "ask for a link with POST, and then send the file to that link");
	conn_ask(conn, MSG_LINK,
	         json_pack("{so so}", "target", json_text(target), "bearer",
	                   json_text(bearer ? slice_skip(login, strlen(BEARER)) : SLICE(""))));
	conn->recorded = !egress_take_refusal(&conn->asked, conn->answer);
	if (conn->recorded)
		return false;
	json_append(&body, json_object_get(conn->answer, "link"));
	exchange->keep_client &= exchange->request.complete;
	conn->unread = !exchange->request.complete;
	buf_printf(
	    &out,
	    "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: no-store\r\n"
	    "Content-Length: %zu\r\nConnection: %s\r\n\r\n%s\n",
	    body.len + 1, exchange->keep_client ? "keep-alive" : "close", body.data);
	return conn_send(conn, buf_slice(&out)) && exchange->keep_client;
}

bool
storage_trim_head(struct exchange *exchange, struct buf *out)
{
	struct slice rest = buf_slice(&exchange->head), line, name;

	slice_split(&rest, '\n', &line);
	buf_printf(out, "%.*s\n", SLICE_ARG(line));
	while (slice_split(&rest, '\n', &line) && slice_split(&line, ':', &name) && line.ptr) {
		/* Without it the request would mean something else, such as an empty file. */
		if (slice_is_nocase(slice_head(name, strlen("x-amz-")), "x-amz-"))
			return egress_refuse(
			    &exchange->conn->asked, 403, "bad_link",
			    "a link does not cover x-amz- headers; leave them out");
		for (size_t i = 0; i < COUNT(passed); i++)
			if (slice_is_nocase(name, passed[i]))
				buf_printf(out, "%.*s:%.*s\n", SLICE_ARG(name), SLICE_ARG(line));
	}
	exchange->websocket = false;
	return true;
}
