#include "gateway/upstream/link.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/net/http_syntax.h"
#include "base/random.h"
#include "base/scan.h"
#include "config/release.h"
#include "gateway/upstream/inner.h"

/* The gateway answers 503 to more than 32 at once, and may have other clients. */
#define MAX_HANDSHAKES 20
/* The rest are kept for the daemon's own calls, such as a lockdown's. */
#define MAX_CLIENT_HANDSHAKES 16
#define HANDSHAKE_MS (20 * SECOND_MS)
#define MAX_HTTP_HEAD 8192
#define MAX_MESSAGE (2 * MAX_PAYLOAD)
#define CLOSE_AUTH_CHANGED 4001

enum stage {
	STAGE_QUEUED,
	STAGE_UPGRADING,
	STAGE_CHALLENGE,
	STAGE_PARKED,
	STAGE_HELLO,
	STAGE_READY
};

struct link {
	struct upstream *upstream;
	const struct link_handler *handler;
	void *ctx;
	enum stage stage;
	unsigned native;
	struct buf caps;
	struct buf accept;     /* the Sec-WebSocket-Accept that is due, once it is asked for */
	struct stream *stream; /* until it is upgraded */
	struct ws *ws;
	struct timer timer;
	TAILQ_ENTRY(link) in_queue;
};

/* In the order of enum native_scope. */
static const char *const native_names[] = {
	"operator.read",    "operator.write", "operator.approvals", "operator.questions",
	"operator.pairing", "operator.talk",  "operator.admin",
};

static void dial(void *ctx);

void
native_format(struct buf *out, unsigned native)
{
	const char *comma = "";

	buf_putc(out, '[');
	for (size_t i = 0; i < COUNT(native_names); i++) {
		if (native & 1U << i) {
			buf_printf(out, "%s\"%s\"", comma, native_names[i]);
			comma = ",";
		}
	}
	buf_putc(out, ']');
}

static struct link_queue *
queue_of(const struct link *link)
{
	return link->handler->for_client ? &link->upstream->queued_clients
	                                 : &link->upstream->queued_own;
}

static struct link *
next_admitted(const struct upstream *upstream)
{
	if (upstream->shaking < MAX_HANDSHAKES && !TAILQ_EMPTY(&upstream->queued_own))
		return TAILQ_FIRST(&upstream->queued_own);
	return upstream->shaking < MAX_CLIENT_HANDSHAKES ? TAILQ_FIRST(&upstream->queued_clients)
	                                                 : NULL;
}

static void
admit_queued(struct upstream *upstream)
{
	struct link *link;

	while ((link = next_admitted(upstream))) {
		TAILQ_REMOVE(queue_of(link), link, in_queue);
		upstream->shaking++;
		link->stage = STAGE_UPGRADING;
		timer_start(&link->timer, upstream->env.loop, 0, dial, link);
	}
}

static void
end_handshake(struct link *link)
{
	if (link->stage == STAGE_QUEUED)
		TAILQ_REMOVE(queue_of(link), link, in_queue);
	else if (link->stage != STAGE_READY)
		link->upstream->shaking--;
	link->stage = STAGE_READY;
	timer_stop(&link->timer);
	buf_free(&link->caps);
	buf_free(&link->accept);
	admit_queued(link->upstream);
}

void
link_close(struct link *link)
{
	if (link == NULL)
		return;
	end_handshake(link);
	if (link->stream)
		stream_abort(link->stream);
	ws_close(link->ws, CLOSE_NORMAL, NO_SLICE);
	free(link);
}

static void
fail(struct link *link, int code, const char *what, struct slice detail)
{
	const struct link_handler *handler = link->handler;
	void *ctx = link->ctx;
	autobuf struct buf why = { 0 };

	buf_printf(&why, "the gateway at %s %s", link->upstream->env.config->upstream.url, what);
	if (detail.len > 0)
		buf_printf(&why, " (%.*s)", SLICE_ARG(slice_head(detail, 200)));
	mask_bytes(upstream_masker(link->upstream), why.data, why.len);
	link_close(link);
	handler->ended(ctx, code, buf_str(&why));
}

/* Ends params, whose last member so far is an open `auth`. */
static void
send_secret(struct link *link, struct buf *params, bool as_password)
{
	const struct secret *secret = &link->upstream->secret;

	/* So that no copy of the secret is left behind as it grows. */
	buf_reserve(params, 128 + 6 * secret->value.len);
	emit_slice(params, as_password ? "password" : "token", buf_slice(&secret->value));
	buf_putc(params, '}');
	emit_int(params, "minProtocol", PROTOCOL_VERSION);
	emit_int(params, "maxProtocol", PROTOCOL_VERSION);
	buf_putc(params, '}');
	link->stage = STAGE_HELLO;
	link_request(link, "connect", SLICE("connect"), buf_slice(params), NULL);
}

