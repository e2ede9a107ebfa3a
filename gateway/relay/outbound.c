/* What the gateway sends to a client: answers, and the events that its token may see. */
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/relay/client.h"

void
outbound_event(struct client *client, struct slice name, struct slice payload,
               struct slice state_version, bool numbered)
{
	struct viewer viewer = client_viewer(client);
	struct buf *tail = &client->relay->scratch;
	autobuf struct buf filtered = { 0 };

	/* A client in overtime hangs up if it misses its ticks. */
	if (client->token->state != TOKEN_LIVE && !slice_is(name, "tick"))
		return;
	enum passage passage = filter_event(&viewer, name, payload, &filtered);
	if (passage == EVENT_DROP)
		return;
	if (passage == EVENT_FILTERED)
		payload = buf_slice(&filtered);

	/* Numbered afresh, since a gap makes a client reconnect. */
	buf_truncate(tail, 0);
	if (numbered)
		emit_int(tail, "seq", ++client->seq);
	emit_raw(tail, "stateVersion", state_version);
	const struct slice parts[] = {
		SLICE("{\"type\":\"event\",\"event\":\""),
		name,
		payload.len ? SLICE("\",\"payload\":") : SLICE("\""),
		payload,
		tail->len ? SLICE(",") : NO_SLICE,
		buf_slice(tail),
		SLICE("}"),
	};
	client_send(client, parts, COUNT(parts));
}

static void
on_event(struct client *client, const struct envelope *envelope)
{
	struct slice payload = NO_SLICE;
	struct slice state_version = NO_SLICE;
	bool numbered = false;

	for (struct slice rest = envelope->frame, key, value; scan_member(&rest, &key, &value);) {
		if (slice_eq(key, SLICE("\"payload\"")))
			payload = value;
		else if (slice_eq(key, SLICE("\"stateVersion\"")))
			state_version = value;
		else
			numbered |= slice_eq(key, SLICE("\"seq\""));
	}
	if (!slice_is(envelope->event, NODE_COMMAND_EVENT))
		outbound_event(client, envelope->event, payload, state_version, numbered);
	else if (client->is_node)
		node_command_start(client, payload);
}

void
outbound_message(struct client *client, const struct envelope *envelope)
{
	if (envelope->event.ptr)
		on_event(client, envelope);
	else if (slice_starts(envelope->id, "\"" FOLLOWED_PREFIX))
		followed_answered(client, envelope);
	else
		client_send(client, &envelope->frame, 1);
}
