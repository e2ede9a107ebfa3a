/* A leaked token must not take the whole daemon, so each subject gets a share of it. */
#include "base/alloc.h"
#include "gateway/relay/client.h"

#define MAX_BYTES ((size_t)256 << 20)

struct share {
	char *subject;
	size_t clients;
	size_t bytes; /* zero, but while they are being counted */
	LIST_ENTRY(share) link;
};

void
shares_join(struct client *client)
{
	struct share *share = LIST_FIRST(&client->relay->shares);

	while (share && strcmp(share->subject, client->token->subject) != 0)
		share = LIST_NEXT(share, link);
	if (share == NULL) {
		share = NEW(struct share);
		share->subject = xstrdup(client->token->subject);
		LIST_INSERT_HEAD(&client->relay->shares, share, link);
	}
	share->clients++;
	client->share = share;
}

void
shares_leave(struct client *client)
{
	struct share *share = TAKE(client->share);

	if (--share->clients > 0)
		return;
	LIST_REMOVE(share, link);
	free(share->subject);
	free(share);
}

bool
share_crowded(const struct client *client)
{
	size_t most = client->relay->max_known;

	return client->relay->known_count > most || client->share->clients > most - most / 8;
}

static void
count(struct client *client)
{
	static const struct refusal refusal = {
		REASON_RATE_LIMITED,
		"this subject has over 256 MiB on its way at once; send less, or read sooner",
	};
	size_t bytes = ws_load(client->ws) + link_load(client->link) + client->busy_bytes;

	if (client->share->bytes + bytes <= MAX_BYTES)
		client->share->bytes += bytes;
	else
		client_expel(client, NO_SLICE, CLOSE_TRY_LATER, &refusal);
}

void
relay_enforce_shares(struct relay *relay)
{
	struct client *client;
	struct share *share;

	TAILQ_FOREACH (client, &relay->known, in_relay) {
		if (client->stage == CLIENT_OPEN)
			count(client);
	}
	LIST_FOREACH (share, &relay->shares, link)
		share->bytes = 0;
}
