/* The core's side of a front or console process, whose every message it checks. */
#include "gateway/exchange.h"

#include <ctype.h>
#include <fcntl.h>
#include <netinet/in.h>

#include "base/alloc.h"
#include "base/net/http_syntax.h"
#include "gateway/forwarded.h"

#define MAX_ADDRESS_TEXT 64

struct http_server {
	struct loop *loop;
	struct http_options options;
	struct helper *helper;
	LIST_HEAD(, http_exchange) exchanges;
	size_t counts[2]; /* of requests, and of upgrades */
	bool stopping;
};

struct http_exchange {
	struct http_server *server;
	int64_t id;
	LIST_ENTRY(http_exchange) link;
	struct timer disposal; /* running once it has ended */

	json_t *fields;
	struct buf text; /* its headers, then its body */
	struct slice headers;
	char *client; /* as a trusted proxy names it; or NULL */
	struct http_request request;

	loop_fn *gone, *more;
	http_upgraded_fn *upgraded;
	void *ctx;
	size_t backlog;
};

static size_t
find_header(const struct http_exchange *exchange, const char *name, struct slice *value)
{
	struct slice rest = exchange->headers, line, key;
	size_t count = 0;

	while (slice_split(&rest, '\n', &line)) {
		if (slice_split(&line, ':', &key) && slice_is(key, name)) {
			*value = slice_trim(line);
			count++;
		}
	}
	return count;
}

struct slice
http_get(const struct http_exchange *exchange, const char *name)
{
	struct slice value = NO_SLICE;

	return find_header(exchange, name, &value) == 1 ? value : NO_SLICE;
}

struct slice
http_headers(const struct http_exchange *exchange)
{
	return exchange->headers;
}

bool
http_has(const struct http_exchange *exchange, const char *name)
{
	struct slice value;

	return find_header(exchange, name, &value) > 0;
}

static void
dispose(void *ctx)
{
	autofree struct http_exchange *exchange = ctx;

	LIST_REMOVE(exchange, link);
	timer_stop(&exchange->disposal);
	json_decref(exchange->fields);
	free(exchange->client);
	buf_wipe(&exchange->text);
}

/* It is freed later, since its handler may still be reading the request. */
static void
end(struct http_exchange *exchange)
{
	if (exchange->disposal.running)
		return;
	exchange->server->counts[exchange->upgraded != NULL]--;
	timer_start(&exchange->disposal, exchange->server->loop, 0, dispose, exchange);
}

/* Takes the reference to fields. */
static void
tell(const struct http_exchange *exchange, enum message_type type, json_t *fields,
     struct slice payload)
{
	json_object_set_new(fields, "id", json_integer(exchange->id));
	helper_send(exchange->server->helper, (struct message){ type, fields, payload });
}

static void
tell_head(const struct http_exchange *exchange, enum message_type type, json_t *fields,
          const struct http_header *headers)
{
	autobuf struct buf lines = { 0 };

	for (; headers && headers->name; headers++) {
		if (http_value_ok(headers->value))
			buf_printf(&lines, "%s:%.*s\n", headers->name, SLICE_ARG(headers->value));
	}
	tell(exchange, type, fields, buf_slice(&lines));
}

void
http_vouch(struct http_exchange *exchange)
{
	tell(exchange, MSG_VOUCH, json_object(), NO_SLICE);
}

void
http_wait(struct http_exchange *exchange, loop_fn *gone, void *ctx)
{
	exchange->gone = gone;
	exchange->ctx = ctx;
}

void
http_begin(struct http_exchange *exchange, int status, const struct http_header *headers,
           loop_fn *more)
{
	exchange->more = more;
	tell_head(exchange, MSG_HEAD, json_pack("{si}", "status", status), headers);
}

void
http_send(struct http_exchange *exchange, struct slice piece, bool last)
{
	exchange->backlog += piece.len;
	tell(exchange, MSG_BODY, json_pack("{sb}", "last", last), piece);
	if (last)
		end(exchange);
}

size_t
http_backlog(const struct http_exchange *exchange)
{
	return exchange->backlog;
}

void
http_reply(struct http_exchange *exchange, int status, const struct http_header *headers,
           struct slice body)
{
	tell_head(exchange, MSG_HEAD,
	          json_pack("{si sI}", "status", status, "length", (json_int_t)body.len), headers);
	http_send(exchange, body, true);
}

