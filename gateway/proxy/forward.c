#include "gateway/proxy/forward.h"

#include "base/alloc.h"
#include "base/net/http_syntax.h"
#include "base/text.h"
#include "config/config.h"
#include "gateway/proxy/ticket.h"
#include "gateway/reply.h"
#include "gateway/upstream.h"

#define MAX_HEAD (32 << 10)
#define MAX_DESCRIPTION (64 << 10)
#define HIGH_WATER (128 << 10)
#define CHECK_MS 250
#define STALL_MS (30 * SECOND_MS)
#define TURN_MS (30 * MINUTE_MS) /* without streaming, a turn's answer starts at its end */
/* Or a browser would fetch, from any host, an image that the agent names in a reply or a file. */
#define OWN_IMAGES SLICE("img-src 'self' data: blob:")

/* Follows the UI's page, whose sign-in form would send people for the gateway's own token. */
#define OWN_SIGN_IN                                                                                \
	SLICE("<style>"                                                                            \
	      ".login-gate__failure[data-kind^=auth-] .login-gate__failure-steps > * { display: "  \
	      "none }"                                                                             \
	      ".login-gate__failure[data-kind^=auth-] .login-gate__failure-steps::before { "       \
	      "content: "                                                                          \
	      "'This gateway is behind gatelatch, which does not take the gateway’s own token. " \
	      "Run “gatelatch ui” on its host, and open the new link. "                        \
	      "To stay signed in, add “--device NAME”.' }</style>\n")

/* No Range: a secret could be fetched in parts too short to recognise. */
static const char *const asked[] = { "accept", "accept-language", "content-type", "if-none-match",
	                             "last-event-id" };
/* Only where they have been judged. */
static const char *const judged[] = { "x-openclaw-agent-id", "x-openclaw-session-key" };
/* A service signs its webhook in headers of its own. These would speak for a proxy or a user. */
static const char *const not_of_webhooks[] = {
	"host",    "connection",     "keep-alive",        "upgrade",         "te",
	"expect",  "content-length", "transfer-encoding", "accept-encoding", "range",
	"cookie",  "origin",         "forwarded",         "x-forwarded-*",   "x-real-ip",
	"proxy-*", "tailscale-*",    "x-openclaw-*",
};
static const char *const answered[] = {
	"cache-control",
	"content-disposition",
	"content-encoding",
	"content-security-policy",
	"content-type",
	"cross-origin-resource-policy",
	"etag",
	"permissions-policy",
	"referrer-policy",
	"retry-after",
	"vary",
	"x-content-type-options",
	"x-frame-options",
	"location",
};

struct forward {
	struct gate *gate;
	struct http_exchange *exchange;
	struct http_request request;
	const struct token *token;
	const struct verdict *verdict;
	bool webhook, page;
	struct stream *stream;
	struct timer timer;
	int64_t deadline;   /* for the head, or for a slow client to move; 0 for none */
	int status;         /* 0 until the head has come */
	uint64_t remaining; /* of the body; UINT64_MAX if it ends with the connection */
	struct mask_stream body;
	struct buf description; /* of a file: an answer that is kept whole, to wrap its ticket */
	bool sent, bodiless, compressible, describes;
	forwarded_fn *done;
	void *ctx;
};

static void
finish(struct forward *forward, const char *why)
{
	timer_stop(&forward->timer);
	if (forward->stream)
		stream_abort(forward->stream);
	mask_stream_wipe(&forward->body);
	buf_free(&forward->description);
	if (forward->done)
		forward->done(forward->ctx, forward->status, why);
	free(forward);
}

static void
fail(struct forward *forward, const char *why)
{
	if (forward->status == 0)
		reply_refusal(forward->exchange, &(struct refusal){ REASON_NO_UPSTREAM, why });
	else
		http_abort(forward->exchange);
	finish(forward, why);
}

static void
on_gone(void *forward)
{
	finish(forward, "the client left");
}

static void
on_more(void *ctx)
{
	struct forward *forward = ctx;

	forward->deadline = 0;
	stream_pause(forward->stream, false);
}

static void
on_check(void *ctx)
{
	struct forward *forward = ctx;

	if (forward->token && !token_live(forward->token, NULL))
		fail(forward, "the token has ended");
	else if (forward->deadline && forward->deadline < clock_steady())
		fail(forward, "the gateway did not answer in time");
	else
		timer_start(&forward->timer, forward->gate->loop, CHECK_MS, on_check, forward);
}