/* As the CLI, with no device: the gateway then grants just the scopes that are asked for. */
static void
send_connect(struct link *link)
{
	CLEANUP(buf_wipe) struct buf params = { 0 };

	/* No displayName: the gateway would obey a command that follows that name and a colon. */
	buf_puts(&params, "{\"client\":{\"id\":\"cli\",\"mode\":\"cli\",\"platform\":\"linux\","
	                  "\"version\":\"" GATELATCH_VERSION "\"},\"role\":\"operator\"");
	emit_raw(&params, "caps", buf_slice(&link->caps));
	emit_key(&params, "scopes");
	native_format(&params, link->native);
	buf_puts(&params, ",\"auth\":{");
	send_secret(link, &params, link->upstream->secret.password);
}

void
link_resume(struct link *link, unsigned native, struct slice caps,
            const struct link_handler *handler, void *ctx)
{
	link->handler = handler;
	link->ctx = ctx;
	link->native = native;
	buf_add(&link->caps, caps);
	send_connect(link);
}

/* The signature covers `token`, or else `deviceToken`, and never `password`. */
void
link_resume_node(struct link *link, struct slice members, struct slice token,
                 const struct link_handler *handler, void *ctx)
{
	CLEANUP(buf_wipe) struct buf params = { 0 };

	link->handler = handler;
	link->ctx = ctx;
	link->native = NATIVE_NODE;
	buf_printf(&params, "{%.*s,\"role\":\"node\",\"scopes\":[],\"auth\":{", SLICE_ARG(members));
	emit_slice(&params, "deviceToken", token);
	send_secret(link, &params, true);
}

static bool
granted_as_asked(struct slice scopes, unsigned native)
{
	unsigned granted = native & NATIVE_NODE;
	struct slice scope;

	while (scan_item(&scopes, &scope)) {
		for (size_t i = 0; i < COUNT(native_names); i++)
			granted |= (unsigned)scan_string_is(scope, native_names[i]) << i;
	}
	return (granted & native) == native && (granted & NATIVE_ADMIN) == (native & NATIVE_ADMIN);
}

static void
refuse_node(struct link *link, struct slice code, struct slice message)
{
	if (slice_starts(code, "AUTH_") && !slice_is(code, "AUTH_RATE_LIMITED") &&
	    !link->upstream->secret.password)
		message =
		    SLICE("before 2026.9.6, a node needs gateway.auth.mode \"password\" there");
	fail(link, slice_is(code, "PAIRING_REQUIRED") ? LINK_UNPAIRED : 0, "refused the node",
	     message);
}

static void
on_hello(struct link *link, struct answer answer)
{
	autobuf struct buf message = { 0 };
	struct error err;

	if (answer.status != ANSWER_OK) {
		scan_string(scan_get(answer.body, "message"), &message);
		struct slice code = scan_plain(scan_get(scan_get(answer.body, "details"), "code"));
		if (link->native == NATIVE_NODE)
			refuse_node(link, code, buf_slice(&message));
		else
			fail(link, slice_starts(code, "AUTH_") ? LINK_UNAUTHORIZED : 0,
			     "refused gatelatch's own connection", buf_slice(&message));
	} else if (!release_check(release_in_hello(answer.body), &err)) {
		fail(link, 0, "cannot be fronted", slice_of(err.text));
	} else if (!granted_as_asked(scan_get(scan_get(answer.body, "auth"), "scopes"),
	                             link->native)) {
		fail(link, 0, "granted other scopes than were asked for",
		     SLICE("connect to it over loopback, with no proxy between"));
	} else {
		end_handshake(link);
		link->handler->ready(link->ctx, answer.body);
	}
}

static void
on_challenge(struct link *link, struct slice frame)
{
	if (!link->handler->challenged) {
		send_connect(link);
		return;
	}
	link->stage = STAGE_PARKED;
	link->handler->challenged(link->ctx,
	                          scan_plain(scan_get(scan_get(frame, "payload"), "nonce")));
}

static void
on_message(void *ctx, char *data, size_t len)
{
	struct link *link = ctx;
	struct envelope envelope = { .frame = slice_at(data, len) };

	mask_json(upstream_masker(link->upstream), data, len);
	struct slice type = scan_plain(scan_get(envelope.frame, "type"));
	if (slice_is(type, "res"))
		envelope.id = scan_get(envelope.frame, "id");
	else if (slice_is(type, "event"))
		envelope.event = scan_plain(scan_get(envelope.frame, "event"));

	if (envelope.id.ptr == NULL && envelope.event.ptr == NULL)
		fail(link, 0, "sent what is neither an answer nor an event", NO_SLICE);
	/* A node carries out what it reads, so it must read what gatelatch did. */
	else if (link->native == NATIVE_NODE && !scan_check(envelope.frame, NULL))
		fail(link, 0, "sent what could be read in two ways", NO_SLICE);
	else if (link->stage == STAGE_READY)
		link->handler->message(link->ctx, &envelope);
	else if (link->stage == STAGE_CHALLENGE && slice_is(envelope.event, "connect.challenge"))
		on_challenge(link, envelope.frame);
	else if (link->stage == STAGE_HELLO && envelope.id.ptr)
		on_hello(link, link_answer(envelope.frame));
}

static void
on_drained(void *ctx)
{
	struct link *link = ctx;

	if (link->stage == STAGE_READY && link->handler->drained)
		link->handler->drained(link->ctx);
}

