/* The relay as a whole: what happens to many clients at once. */
#include <sys/resource.h>

#include "base/alloc.h"
#include "gateway/expected.h"
#include "gateway/relay/client.h"

#define MAX_CLIENTS 16384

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
	nodes_forget(relay, token);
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
	relay->started = clock_now();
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
		if (!client->is_node && filter_native(&viewer) != client->native)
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
	nodes_forget(relay, NULL);
}

void
relay_close(struct relay *relay)
{
	expected_end(relay->gate, NULL);
	buf_free(&relay->scratch);
	free(relay);
}