void
http_abort(struct http_exchange *exchange)
{
	tell(exchange, MSG_ABORT, json_object(), NO_SLICE);
	end(exchange);
}

void
http_upgrade(struct http_exchange *exchange, const struct http_header *headers,
             const char *greeting, http_upgraded_fn *done, void *ctx)
{
	tell_head(exchange, MSG_UPGRADE, json_pack("{ss}", "greeting", greeting), headers);
	exchange->server->counts[0]--;
	exchange->server->counts[1]++;
	exchange->upgraded = done;
	exchange->ctx = ctx;
	/* Far more of these may wait than of requests. */
	buf_wipe(&exchange->text);
	json_decref(TAKE(exchange->fields));
}

static void
lose(struct http_exchange *exchange, const char *fault)
{
	end(exchange);
	if (exchange->upgraded)
		exchange->upgraded(exchange->ctx, NULL, NO_SLICE, fault);
	else if (exchange->gone)
		exchange->gone(exchange->ctx);
}

static void
lose_all(void *ctx)
{
	struct http_server *server = ctx;
	struct http_exchange *exchange;

	LIST_FOREACH (exchange, &server->exchanges, link) {
		if (!exchange->disposal.running)
			lose(exchange, NULL);
	}
}

static struct http_exchange *
find(const struct http_server *server, const struct message *message)
{
	int64_t id = json_get_int(message->fields, "id", -1);
	struct http_exchange *exchange = LIST_FIRST(&server->exchanges);

	while (exchange && (exchange->id != id || exchange->disposal.running))
		exchange = LIST_NEXT(exchange, link);
	return exchange;
}

static bool
is_address(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || (text[len] && strchr(".:[]%_-", text[len])))
		len++;
	return text[len] == '\0' && len < MAX_ADDRESS_TEXT && strchr(text, ':');
}

static bool
are_headers(struct slice rest)
{
	for (struct slice line; rest.len > 0 && slice_split(&rest, '\n', &line);) {
		if (!http_value_ok(line) || !slice_has(line, SLICE(":")))
			return false;
	}
	return true;
}

static bool
on_request(struct http_server *server, const struct message *message)
{
	json_t *fields = message->fields;
	size_t headers_len = json_get_int(fields, "headers", 0);
	struct http_request request = {
		.method = slice_of(json_get_str(fields, "method")),
		.query = slice_of(json_get_str(fields, "target")),
		.peer = json_get_str(fields, "peer"),
		.local = json_get_str(fields, "local"),
		.tls = server->options.certificate != NULL,
	};

	if (find(server, message) || server->counts[0] > server->options.max_connections ||
	    server->counts[1] > MAX_STRANGERS + server->options.max_connections ||
	    headers_len > message->payload.len ||
	    message->payload.len - headers_len > server->options.max_body ||
	    !are_headers(slice_head(message->payload, headers_len)) || !is_address(request.peer) ||
	    !is_address(request.local) || http_start_fault(request.method, request.query))
		return false;

	struct http_exchange *exchange = NEW(struct http_exchange);

	*exchange = (struct http_exchange){ server, json_get_int(fields, "id", 0),
		                            .fields = json_incref(fields) };
	LIST_INSERT_HEAD(&server->exchanges, exchange, link);
	server->counts[0]++;
	buf_add(&exchange->text, message->payload);
	exchange->headers = slice_head(buf_slice(&exchange->text), headers_len);
	exchange->client =
	    forwarded_client(&server->options.proxies, request.peer, exchange->headers);
	request.peer = exchange->client ?: request.peer;
	slice_split(&request.query, '?', &request.path);
	request.host = http_get(exchange, "host");
	if (exchange->text.len > headers_len)
		request.body = slice_skip(buf_slice(&exchange->text), headers_len);
	exchange->request = request;
	if (server->stopping)
		http_abort(exchange);
	else
		server->options.handle(server->options.ctx, exchange, &exchange->request);
	return true;
}

static bool
is_stream_socket(int fd)
{
	int type = 0;

	return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0 &&
	       type == SOCK_STREAM;
}