static void
on_closed(void *ctx, const struct ws_end *end)
{
	struct link *link = ctx;

	link->ws = NULL;
	if (end->code == CLOSE_AUTH_CHANGED)
		secret_refresh(link->upstream);
	fail(link, end->fault ? 0 : end->code,
	     end->fault ? "broke the protocol" : "closed the connection", end->reason);
}

static size_t
on_upgrade(void *ctx, char *data, size_t len)
{
	static const struct ws_handler handler = { on_message, on_drained, on_closed };
	struct link *link = ctx;
	struct slice head = slice_at(data, http_head_len(slice_at(data, len)));
	struct slice status;

	if (head.len == 0 && len < MAX_HTTP_HEAD)
		return 0;
	if (link->accept.len > 0 && http_head_status(head) == 101 &&
	    slice_eq(http_head_get(head, "sec-websocket-accept"), buf_slice(&link->accept))) {
		link->stage = STAGE_CHALLENGE;
		link->ws = ws_open(TAKE(link->stream), true, MAX_MESSAGE, &handler, link);
		return head.len;
	}
	slice_split(&head, '\r', &status);
	fail(link, 0, "did not accept a WebSocket", status);
	return len;
}

static void
on_connected(void *ctx)
{
	struct link *link = ctx;
	const struct endpoint *gateway = &link->upstream->env.config->upstream.endpoint;
	autobuf struct buf key = { 0 };
	char nonce[16];
	struct error err;

	if (link->accept.len > 0)
		return;
	if (!upstream_genuine(link->upstream, link->stream, &err)) {
		fail(link, 0, "is not trusted", slice_of(err.text));
		return;
	}
	random_bytes(nonce, sizeof(nonce));
	base64_encode(&key, slice_at(nonce, sizeof(nonce)));
	frame_accept_key(&link->accept, buf_slice(&key));
	autofree char *request =
	    xasprintf("GET / HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
	              "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n\r\n",
	              gateway->text, buf_str(&key));
	stream_write(link->stream, slice_of(request));
}

static void
on_unreachable(void *ctx, const char *why)
{
	struct link *link = ctx;

	link->stream = NULL;
	/* A close and a reset come by turns, and each new reason is printed. */
	fail(link, 0, "cannot be reached", slice_of(why ?: strerror(ECONNRESET)));
}

static void
on_timeout(void *link)
{
	fail(link, 0, "does not answer", NO_SLICE);
}

static void
dial(void *ctx)
{
	static const struct stream_handler handler = { on_upgrade, on_connected, on_unreachable };
	struct link *link = ctx;
	const struct upstream_env *env = &link->upstream->env;

	if (link->upstream->secret.value.len == 0) {
		fail(link, 0, "needs a token that gatelatch cannot read",
		     slice_of(link->upstream->unread.text));
		return;
	}
	if (upstream_shunned(link->upstream)) {
		fail(link, 0, "refuses gatelatch's token",
		     SLICE("check `upstream` in gatelatch.yaml"));
		return;
	}
	link->stream =
	    upstream_dial(link->upstream, 0, link->handler->for_client ? RANK_OTHER : RANK_DAEMON);
	if (link->stream == NULL) {
		on_unreachable(link, strerror(errno));
		return;
	}
	stream_handle(link->stream, &handler, link);
	timer_start(&link->timer, env->loop, HANDSHAKE_MS, on_timeout, link);
}

struct link *
link_open(struct upstream *upstream, unsigned native, struct slice caps,
          const struct link_handler *handler, void *ctx)
{
	struct link *link = NEW(struct link);

	*link = (struct link){ upstream, handler, ctx, STAGE_QUEUED, native };
	buf_add(&link->caps, caps);
	timer_start(&link->timer, upstream->env.loop, HANDSHAKE_MS, on_timeout, link);
	TAILQ_INSERT_TAIL(queue_of(link), link, in_queue);
	admit_queued(upstream);
	return link;
}

void
link_forward(struct link *link, struct slice frame)
{
	ws_send(link->ws, &frame, 1, NULL);
}

void
link_request(struct link *link, const char *id, struct slice method, struct slice params,
             struct buf *owner)
{
	autobuf struct buf head = { 0 };

	buf_puts(&head, "{\"type\":\"req\"");
	emit_str(&head, "id", id);
	emit_slice(&head, "method", method);
	if (params.len > 0)
		emit_key(&head, "params");
	const struct slice parts[] = { buf_slice(&head), params, SLICE("}") };
	ws_send(link->ws, parts, COUNT(parts), owner);
}

size_t
link_backlog(const struct link *link)
{
	return ws_backlog(link->ws);
}

size_t
link_load(const struct link *link)
{
	return link ? ws_load(link->ws) : 0;
}

void
link_pause(struct link *link, bool paused)
{
	ws_pause(link->ws, paused);
}

struct answer
link_answer(struct slice frame)
{
	if (scan_type(scan_get(frame, "ok")) == SCAN_TRUE)
		return (struct answer){ ANSWER_OK, scan_get(frame, "payload") };
	return (struct answer){ ANSWER_ERROR, scan_get(frame, "error") };
}
