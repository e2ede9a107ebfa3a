/* One HTTP request and its answer. */
#include <poll.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "gateway/h2o/conn.h"
#include "gateway/http/syntax.h"

#include <h2o/http1.h>

#define HANGUP_CHECK_MS 500

/* It lives in the request's pool. */
struct http_exchange {
	h2o_generator_t generator;
	h2o_req_t *req;
	struct http_conn *conn;
	struct http_request request;
	loop_fn *gone, *more;
	void *ctx;
	struct timer timer;
	struct buf sending, waiting; /* h2o borrows the first until it proceeds */
	h2o_send_state_t state;      /* once it is not IN_PROGRESS, the handler has let go */
	bool begun, busy, vouched;
};

struct upgrade {
	struct loop *loop;
	void (*done)(void *ctx, struct stream *stream);
	void *ctx;
};

static struct slice
slice_from(h2o_iovec_t text)
{
	return slice_at(text.base, text.len);
}

static void
let_go(struct http_exchange *exchange, h2o_send_state_t state)
{
	exchange->state = state;
	exchange->gone = exchange->more = NULL;
	timer_stop(&exchange->timer);
}

static void
dispose(void *ctx)
{
	struct http_exchange *exchange = ctx;
	loop_fn *gone = exchange->gone;

	let_go(exchange, H2O_SEND_STATE_ERROR);
	exchange->conn->exchange = NULL;
	buf_free(&exchange->sending);
	buf_free(&exchange->waiting);
	if (gone)
		gone(exchange->ctx);
}

/* h2o may free the exchange inside a last send, so that is made from a timer. */
static void
pump(void *ctx)
{
	struct http_exchange *exchange = ctx;

	buf_free(&exchange->sending);
	exchange->sending = exchange->waiting;
	exchange->waiting = (struct buf){ 0 };
	exchange->busy = true;
	h2o_iovec_t piece = h2o_iovec_init(buf_str(&exchange->sending), exchange->sending.len);
	h2o_send(exchange->req, &piece, 1, exchange->state);
}

static void
finish(struct http_exchange *exchange, h2o_send_state_t state)
{
	let_go(exchange, state);
	if (!exchange->busy)
		timer_start(&exchange->timer, exchange->conn->loop, 0, pump, exchange);
}

static void
proceed(h2o_generator_t *generator, UNUSED h2o_req_t *req)
{
	struct http_exchange *exchange = CONTAINER(generator, struct http_exchange, generator);

	exchange->busy = false;
	buf_free(&exchange->sending);
	if (exchange->waiting.len > 0 || exchange->state != H2O_SEND_STATE_IN_PROGRESS)
		pump(exchange);
	else if (exchange->more)
		exchange->more(exchange->ctx);
}

void
exchange_start(struct http_conn *conn, h2o_req_t *req, const struct http_options *options)
{
	struct http_exchange *exchange =
	    h2o_mem_alloc_shared(&req->pool, sizeof(*exchange), dispose);
	struct http_request *request = &exchange->request;

	*exchange =
	    (struct http_exchange){ .generator.proceed = proceed, .req = req, .conn = conn };
	conn->exchange = exchange;
	*request = (struct http_request){
		.method = slice_from(req->input.method),
		.query = slice_from(req->input.path),
		.host = slice_from(req->input.authority),
		.body = slice_from(req->entity),
		.peer = conn->peer,
		.local = conn->local,
		.tls = conn->sock->ssl != NULL,
	};
	slice_split(&request->query, '?', &request->path);

	/* h2o forgives these faults, and only its input still shows them. */
	const char *fault =
	    http_head_fault(slice_at(conn->sock->input->bytes, conn->sock->input->size));
	if (fault == NULL && (fault = http_target_fault(slice_from(req->input.path))) == NULL) {
		options->handle(options->ctx, exchange, request);
		return;
	}
	autofree char *message = xasprintf("gatelatch: the request has %s\n", fault);
	const struct http_header headers[] = { { "content-type", SLICE("text/plain") }, { 0 } };
	if (options->refused)
		options->refused(options->ctx, conn->peer, fault);
	req->http1_is_persistent = 0;
	http_reply(exchange, 400, headers, slice_of(message));
}

