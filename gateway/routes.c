/* gatelatch's own routes on the listener. */
#include "audit/store.h"
#include "base/emit.h"
#include "gateway/listener.h"
#include "gateway/oauth/oauth.h"
#include "gateway/upstream/upstream.h"

static void
healthz(UNUSED struct daemon *daemon, struct http_exchange *exchange,
        UNUSED const struct http_request *request)
{
	listener_reply_json(exchange, 200, SLICE("{\"ok\":true}\n"));
}

static void
readyz(struct daemon *daemon, struct http_exchange *exchange,
       UNUSED const struct http_request *request)
{
	bool upstream = upstream_ready(daemon->upstream, NULL);
	bool log = store_writable(daemon->store, NULL);
	autobuf struct buf body = { 0 };

	buf_putc(&body, '{');
	emit_bool(&body, "ok", upstream && log);
	emit_bool(&body, "upstream", upstream);
	emit_bool(&body, "log", log);
	buf_puts(&body, "}\n");
	listener_reply_json(exchange, upstream && log ? 200 : 503, buf_slice(&body));
}

const struct own_route own_routes[] = {
	{ "GET", OWN_PREFIX "healthz", healthz, .any_host = true },
	{ "GET", OWN_PREFIX "readyz", readyz, .any_host = true },
	{ "POST", OWN_PREFIX "token", oauth_token },
	{ "POST", OWN_PREFIX "revoke", oauth_revoke },
	{ "GET", OWN_PREFIX "jwks.json", oauth_jwks },
	{ 0 },
};