static void
send_description(struct forward *forward)
{
	autobuf struct buf wrapped = { 0 };

	ticket_wrap(&wrapped, buf_slice(&forward->description), forward->verdict, forward->token);
	http_send(forward->exchange, buf_slice(&wrapped), true);
}

/* False once the answer is complete. */
static bool
pass_body(struct forward *forward, struct slice bytes, bool last)
{
	const struct masker *masker = upstream_masker(forward->gate->upstream);

	bytes = slice_head(bytes, forward->remaining);
	if (forward->remaining != UINT64_MAX)
		forward->remaining -= bytes.len;
	last |= forward->remaining == 0;
	bytes = mask_stream_pass(&forward->body, masker, bytes, last);
	if (forward->describes)
		buf_add(&forward->description, bytes);
	else
		http_send(forward->exchange, bytes, last && !forward->page);
	if (forward->description.len > MAX_DESCRIPTION) {
		fail(forward, "the gateway's answer cannot be read");
		return false;
	}
	if (last) {
		if (forward->describes)
			send_description(forward);
		else if (forward->page)
			http_send(forward->exchange, OWN_SIGN_IN, true);
		finish(forward, NULL);
	} else if (http_backlog(forward->exchange) > HIGH_WATER) {
		stream_pause(forward->stream, true);
		forward->deadline = clock_steady() + STALL_MS;
	}
	return !last;
}

static bool
is_local_path(struct slice location)
{
	return slice_starts(location, "/") && !slice_starts(location, "//") &&
	       !slice_has(location, SLICE("\\"));
}

static void
pass_head(struct forward *forward, struct slice head, struct slice body)
{
	struct http_header headers[COUNT(answered) + 3] = { 0 };
	autobuf struct buf cookie = { 0 };
	int status = http_head_status(head);

	if (!forward->sent || status < 200 || http_head_get(head, "transfer-encoding").ptr ||
	    (!forward->compressible && http_head_get(head, "content-encoding").ptr)) {
		fail(forward, "the gateway's answer cannot be read");
		return;
	}
	for (size_t i = 0; i < COUNT(answered); i++) {
		struct slice value = http_head_get(head, answered[i]);
		if (strcmp(answered[i], "location") == 0 && !is_local_path(value))
			value = NO_SLICE;
		headers[i] = (struct http_header){ answered[i], value };
	}
	headers[COUNT(answered)] = (struct http_header){ "content-security-policy", OWN_IMAGES };
	if (forward->verdict && forward->verdict->cookie == COOKIE_GIVEN) {
		cookie_give(&cookie, forward->token, upstream_ui_root(forward->gate->upstream));
		headers[COUNT(answered) + 1] =
		    (struct http_header){ "set-cookie", buf_slice(&cookie) };
	}
	forward->status = status;
	forward->deadline = 0;
	if (forward->bodiless || status == 204 || status == 304) {
		http_reply(forward->exchange, status, headers, NO_SLICE);
		finish(forward, NULL);
		return;
	}
	if (!slice_to_u64(http_head_get(head, "content-length"), &forward->remaining))
		forward->remaining = UINT64_MAX;
	/* The file itself comes with a name, and passes untouched. */
	forward->describes = forward->verdict && forward->verdict->ticket[0] &&
	                     !http_head_get(head, "content-disposition").ptr;
	forward->page &= slice_starts(http_head_get(head, "content-type"), "text/html");
	http_begin(forward->exchange, status, headers, on_more);
	pass_body(forward, body, false);
}

static size_t
on_read(void *ctx, char *data, size_t len)
{
	struct forward *forward = ctx;
	struct slice input = slice_at(data, len);

	if (forward->status != 0) {
		pass_body(forward, input, false);
		return len;
	}
	size_t head_len = http_head_len(input);
	if (head_len == 0 && len < MAX_HEAD)
		return 0;
	mask_bytes(upstream_masker(forward->gate->upstream), data, head_len);
	pass_head(forward, slice_head(input, head_len), slice_skip(input, head_len));
	return len;
}

static void
on_ended(void *ctx, const char *why)
{
	struct forward *forward = ctx;

	forward->stream = NULL;
	if (forward->status != 0 && forward->remaining == UINT64_MAX && why == NULL)
		pass_body(forward, NO_SLICE, true);
	else
		fail(forward, "the gateway cannot be reached, or went away; try again in a moment");
}

static void
copy_header(struct buf *head, const struct http_exchange *exchange, const char *name)
{
	struct slice value = http_get(exchange, name);

	if (http_value_ok(value))
		buf_printf(head, "%s: %.*s\r\n", name, SLICE_ARG(value));
}

