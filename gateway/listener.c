#include "gateway/listener.h"

#include "base/alloc.h"
#include "gateway/origin.h"
#include "gateway/proxy/proxy.h"
#include "gateway/relay/relay.h"

/* h2o holds a whole body before anyone is authenticated, so their product bounds its memory. */
#define MAX_BODY ((size_t)2 << 20)
#define MAX_CONNECTIONS 256

struct listener {
	struct http_server *server;
	char *url;
};

void
listener_reply_retry(struct http_exchange *exchange, int status, struct slice json,
                     int64_t retry_ms)
{
	autofree char *seconds = xasprintf("%d", (int)(retry_ms / SECOND_MS) + 1);
	const struct http_header headers[] = {
		{ "content-type", SLICE("application/json") },
		{ "cache-control", SLICE("no-store") },
		{ "x-content-type-options", SLICE("nosniff") },
		{ "www-authenticate", status == 401 ? SLICE("Bearer") : NO_SLICE },
		{ "retry-after", status == 429 || status == 503 ? slice_of(seconds) : NO_SLICE },
		{ 0 },
	};

	http_reply(exchange, status, headers, json);
}

void
listener_reply_json(struct http_exchange *exchange, int status, struct slice json)
{
	listener_reply_retry(exchange, status, json, 0);
}

static void
reply_error(struct http_exchange *exchange, int status, const struct refusal *refusal)
{
	autobuf struct buf body = { 0 };

	buf_puts(&body, "{\"ok\":false,\"error\":");
	refusal_format(&body, refusal);
	buf_puts(&body, "}\n");
	listener_reply_retry(exchange, status, buf_slice(&body), refusal->retry_ms);
}

void
listener_refuse(struct http_exchange *exchange, const struct refusal *refusal)
{
	reply_error(exchange, refusal_http_status(refusal), refusal);
}

void
listener_not_found(struct daemon *daemon, struct http_exchange *exchange,
                   const struct http_request *request)
{
	autofree char *message = xasprintf("%.*s %.*s is not a route that gatelatch serves",
	                                   SLICE_ARG(slice_head(request->method, 16)),
	                                   SLICE_ARG(slice_head(request->path, 256)));

	gate_refuse(daemon, NULL, request->peer, REASON_DENIED, message);
	reply_error(exchange, 404, &(struct refusal){ REASON_DENIED, message });
}

static const struct own_route *
find_route(const struct http_request *request)
{
	struct slice method = slice_is(request->method, "HEAD") ? SLICE("GET") : request->method;

	for (const struct own_route *route = own_routes; route->path; route++) {
		if (slice_is(request->path, route->path) && slice_is(method, route->method))
			return route;
	}
	return NULL;
}

static void
on_request(void *ctx, struct http_exchange *exchange, const struct http_request *request)
{
	struct daemon *daemon = ctx;
	const struct own_route *route = find_route(request);
	struct error err;

	if (!(route && route->any_host) &&
	    !origin_check(&daemon->config->listen, exchange, request, &err)) {
		gate_refuse(daemon, NULL, request->peer, err.reason, err.text);
		listener_refuse(exchange, &(struct refusal){ err.reason, err.text });
	} else if (route) {
		route->serve(daemon, exchange, request);
	} else if (http_has(exchange, "upgrade")) {
		relay_accept(daemon, exchange, request);
	} else {
		proxy_serve(daemon, exchange, request);
	}
}

static void
on_malformed(void *daemon, const char *peer, const char *why)
{
	gate_refuse(daemon, NULL, peer, REASON_BAD_REQUEST, why);
}

static bool
listener_open(struct daemon *daemon, struct error *err)
{
	const struct listener_config *config = &daemon->config->listen;
	const char *address = config->endpoint.text;
	uint16_t port;
	const struct http_options options = {
		.process = PROCESS_FRONT,
		.sockets = { http_bind((const struct sockaddr *)&config->endpoint.address,
		                       config->endpoint.address_len, &port, err) },
		.socket_count = 1,
		.certificate = config->certificate,
		.key = config->key,
		.max_body = MAX_BODY,
		.max_connections = MAX_CONNECTIONS,
		.handle = on_request,
		.malformed = on_malformed,
		.ctx = daemon,
	};

	if (options.sockets[0] < 0 && err->errnum == EADDRINUSE)
		return error_set(err,
		                 "%s is in use; stop what listens there, or change listen.address "
		                 "in gatelatch.yaml",
		                 address);

	struct http_server *server = options.sockets[0] < 0
	                                 ? NULL
	                                 : http_serve(daemon->loop, daemon->helpers, &options, err);

	if (server == NULL)
		return error_wrap(err, "%s", address);
	daemon->listener = NEW(struct listener);
	daemon->listener->server = server;
	daemon->listener->url = xasprintf("%s://%.*s:%u", config->certificate ? "wss" : "ws",
	                                  (int)(strrchr(address, ':') - address), address, port);
	return true;
}

static void
listener_reloaded(struct daemon *daemon)
{
	http_reload(daemon->listener->server);
}

static void
listener_stop(struct daemon *daemon)
{
	http_stop(daemon->listener->server);
}

static void
listener_close(struct daemon *daemon)
{
	http_close(daemon->listener->server);
	free(daemon->listener->url);
	free(TAKE(daemon->listener));
}

const struct service listener_service = {
	.open = listener_open,
	.reloaded = listener_reloaded,
	.stop = listener_stop,
	.close = listener_close,
};

const char *
listener_url(const struct listener *listener)
{
	return listener->url;
}
