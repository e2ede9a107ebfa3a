/* One HTTP request on its way to the core, and the answer on its way back. */
#include <poll.h>

#include "base/alloc.h"
#include "base/net/http_syntax.h"
#include "gateway/front/front.h"

#include <h2o/http1.h>

#define HANGUP_CHECK_MS 500
/* Of the requests that the core has yet to read. */
#define MAX_BACKLOG ((size_t)64 << 20)

/* It lives in h2o's pool for the request. */
struct request {
	h2o_generator_t generator;
	h2o_req_t *req;
	struct connection *connection;
	struct front *front;
	int64_t id;
	LIST_ENTRY(request) link;
	struct timer timer;
	struct buf sending, waiting; /* h2o borrows the first until it proceeds */
	size_t unreported;           /* bytes of the answer that the core still counts as backlog */
	h2o_send_state_t state;      /* once it is not IN_PROGRESS, the core has let go */
	bool begun, busy, vouched;
};

struct upgrade {
	struct front *front;
	int64_t id;
	struct buf greeting;
};

static struct slice
slice_from(h2o_iovec_t text)
{
	return slice_at(text.base, text.len);
}

void
request_gone(struct front *front, int64_t id, const char *fault)
{
	json_t *fields = json_pack("{sI ss*}", "id", (json_int_t)id, "problem", fault);

	ipc_send(front->child.core, (struct message){ MSG_GONE, fields });
}

static void
let_go(struct request *request, h2o_send_state_t state)
{
	if (request->state == H2O_SEND_STATE_IN_PROGRESS)
		LIST_REMOVE(request, link);
	request->state = state;
	timer_stop(&request->timer);
}

static void
dispose(void *ctx)
{
	struct request *request = ctx;

	if (request->state == H2O_SEND_STATE_IN_PROGRESS)
		request_gone(request->front, request->id, NULL);
	let_go(request, H2O_SEND_STATE_ERROR);
	request->connection->request = NULL;
	buf_free(&request->sending);
	buf_free(&request->waiting);
}

/* h2o may free the request inside a last send, so that is made from a timer. */
static void
pump(void *ctx)
{
	struct request *request = ctx;

	buf_free(&request->sending);
	request->sending = request->waiting;
	request->waiting = (struct buf){ 0 };
	request->busy = true;
	h2o_iovec_t piece = h2o_iovec_init(buf_str(&request->sending), request->sending.len);
	h2o_send(request->req, &piece, piece.len > 0, request->state);
}

static void
finish(struct request *request, h2o_send_state_t state)
{
	let_go(request, state);
	if (!request->busy)
		timer_start(&request->timer, request->front->child.loop, 0, pump, request);
}

static void
proceed(h2o_generator_t *generator, UNUSED h2o_req_t *req)
{
	struct request *request = CONTAINER(generator, struct request, generator);

	request->busy = false;
	buf_free(&request->sending);
	if (request->waiting.len > 0 || request->state != H2O_SEND_STATE_IN_PROGRESS) {
		pump(request);
	} else if (request->unreported > 0) {
		json_t *fields = json_pack("{sI sI}", "id", (json_int_t)request->id, "bytes",
		                           (json_int_t)request->unreported);

		request->unreported = 0;
		ipc_send(request->front->child.core, (struct message){ MSG_DRAINED, fields });
	}
}

/* headers has a line for each, as name:value. */
static void
set_head(h2o_req_t *req, int status, struct slice headers)
{
	req->res.status = status;
	req->res.reason = http_status_text(status);
	for (struct slice line, key; slice_split(&headers, '\n', &line) && line.len > 0;) {
		slice_split(&line, ':', &key);
		h2o_iovec_t name = h2o_strdup(&req->pool, key.ptr, key.len);
		h2o_iovec_t value = h2o_strdup(&req->pool, line.ptr, line.len);
		h2o_add_header_by_str(&req->pool, &req->res.headers, name.base, name.len, 0, NULL,
		                      value.base, value.len);
	}
}

/* length is negative for an answer that comes in pieces. */
static void
begin(struct request *request, int status, struct slice headers, int64_t length)
{
	h2o_iovec_t nothing = h2o_iovec_init("", 0);

	set_head(request->req, status, headers);
	if (length >= 0)
		request->req->res.content_length = length;
	request->begun = true;
	h2o_start_response(request->req, &request->generator);
	if (length >= 0)
		return;
	/*
	 * The head goes now: a stream of events may stay quiet for long. h2o's chunking would
	 * swallow an empty piece, and the head with it, so this one starts at the last of h2o's
	 * streams.
	 */
	h2o_ostream_t *last = request->req->_ostr_top;

	while (last->next)
		last = last->next;
	request->busy = true;
	last->do_send(last, request->req, &nothing, 1, H2O_SEND_STATE_IN_PROGRESS);
}

static void
add_body(struct request *request, struct slice piece, bool last)
{
	request->unreported += piece.len;
	if (!slice_is(slice_from(request->req->input.method), "HEAD"))
		buf_add(&request->waiting, piece);
	if (last)
		finish(request, H2O_SEND_STATE_FINAL);
	else if (!request->busy)
		proceed(&request->generator, request->req);
}

/* So that the client sees a failure, and not a short answer. */
static void
cut_short(struct request *request)
{
	shutdown(h2o_socket_get_fd(request->connection->sock), SHUT_RDWR);
	request->req->http1_is_persistent = 0;
	if (!request->begun)
		begin(request, 502, NO_SLICE, 0);
	finish(request, H2O_SEND_STATE_ERROR);
}

