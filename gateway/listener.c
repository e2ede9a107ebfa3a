#include "gateway/listener.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "gateway/oauth.h"
#include "gateway/origin.h"
#include "gateway/proxy/proxy.h"
#include "gateway/relay.h"
#include "gateway/reply.h"
#include "gateway/upstream.h"

/* h2o holds a whole body before anyone is authenticated, so their product bounds its memory. */
#define MAX_BODY ((size_t)2 << 20)
#define MAX_CONNECTIONS 256

#define OWN_PREFIX "/gatelatch/"

struct listener {
	struct gate *gate;
	struct oauth oauth;
	struct relay *relay;
	struct http_server *server;
	char *url;
	uint16_t port;
};

static void
reply_readiness(const struct gate *gate, struct http_exchange *exchange)
{
	bool upstream = upstream_ready(gate->upstream, NULL);
	bool log = store_writable(gate->store, NULL);
	autobuf struct buf body = { 0 };

	buf_putc(&body, '{');
	emit_bool(&body, "ok", upstream && log);
	emit_bool(&body, "upstream", upstream);
	emit_bool(&body, "log", log);
	buf_puts(&body, "}\n");
	reply_json(exchange, upstream && log ? 200 : 503, buf_slice(&body), 0);
}

static bool
is_route(const struct http_request *request, const char *method, const char *path)
{
	return slice_is(request->path, path) &&
	       slice_is(slice_is(request->method, "HEAD") ? SLICE("GET") : request->method, method);
}

static void
on_request(void *ctx, struct http_exchange *exchange, const struct http_request *request)
{
	struct listener *listener = ctx;
	struct gate *gate = listener->gate;
	struct error err;

	/* Probes come under any name, and learn nothing. */
	if (is_route(request, "GET", OWN_PREFIX "healthz")) {
		reply_json(exchange, 200, SLICE("{\"ok\":true}\n"), 0);
	} else if (is_route(request, "GET", OWN_PREFIX "readyz")) {
		reply_readiness(gate, exchange);
	} else if (!origin_check(&gate->config->listen, exchange, request, &err)) {
		gate_refuse(gate, NULL, request->peer, err.reason, err.text);
		reply_refusal(exchange, &(struct refusal){ err.reason, err.text });
	} else if (is_route(request, "POST", OWN_PREFIX "token")) {
		oauth_token(&listener->oauth, exchange, request);
	} else if (is_route(request, "POST", OWN_PREFIX "revoke")) {
		oauth_revoke(&listener->oauth, exchange, request);
	} else if (is_route(request, "GET", OWN_PREFIX "jwks.json")) {
		oauth_jwks(&listener->oauth, exchange);
	} else if (http_has(exchange, "upgrade")) {
		relay_accept(listener->relay, exchange, request);
	} else {
		proxy_serve(gate, exchange, request);
	}
}

static void
on_malformed(void *listener, const char *peer, const char *why)
{
	gate_refuse(((struct listener *)listener)->gate, NULL, peer, REASON_BAD_REQUEST, why);
}

static bool
start_server(struct listener *listener, struct helpers *helpers, struct error *err)
{
	const struct listener_config *config = &listener->gate->config->listen;
	const char *address = config->endpoint.text;
	const struct http_options options = {
		.process = PROCESS_FRONT,
		.sockets = { http_bind((const struct sockaddr *)&config->endpoint.address,
		                       config->endpoint.address_len, &listener->port, err) },
		.socket_count = 1,
		.certificate = config->certificate,
		.key = config->key,
		.proxies = config->proxies,
		.max_body = MAX_BODY,
		.max_connections = MAX_CONNECTIONS,
		.handle = on_request,
		.malformed = on_malformed,
		.ctx = listener,
	};

	if (options.sockets[0] < 0 && err->errnum == EADDRINUSE)
		return error_set(err,
		                 "%s is in use; stop what listens there, or change listen.address "
		                 "in gatelatch.yaml",
		                 address);

	if (options.sockets[0] >= 0)
		listener->server = http_serve(listener->gate->loop, helpers, &options, err);
	if (listener->server == NULL)
		return error_wrap(err, "%s", address);
	listener->url = xasprintf("%s://%.*s:%u", config->certificate ? "wss" : "ws",
	                          (int)(strrchr(address, ':') - address), address, listener->port);
	return true;
}

struct listener *
listener_open(struct gate *gate, struct helpers *helpers, struct alerts alerts, struct error *err)
{
	struct listener *listener = NEW(struct listener);

	*listener = (struct listener){ gate, { gate, alerts }, relay_open(gate) };
	if (start_server(listener, helpers, err))
		return listener;
	listener_close(listener);
	return NULL;
}

void
listener_tick(struct listener *listener)
{
	relay_enforce_shares(listener->relay);
}

void
listener_reload(struct listener *listener)
{
	relay_reload(listener->relay);
	http_reload(listener->server);
}

void
listener_stop(struct listener *listener)
{
	http_stop(listener->server);
	relay_stop(listener->relay);
}

void
listener_close(struct listener *listener)
{
	if (listener->server)
		http_close(listener->server);
	relay_close(listener->relay);
	free(listener->url);
	free(listener);
}

uint16_t
listener_port(const struct listener *listener)
{
	return listener->port;
}

struct relay *
listener_relay(const struct listener *listener)
{
	return listener->relay;
}

const char *
listener_url(const struct listener *listener)
{
	return listener->url;
}