static void
copy_webhook_headers(struct buf *head, const struct http_exchange *exchange)
{
	struct slice rest = http_headers(exchange), line, name;

	while (slice_split(&rest, '\n', &line) && slice_split(&line, ':', &name)) {
		bool passes = name.len > 0 && http_value_ok(slice_trim(line));

		for (size_t i = 0; i < COUNT(not_of_webhooks); i++)
			passes &= !text_match(slice_of(not_of_webhooks[i]), name);
		if (passes)
			buf_printf(head, "%.*s: %.*s\r\n", SLICE_ARG(name),
			           SLICE_ARG(slice_trim(line)));
	}
}

/* As HTTP/1.0, so that the answer is not chunked and the connection is never used twice. */
static void
send_request(struct forward *forward)
{
	const struct http_request *request = &forward->request;
	CLEANUP(buf_wipe) struct buf head = { 0 };

	buf_printf(&head, "%.*s %.*s%s%.*s HTTP/1.0\r\nHost: %s\r\n", SLICE_ARG(request->method),
	           SLICE_ARG(request->path), request->query.len ? "?" : "",
	           SLICE_ARG(request->query), forward->gate->config->upstream.endpoint.text);
	if (forward->webhook)
		copy_webhook_headers(&head, forward->exchange);
	for (size_t i = 0; !forward->webhook && i < COUNT(asked); i++)
		copy_header(&head, forward->exchange, asked[i]);
	for (size_t i = 0; forward->verdict && i < COUNT(judged); i++)
		copy_header(&head, forward->exchange, judged[i]);
	if (forward->compressible)
		copy_header(&head, forward->exchange, "accept-encoding");
	struct slice body = slice_is(request->method, "POST") ? request->body : NO_SLICE;
	buf_printf(&head, "Content-Length: %zu\r\n", body.len);
	if (forward->verdict)
		upstream_authorize(forward->gate->upstream, &head);
	buf_puts(&head, "\r\n");
	forward->sent = true;
	stream_write(forward->stream, buf_slice(&head));
	stream_write(forward->stream, body);
}

static void
on_connected(void *ctx)
{
	struct forward *forward = ctx;
	struct error err;

	if (forward->sent)
		return;
	if (upstream_genuine(forward->gate->upstream, forward->stream, &err))
		send_request(forward);
	else
		fail(forward,
		     "what listens on the gateway's port is not trusted; see the daemon's output");
}

static void
start(const struct forward *filled, uint16_t port)
{
	static const struct stream_handler handler = { on_read, on_connected, on_ended };
	struct forward *forward = NEW(struct forward);

	*forward = *filled;
	forward->deadline = clock_steady() + (forward->verdict ? TURN_MS : STALL_MS);
	forward->bodiless = slice_is(forward->request.method, "HEAD");
	forward->stream = upstream_dial(forward->gate->upstream, port, RANK_OTHER);
	if (forward->stream == NULL) {
		on_ended(forward, NULL);
		return;
	}
	http_wait(forward->exchange, on_gone, forward);
	stream_handle(forward->stream, &handler, forward);
	timer_start(&forward->timer, forward->gate->loop, CHECK_MS, on_check, forward);
}

void
proxy_forward(struct gate *gate, struct http_exchange *exchange, const struct http_request *request,
              const struct token *token, const struct verdict *verdict, forwarded_fn *done,
              void *ctx)
{
	/* Compressed text cannot be masked, so only the UI's own code may be. */
	autofree char *assets = xasprintf("%sassets/", upstream_ui_root(gate->upstream));
	bool compressible = token == NULL && slice_starts(request->path, assets);

	start(&(struct forward){ gate, exchange, *request, token, verdict,
	                         .compressible = compressible, .done = done, .ctx = ctx },
	      0);
}

void
proxy_forward_page(struct gate *gate, struct http_exchange *exchange,
                   const struct http_request *request)
{
	const char *root = upstream_ui_root(gate->upstream);
	const struct http_header moved[] = { { "location", slice_of(root) }, { 0 } };
	const struct http_request page = { .method = request->method, .path = slice_of(root) };

	/* A browser keeps the fragment, so a link that was made for / still signs it in. */
	if (slice_starts(request->path, root))
		start(&(struct forward){ gate, exchange, page, .page = true }, 0);
	else
		http_reply(exchange, 302, moved, NO_SLICE);
}

void
proxy_forward_webhook(struct gate *gate, struct http_exchange *exchange,
                      const struct http_request *request, uint16_t port)
{
	start(&(struct forward){ gate, exchange, *request, .webhook = true }, port);
}