static void
on_upgraded(void *ctx, h2o_socket_t *sock, size_t request_len)
{
	autofree struct upgrade *upgrade = ctx;

	if (sock) {
		sock->on_close.cb = NULL;
		connection_forget(sock->on_close.data);
		h2o_buffer_consume(&sock->input, request_len);
		stranger_start(upgrade->front, upgrade->id, sock, buf_slice(&upgrade->greeting));
	} else {
		request_gone(upgrade->front, upgrade->id, NULL);
	}
	buf_free(&upgrade->greeting);
}

static void
start_upgrade(struct request *request, const struct message *message)
{
	struct upgrade *upgrade = NEW(struct upgrade);

	*upgrade = (struct upgrade){ request->front, request->id };
	buf_puts(&upgrade->greeting, json_get_str(message->fields, "greeting"));
	let_go(request, H2O_SEND_STATE_FINAL);
	set_head(request->req, 101, message->payload);
	h2o_http1_upgrade(request->req, NULL, 0, on_upgraded, upgrade);
}

void
request_answer(struct front *front, const struct message *message)
{
	const json_t *fields = message->fields;
	struct request *request = LIST_FIRST(&front->requests);

	while (request && request->id != json_get_int(fields, "id", 0))
		request = LIST_NEXT(request, link);
	if (request == NULL)
		return;
	if (message->type == MSG_VOUCH)
		request->vouched = true;
	else if (message->type == MSG_HEAD)
		begin(request, (int)json_get_int(fields, "status", 0), message->payload,
		      json_get_int(fields, "length", -1));
	else if (message->type == MSG_BODY)
		add_body(request, message->payload, json_is_true(json_object_get(fields, "last")));
	else if (message->type == MSG_UPGRADE)
		start_upgrade(request, message);
	else
		cut_short(request);
}

bool
request_matters(const struct request *request)
{
	return request && request->vouched && request->state == H2O_SEND_STATE_IN_PROGRESS;
}

void
request_cancel(struct request *request)
{
	if (request == NULL || request->state != H2O_SEND_STATE_IN_PROGRESS)
		return;
	request_gone(request->front, request->id, NULL);
	cut_short(request);
}

/* h2o does not read while a request waits, so it would not see the client leave. */
static void
check_hangup(void *ctx)
{
	struct request *request = ctx;
	struct pollfd peer = { h2o_socket_get_fd(request->connection->sock), POLLRDHUP };

	if (poll(&peer, 1, 0) > 0)
		request_cancel(request);
	else
		timer_start(&request->timer, request->front->child.loop, HANGUP_CHECK_MS,
		            check_hangup, request);
}

static void
add_header(struct buf *out, struct slice name, h2o_iovec_t value)
{
	if (value.base)
		buf_printf(out, "%.*s:%.*s\n", SLICE_ARG(name), SLICE_ARG(slice_from(value)));
}

static void
pass_to_core(struct request *request)
{
	const h2o_req_t *req = request->req;
	autobuf struct buf payload = { 0 };

	/* h2o keeps these two apart. */
	add_header(&payload, SLICE("host"), req->input.authority);
	add_header(&payload, SLICE("upgrade"), req->upgrade);
	for (size_t i = 0; i < req->headers.size; i++)
		add_header(&payload, slice_from(*req->headers.entries[i].name),
		           req->headers.entries[i].value);

	json_t *fields = json_pack(
	    "{sI ss ss so so sI}", "id", (json_int_t)request->id, "peer", request->connection->peer,
	    "local", request->connection->local, "method", json_text(slice_from(req->input.method)),
	    "target", json_text(slice_from(req->input.path)), "headers", (json_int_t)payload.len);

	buf_add(&payload, slice_from(req->entity));
	ipc_send(request->front->child.core,
	         (struct message){ MSG_REQUEST, fields, buf_slice(&payload) });
	timer_start(&request->timer, request->front->child.loop, HANGUP_CHECK_MS, check_hangup,
	            request);
}

static void
refuse(struct request *request, const char *fault)
{
	autofree char *text = xasprintf("gatelatch: the request has %s\n", fault);
	json_t *fields = json_pack("{ss ss}", "peer", request->connection->peer, "problem", fault);

	ipc_send(request->front->child.core, (struct message){ MSG_MALFORMED, fields });
	request->req->http1_is_persistent = 0;
	begin(request, 400, SLICE("content-type:text/plain"), (int64_t)strlen(text));
	add_body(request, slice_of(text), true);
}

void
request_start(struct connection *connection, h2o_req_t *req)
{
	struct request *request = h2o_mem_alloc_shared(&req->pool, sizeof(*request), dispose);
	struct front *front = connection->front;
	/* h2o forgives some faults, and only its input still shows them. */
	const char *fault =
	    http_head_fault(slice_at(connection->sock->input->bytes, connection->sock->input->size))
	        ?: http_start_fault(slice_from(req->input.method), slice_from(req->input.path));

	*request = (struct request){ { proceed }, req, connection, front, ++front->last_id };
	connection->request = request;
	LIST_INSERT_HEAD(&front->requests, request, link);
	if (connection->evicted || ipc_backlog(front->child.core) > MAX_BACKLOG)
		cut_short(request);
	else if (fault)
		refuse(request, fault);
	else
		pass_to_core(request);
}
