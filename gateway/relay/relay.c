/* The relay as a whole: letting clients in, and what happens to many of them at once. */
#include <sys/resource.h>

#include "base/alloc.h"
#include "gateway/relay/client.h"
#include "gateway/reply.h"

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
		gate_refuse(arrival->relay->gate, NULL, arrival->peer, REASON_BAD_REQUEST, fault);
	free(arrival->peer);
}

void
relay_accept(struct relay *relay, struct http_exchange *exchange,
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
		gate_refuse(relay->gate, NULL, request->peer, refusal.reason, refusal.message);
		reply_refusal(exchange, &refusal);
		return;
	}
	frame_accept_key(&accept, key);
	const struct http_header headers[] = {
		{ "upgrade", SLICE("websocket") },
		{ "sec-websocket-accept", buf_slice(&accept) },
		{ 0 },
	};
	struct arrival *arrival = NEW(struct arrival);
	*arrival = (struct arrival){ relay, xstrdup(request->peer) };
	autobuf struct buf challenge = { 0 };
	handshake_challenge(arrival->nonce, &challenge);
	http_upgrade(exchange, headers, challenge.data, on_upgraded, arrival);
}

void
relay_token_ended(struct relay *relay, const struct token *token)
{
	struct client *client;

	TAILQ_FOREACH (client, &relay->known, in_relay) {
		if (client->token != token)
			continue;
		if (token->state == TOKEN_REVOKED)
			client_end(client, CLOSE_POLICY, "the token was revoked");
		else if (!overtime_begin(client))
			client_end(client, CLOSE_POLICY, EXPIRED_MESSAGE);
	}
}

size_t
relay_clients(const struct relay *relay)
{
	return relay->known_count;
}

struct relay *
relay_open(struct gate *gate)
{
	struct relay *relay = NEW(struct relay);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	relay->gate = gate;
	/* Two descriptors each, and a third of them all left for the rest of the daemon. */
	relay->max_known = files.rlim_cur / 3 < MAX_CLIENTS ? files.rlim_cur / 3 : MAX_CLIENTS;
	TAILQ_INIT(&relay->refused);
	TAILQ_INIT(&relay->known);
	return relay;
}

/* Decisions follow the new policy by themselves, but a link's native scopes cannot change. */
void
relay_reload(struct relay *relay)
{
	struct client *client;

	TAILQ_FOREACH (client, &relay->known, in_relay) {
		struct viewer viewer = client_viewer(client);
		if (filter_native(&viewer) != client->native)
			client_end(client, CLOSE_RESTART, "the policy has changed; connect again");
	}
}

void
relay_stop(struct relay *relay)
{
	struct clients *lists[] = { &relay->refused, &relay->known };

	for (size_t i = 0; i < COUNT(lists); i++) {
		for (struct client *client; (client = TAILQ_FIRST(lists[i]));) {
			client_end(client, CLOSE_RESTART, "the daemon is stopping");
			client_free(client);
		}
	}
}

void
relay_close(struct relay *relay)
{
	buf_free(&relay->scratch);
	free(relay);
}
