/* The console's listener and its routes. */
#include <netinet/in.h>

#include "base/alloc.h"
#include "base/random.h"
#include "console/private.h"
#include "gateway/gate.h"
#include "gateway/origin.h"

#define MAX_BODY ((size_t)64 << 10)
#define MAX_CONNECTIONS 128
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define BEARER "Bearer "

static const struct api_route {
	const char *path;
	void (*serve)(const struct visit *visit);
	bool open; /* to those who are not signed in */
} api_routes[] = {
	{ "/api/nonce", serve_nonce, true }, { "/api/sign-in", serve_sign_in, true },
	{ "/api/session", serve_session },   { "/api/sign-out", serve_sign_out },
	{ "/api/call", serve_call },
};

static const struct api_route *
find_route(const struct http_request *request)
{
	for (size_t i = 0; slice_is(request->method, "POST") && i < COUNT(api_routes); i++)
		if (slice_is(request->path, api_routes[i].path))
			return &api_routes[i];
	return NULL;
}

static struct session *
authenticate(const struct visit *visit)
{
	struct slice header = http_get(visit->exchange, "authorization");
	struct session *session =
	    slice_starts(header, BEARER)
	        ? session_find(visit->console, slice_skip(header, strlen(BEARER)))
	        : NULL;

	return session && session->link_life == 0 ? session : NULL;
}

static void
serve_api(struct visit *visit, const struct api_route *route)
{
	struct error err;

	visit->session = route->open ? NULL : authenticate(visit);
	if (!route->open && !visit->session) {
		error_as(&err, REASON_SIGNED_OUT, "the session has ended; sign in again");
		gate_refuse(visit->console->env.gate, NULL, visit->request->peer, err.reason,
		            err.text);
		reply_failure(visit->exchange, 401, &err);
		return;
	}

	json_auto_t *body = json_parse(visit->request->body, &err);

	visit->body = body;
	if (json_is_object(body)) {
		route->serve(visit);
	} else {
		error_as(&err, REASON_USAGE, "the body must be one JSON object");
		reply_failure(visit->exchange, 400, &err);
	}
}

static bool
serve_read(const struct visit *visit)
{
	const struct http_request *request = visit->request;
	autobuf struct buf text = { 0 };

	if (!slice_is(request->method, "GET") && !slice_is(request->method, "HEAD"))
		return false;
	if (!slice_is(request->path, "/metrics"))
		return asset_serve(visit->exchange, request->path);
	visit->console->env.metrics(visit->console->env.ctx, &text);
	reply_body(visit->exchange, 200, METRICS_TYPE, buf_slice(&text));
	return true;
}

static void
on_request(void *ctx, struct http_exchange *exchange, const struct http_request *request)
{
	struct visit visit = { ctx, exchange, request };
	const struct console_env *env = &visit.console->env;
	const struct api_route *route = find_route(request);
	struct error err;

	if (!origin_check(&env->config->console, exchange, request, &err)) {
		gate_refuse(env->gate, NULL, request->peer, err.reason, err.text);
		reply_failure(exchange, 403, &err);
	} else if (route) {
		serve_api(&visit, route);
	} else if (!serve_read(&visit)) {
		error_as(&err, REASON_NOT_FOUND, "the console has no such page");
		reply_failure(exchange, 404, &err);
	}
}

static void
on_malformed(void *ctx, const char *peer, const char *why)
{
	const struct console *console = ctx;

	gate_refuse(console->env.gate, NULL, peer, REASON_BAD_REQUEST, why);
}

static bool
is_localhost(const struct endpoint *endpoint)
{
	struct slice text = slice_of(endpoint->text);

	return slice_starts(text, "127.0.0.1:") || slice_starts(text, "[::1]:") ||
	       slice_starts(text, "localhost:") || slice_starts(text, "0.0.0.0:");
}

char *
console_origin(const struct listener_config *config, unsigned port)
{
	const char *text = config->endpoint.text;
	struct slice host = slice_at(text, (size_t)(strrchr(text, ':') - text));
	autofree char *suffix = xasprintf(":%u", port);

	if (config->origins && config->origins[0])
		return xstrdup(config->origins[0]);
	/* A passkey belongs to a name, never to an address. */
	if (is_localhost(&config->endpoint) || slice_is(host, "[::]"))
		host = SLICE("localhost");
	return xasprintf("%s://%.*s%s", config->certificate ? "https" : "http", SLICE_ARG(host),
	                 port == (config->certificate ? 443 : 80) ? "" : suffix);
}

/* A browser may take either address for localhost: whoever had the other would get the links. */
static bool
bind_twin(struct http_options *options, const struct endpoint *endpoint, uint16_t port,
          struct error *err)
{
	struct sockaddr_in four = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (!is_localhost(endpoint))
		return true;
	options->sockets[1] = endpoint->address.ss_family == AF_INET
	                          ? http_bind((struct sockaddr *)&six, sizeof(six), &port, err)
	                          : http_bind((struct sockaddr *)&four, sizeof(four), &port, err);
	options->socket_count += options->sockets[1] >= 0;
	return options->sockets[1] >= 0 || err->errnum == EADDRNOTAVAIL ||
	       err->errnum == EAFNOSUPPORT;
}

static bool
start_server(struct console *console, struct error *err)
{
	const struct console_env *env = &console->env;
	const struct listener_config *config = &env->config->console;
	const struct endpoint *endpoint = &config->endpoint;
	uint16_t port;
	struct http_options options = {
		.process = PROCESS_CONSOLE,
		.sockets = { http_bind((const struct sockaddr *)&endpoint->address,
		                       endpoint->address_len, &port, err) },
		.socket_count = 1,
		.certificate = config->certificate,
		.key = config->key,
		.proxies = config->proxies,
		.max_body = MAX_BODY,
		.max_connections = MAX_CONNECTIONS,
		.handle = on_request,
		.malformed = on_malformed,
		.ctx = console,
	};

	if (options.sockets[0] < 0 || !bind_twin(&options, endpoint, port, err)) {
		cleanup_close(&options.sockets[0]);
		return false;
	}
	console->origin = console_origin(config, port);
	console->server = http_serve(env->loop, env->helpers, &options, err);
	return console->server != NULL;
}

void
console_stop(struct console *console)
{
	http_stop(console->server);
}

void
console_close(struct console *console)
{
	for (struct session *each = TAILQ_FIRST(&console->sessions), *next; each; each = next) {
		next = TAILQ_NEXT(each, entry);
		session_end(console, each);
	}
	if (console->server)
		http_close(console->server);
	json_decref(console->spent_nonces);
	free(console->origin);
	free(console);
}

struct console *
console_open(const struct console_env *env, struct error *err)
{
	const struct endpoint *endpoint = &env->config->console.endpoint;
	struct console *console = NEW(struct console);

	console->env = *env;
	console->spent_nonces = json_object();
	TAILQ_INIT(&console->sessions);
	random_bytes(console->nonce_key, sizeof(console->nonce_key));
	if (start_server(console, err))
		return console;
	console_close(console);
	if (err->errnum == EADDRINUSE)
		error_set(err,
		          "the port of %s is in use; stop what listens there, or change "
		          "console.address in gatelatch.yaml",
		          endpoint->text);
	else
		error_wrap(err, "the console at %s", endpoint->text);
	return NULL;
}

void
console_tick(struct console *console)
{
	sessions_sweep(console);
	nonces_sweep(console);
}

void
console_reload(struct console *console)
{
	http_reload(console->server);
}