static size_t
find_header(const struct http_exchange *exchange, const char *name, struct slice *value)
{
	const h2o_headers_t *headers = &exchange->req->headers;
	size_t count = 0;

	/* h2o keeps this one apart. */
	if (strcmp(name, "upgrade") == 0) {
		*value = slice_from(exchange->req->upgrade);
		return value->ptr != NULL;
	}
	for (size_t i = 0; i < headers->size; i++) {
		if (slice_is(slice_from(*headers->entries[i].name), name)) {
			*value = slice_trim(slice_from(headers->entries[i].value));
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

bool
http_has(const struct http_exchange *exchange, const char *name)
{
	struct slice value;

	return find_header(exchange, name, &value) > 0;
}

void
http_vouch(struct http_exchange *exchange)
{
	exchange->vouched = true;
}

bool
exchange_matters(const struct http_exchange *exchange)
{
	return exchange && exchange->vouched && exchange->state == H2O_SEND_STATE_IN_PROGRESS;
}

void
exchange_cancel(struct http_exchange *exchange)
{
	loop_fn *gone = exchange->gone;

	if (exchange->state != H2O_SEND_STATE_IN_PROGRESS)
		return;
	http_abort(exchange);
	if (gone)
		gone(exchange->ctx);
}

/* h2o does not read while a request waits, so it would not see the client leave. */
static void
check_hangup(void *ctx)
{
	struct http_exchange *exchange = ctx;
	struct pollfd peer = { .fd = h2o_socket_get_fd(exchange->conn->sock), .events = POLLRDHUP };

	if (poll(&peer, 1, 0) > 0)
		exchange_cancel(exchange);
	else
		http_wait(exchange, exchange->gone, exchange->ctx);
}

void
http_wait(struct http_exchange *exchange, loop_fn *gone, void *ctx)
{
	exchange->gone = gone;
	exchange->ctx = ctx;
	timer_start(&exchange->timer, exchange->conn->loop, HANGUP_CHECK_MS, check_hangup,
	            exchange);
}

static void
set_head(h2o_req_t *req, int status, const struct http_header *headers)
{
	req->res.status = status;
	req->res.reason = http_status_text(status);
	for (; headers && headers->name; headers++) {
		if (!http_value_ok(headers->value))
			continue;
		h2o_iovec_t name = h2o_strdup(&req->pool, headers->name, SIZE_MAX);
		h2o_iovec_t value = h2o_strdup(&req->pool, headers->value.ptr, headers->value.len);
		h2o_add_header_by_str(&req->pool, &req->res.headers, name.base, name.len, 0, NULL,
		                      value.base, value.len);
	}
}

static void
begin(struct http_exchange *exchange, int status, const struct http_header *headers)
{
	set_head(exchange->req, status, headers);
	exchange->begun = true;
	h2o_start_response(exchange->req, &exchange->generator);
}

void
http_begin(struct http_exchange *exchange, int status, const struct http_header *headers,
           loop_fn *more)
{
	begin(exchange, status, headers);
	exchange->more = more;
	/*
	 * The head goes now: a stream of events may stay quiet for long. h2o's chunking would
	 * swallow an empty piece, and the head with it, so this one starts at the last of h2o's
	 * streams.
	 */
	h2o_ostream_t *last = exchange->req->_ostr_top;
	h2o_iovec_t nothing = h2o_iovec_init("", 0);

	while (last->next)
		last = last->next;
	exchange->busy = true;
	last->do_send(last, exchange->req, &nothing, 1, H2O_SEND_STATE_IN_PROGRESS);
}

void
http_send(struct http_exchange *exchange, struct slice piece, bool last)
{
	if (!slice_is(exchange->request.method, "HEAD"))
		buf_add(&exchange->waiting, piece);
	if (last)
		finish(exchange, H2O_SEND_STATE_FINAL);
	else if (!exchange->busy && exchange->waiting.len > 0)
		pump(exchange);
}

size_t
http_backlog(const struct http_exchange *exchange)
{
	return exchange->sending.len + exchange->waiting.len;
}

void
http_reply(struct http_exchange *exchange, int status, const struct http_header *headers,
           struct slice body)
{
	exchange->req->res.content_length = body.len;
	begin(exchange, status, headers);
	http_send(exchange, body, true);
}

void
http_abort(struct http_exchange *exchange)
{
	shutdown(h2o_socket_get_fd(exchange->conn->sock), SHUT_RDWR);
	exchange->req->http1_is_persistent = 0;
	if (!exchange->begun)
		begin(exchange, 502, NULL);
	finish(exchange, H2O_SEND_STATE_ERROR);
}

static void
on_upgraded(void *ctx, h2o_socket_t *sock, size_t request_len)
{
	autofree struct upgrade *upgrade = ctx;

	if (sock) {
		sock->on_close.cb = NULL;
		conn_forget(sock->on_close.data);
		h2o_buffer_consume(&sock->input, request_len);
	}
	upgrade->done(upgrade->ctx, sock ? stream_adopt(upgrade->loop, sock) : NULL);
}

void
http_upgrade(struct http_exchange *exchange, const struct http_header *headers,
             void (*done)(void *ctx, struct stream *stream), void *ctx)
{
	struct upgrade *upgrade = NEW(struct upgrade);

	*upgrade = (struct upgrade){ exchange->conn->loop, done, ctx };
	let_go(exchange, H2O_SEND_STATE_FINAL);
	set_head(exchange->req, 101, headers);
	h2o_http1_upgrade(exchange->req, NULL, 0, on_upgraded, upgrade);
}