static bool
on_connect(struct http_exchange *exchange, struct message *message)
{
	size_t length = json_get_int(message->fields, "length", 0);

	if (!exchange->upgraded || length > message->payload.len || length > MAX_FIRST_MESSAGE)
		return false;
	/* It is also -1 when the core has no descriptor left. */
	if (!is_stream_socket(message->fds[0]) || !reserve_allows(message->fds[0], RANK_OTHER)) {
		lose(exchange, NULL);
		return true;
	}
	end(exchange);
	exchange->upgraded(exchange->ctx,
	                   stream_open(exchange->server->loop, take_fd(message->fds),
	                               slice_skip(message->payload, length)),
	                   slice_head(message->payload, length), NULL);
	return true;
}

static bool
on_drained(struct http_exchange *exchange, size_t bytes)
{
	if (bytes > exchange->backlog)
		return false;
	exchange->backlog -= bytes;
	if (exchange->backlog == 0 && exchange->more)
		exchange->more(exchange->ctx);
	return true;
}

static bool
on_message(void *ctx, struct message *message)
{
	struct http_server *server = ctx;
	const char *peer = json_get_str(message->fields, "peer");
	const char *problem = json_get_str(message->fields, "problem");

	if (message->type == MSG_REQUEST)
		return on_request(server, message);
	if (message->type == MSG_MALFORMED) {
		if (is_address(peer))
			server->options.malformed(server->options.ctx, peer, problem);
		return is_address(peer);
	}

	/* The end of an answer may have crossed this. */
	struct http_exchange *exchange = find(server, message);

	if (exchange == NULL)
		return true;
	if (message->type == MSG_CONNECT)
		return on_connect(exchange, message);
	if (message->type == MSG_DRAINED)
		return on_drained(exchange, json_get_int(message->fields, "bytes", 0));
	lose(exchange, problem);
	return true;
}

/* The core opens the key's file, and never reads it. */
void
http_reload(struct http_server *server)
{
	const struct http_options *options = &server->options;

	if (options->certificate == NULL)
		return;

	autoclose int chain = open(options->certificate, O_RDONLY | O_CLOEXEC);
	autoclose int key = chain < 0 ? -1 : open(options->key, O_RDONLY | O_CLOEXEC);
	const char *problem = key < 0 ? strerror(errno) : NULL;
	struct message message = {
		MSG_CERTIFICATE,
		json_pack("{so so ss*}", "certificate", json_text(slice_of(options->certificate)),
		          "key", json_text(slice_of(options->key)), "problem", problem),
	};

	if (problem == NULL) {
		message.fds[message.fd_count++] = take_fd(&chain);
		message.fds[message.fd_count++] = take_fd(&key);
	}
	helper_send(server->helper, message);
}

static void
on_started(void *ctx, struct helper *helper)
{
	struct http_server *server = ctx;
	const struct http_options *options = &server->options;
	json_t *setup =
	    json_pack("{si sI sI sb}", "sockets", options->socket_count, "maxBody",
	              (json_int_t)options->max_body, "maxConnections",
	              (json_int_t)options->max_connections, "tls", options->certificate != NULL);

	server->helper = helper;
	helper_send(helper, (struct message){ MSG_SETUP, setup });
	http_reload(server);
}

struct http_server *
http_serve(struct loop *loop, struct helpers *helpers, const struct http_options *options,
           struct error *err)
{
	static const struct helper_handler handler = { on_started, on_message, lose_all };
	struct http_server *server = NEW(struct http_server);

	*server = (struct http_server){ loop, *options };
	for (int i = 0; i < options->socket_count; i++)
		helpers_keep(helpers, options->process, options->sockets[i]);
	if (helper_await(helper_start(helpers, options->process, &handler, server), err))
		return server;
	http_close(server);
	return NULL;
}

void
http_stop(struct http_server *server)
{
	server->stopping = true;
	lose_all(server);
}

void
http_close(struct http_server *server)
{
	/* A WebSocket's last frame must pass through the helper. */
	if (server->options.certificate)
		loop_drain(server->loop);
	helper_stop(server->helper);
	while (!LIST_EMPTY(&server->exchanges))
		dispose(LIST_FIRST(&server->exchanges));
	free(server);
}

int
http_bind(const struct sockaddr *address, socklen_t len, uint16_t *port, struct error *err)
{
	autoclose int fd =
	    socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* The port is at the same place for IPv4. */
	struct sockaddr_in6 bound = { 0 };

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(fd, address, len) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){ sizeof(bound) }) != 0) {
		error_sys(err, "cannot listen");
		return -1;
	}
	*port = ntohs(bound.sin6_port);
	return take_fd(&fd);
}
