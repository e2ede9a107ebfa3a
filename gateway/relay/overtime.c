/*
 * An approval can take longer than a token lasts, and the Control UI hears of it only on the
 * connection that asked. So that one stays. An enrolled browser goes on with a fresh token, as it
 * would after connecting again; any other can make no further call, and gets no event but ticks.
 */
#include "gateway/oauth/device.h"
#include "gateway/relay/client.h"

#define CHECK_MS (10 * SECOND_MS)
/* The UI wipes the outcome off its page when the connection ends, and its user may be away. */
#define TO_READ_MS (15 * MINUTE_MS)

static void
on_over(void *client)
{
	client_end(client, CLOSE_POLICY, EXPIRED_MESSAGE);
}

static void
on_check(void *ctx)
{
	struct client *client = ctx;

	if (followed_held(client))
		timer_start(&client->timer, client->gate->loop, CHECK_MS, on_check, client);
	else
		timer_start(&client->timer, client->gate->loop, TO_READ_MS, on_over, client);
}

static void
on_begun(void *ctx)
{
	struct client *client = ctx;
	struct token *fresh =
	    client->enrolled ? device_renew(client->gate, client->token, client->peer) : NULL;

	if (fresh)
		client_known(client, fresh);
	else
		on_check(client);
}

bool
overtime_begin(struct client *client)
{
	if (!client->is_ui || client->stage != CLIENT_OPEN || !followed_held(client))
		return false;
	/* Later, since the tokens are being walked. */
	timer_start(&client->timer, client->gate->loop, 0, on_begun, client);
	return true;
}

void
overtime_refuse(struct client *client, struct slice id)
{
	const struct refusal refusal = {
		REASON_TOKEN_EXPIRED,
		"the token has expired, and this page stays connected only to show how its held "
		"change ends; open a new link from `gatelatch ui` in another tab"
	};

	gate_refuse(client->gate, client->token, client->peer, refusal.reason, refusal.message);
	client_refuse(client, id, &refusal);
}
