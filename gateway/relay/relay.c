/* The relay as a whole: letting clients in, and what happens to many of them at once. */
#include <sys/resource.h>

#include "base/alloc.h"
#include "gateway/relay/client.h"

#define MAX_CLIENTS 16384

/* A WebSocket that the front keeps until its first message. */
struct arrival {
	struct relay *relay;
	char *peer;
	char nonce[NONCE_SIZE];
};

static void
on_upgraded(void *ctx, struct stream *stream, struct slice first, const char *fault)
{
	autofree struct arrival *arrival = ctx;

	if (stream)
		client_open(arrival->relay, stream, arrival->peer, arrival->nonce, first);
	else if (fault)
		gate_refuse(arrival->relay->daemon, NULL, arrival->peer, REASON_BAD_REQUEST, fault);
	free(arrival->peer);
}

void
relay_accept(struct daemon *daemon, struct http_exchange *exchange,
             const struct http_request *request)
{
	struct slice key = http_get(exchange, "sec-websocket-key");
	autobuf struct buf accept = { 0 };

	if (!slice_is(request->method, "GET") || key.len == 0 ||
	    !slice_is_nocase(http_get(exchange, "upgrade"), "websocket") ||
	    !slice_is(http_get(exchange, "sec-websocket-version"), "13")) {
		const struct refusal refusal = {
			REASON_BAD_REQUEST, "the only upgrade is to a WebSocket of version 13"
		};
		gate_refuse(daemon, NULL, request->peer, refusal.reason, refusal.message);
		listener_refuse(exchange, &refusal);
		return;
	}
	frame_accept_key(&accept, key);
	const struct http_header headers[] = {
		{ "upgrade", SLICE("websocket") },
		{ "sec-websocket-accept", buf_slice(&accept) },
		{ 0 },
	};
	struct arrival *arrival = NEW(struct arrival);
	*arrival = (struct arrival){ daemon->relay, xstrdup(request->peer) };
	autobuf struct buf challenge = { 0 };
	handshake_challenge(arrival->nonce, &challenge);
	http_upgrade(exchange, headers, challenge.data, on_upgraded, arrival);
}

void
relay_token_ended(struct relay *relay, const struct token *token)
{
	struct client *client;

	TAILQ_FOREACH (client, &relay->known, in_relay) {
		if (client->token == token)
			client_end(client, CLOSE_POLICY,
			           token->state == TOKEN_REVOKED
			               ? "the token was revoked"
			               : "the token has expired; connect again with a new one");
	}
}

size_t
relay_clients(const struct relay *relay)
{
	return relay->known_count;
}

static bool
relay_open(struct daemon *daemon, UNUSED struct error *err)
{
	struct relay *relay = NEW(struct relay);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	relay->daemon = daemon;
	/* Two descriptors each, and a third of them all left for the rest of the daemon. */
	relay->max_known = files.rlim_cur / 3 < MAX_CLIENTS ? files.rlim_cur / 3 : MAX_CLIENTS;
	TAILQ_INIT(&relay->refused);
	TAILQ_INIT(&relay->known);
	daemon->relay = relay;
	return true;
}

/* Decisions follow the new policy by themselves, but a link's native scopes cannot change. */
static void
relay_reloaded(struct daemon *daemon)
{
	struct client *client;

	TAILQ_FOREACH (client, &daemon->relay->known, in_relay) {
		struct viewer viewer = client_viewer(client);
		if (filter_native(&viewer) != client->native)
			client_end(client, CLOSE_RESTART, "the policy has changed; connect again");
	}
}

static void
relay_stop(struct daemon *daemon)
{
	struct clients *lists[] = { &daemon->relay->refused, &daemon->relay->known };

	for (size_t i = 0; i < COUNT(lists); i++) {
		for (struct client *client; (client = TAILQ_FIRST(lists[i]));) {
			client_end(client, CLOSE_RESTART, "the daemon is stopping");
			client_free(client);
		}
	}
}

static void
relay_close(struct daemon *daemon)
{
	buf_free(&daemon->relay->scratch);
	free(TAKE(daemon->relay));
}

const struct service relay_service = {
	.open = relay_open,
	.tick = shares_enforce,
	.reloaded = relay_reloaded,
	.stop = relay_stop,
	.close = relay_close,
};
