/*
 * A WebSocket until its first message. A node must sign the gateway's nonce before it has said who
 * it is. So a client at an address where a paired node has proved its key gets that nonce, and the
 * link that brought it. No other stranger makes gatelatch call the gateway.
 */
#include "base/alloc.h"
#include "gateway/relay/client.h"
#include "gateway/reply.h"

/* Each takes one of the few handshakes that the gateway allows at once. */
#define MAX_EARLY_LINKS 4
#define NONCE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct arrival {
	struct relay *relay;
	struct http_exchange *exchange; /* until it is upgraded */
	struct buf accept;
	char *peer;
	char nonce[NONCE_SIZE];
	struct link *link; /* or NULL */
};

static struct link *
take_link(struct arrival *arrival)
{
	arrival->relay->early_links -= arrival->link != NULL;
	return TAKE(arrival->link);
}

static void
arrival_free(void *ctx)
{
	struct arrival *arrival = ctx;

	link_close(take_link(arrival));
	buf_free(&arrival->accept);
	free(arrival->peer);
	free(arrival);
}

static void
on_upgraded(void *ctx, struct stream *stream, struct slice first, const char *fault)
{
	struct arrival *arrival = ctx;

	if (stream)
		client_open(arrival->relay, stream, arrival->peer, arrival->nonce,
		            take_link(arrival), first);
	else if (fault)
		gate_refuse(arrival->relay->gate, NULL, arrival->peer, REASON_BAD_REQUEST, fault);
	arrival_free(arrival);
}

static void
upgrade(struct arrival *arrival)
{
	const struct http_header headers[] = {
		{ "upgrade", SLICE("websocket") },
		{ "sec-websocket-accept", buf_slice(&arrival->accept) },
		{ 0 },
	};
	autobuf struct buf challenge = { 0 };

	handshake_challenge(arrival->nonce, &challenge);
	http_upgrade(TAKE(arrival->exchange), headers, challenge.data, on_upgraded, arrival);
	buf_free(&arrival->accept);
}

/* A signature joins its fields with bars, so a nonce that held one could forge other fields. */
static void
on_challenged(void *ctx, struct slice nonce)
{
	struct arrival *arrival = ctx;

	if (!slice_copy(nonce, arrival->nonce, NONCE_SIZE) || nonce.len == 0 ||
	    strspn(arrival->nonce, NONCE_LETTERS) != nonce.len) {
		arrival->nonce[0] = '\0';
		link_close(take_link(arrival));
	}
	upgrade(arrival);
}

static void
on_link_ended(void *ctx, UNUSED int code, UNUSED const char *why)
{
	struct arrival *arrival = ctx;

	take_link(arrival);
	if (arrival->exchange)
		upgrade(arrival);
}

void
relay_accept(struct relay *relay, struct http_exchange *exchange,
             const struct http_request *request)
{
	static const struct link_handler early = { .challenged = on_challenged,
		                                   .ended = on_link_ended,
		                                   .for_client = true };
	struct slice key = http_get(exchange, "sec-websocket-key");

	if (!slice_is(request->method, "GET") || key.len == 0 ||
	    !slice_is_nocase(http_get(exchange, "upgrade"), "websocket") ||
	    !slice_is(http_get(exchange, "sec-websocket-version"), "13")) {
		const struct refusal refusal = {
			REASON_BAD_REQUEST, "the only upgrade is to a WebSocket of version 13"
		};
		gate_refuse(relay->gate, NULL, request->peer, refusal.reason, refusal.message);
		reply_refusal(exchange, &refusal);
		return;
	}

	struct arrival *arrival = NEW(struct arrival);

	*arrival = (struct arrival){ relay, exchange, .peer = xstrdup(request->peer) };
	frame_accept_key(&arrival->accept, key);
	if (relay->early_links >= MAX_EARLY_LINKS || !nodes_come_from(relay, request->peer) ||
	    !upstream_ready(relay->gate->upstream, NULL)) {
		upgrade(arrival);
		return;
	}
	relay->early_links++;
	http_wait(exchange, arrival_free, arrival);
	arrival->link = link_open(relay->gate->upstream, 0, NO_SLICE, &early, arrival);
}
