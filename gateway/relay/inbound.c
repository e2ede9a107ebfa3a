/* What a client sends: reading it in one way only, and the short path of a plain read. */
#include "base/scan.h"
#include "gateway/call.h"
#include "gateway/relay/client.h"

#define MAX_ID 256
#define MAX_METHOD 128

enum {
	TYPE,
	ID,
	METHOD,
	PARAMS,
	TRACE,
	PROFILE,
	MEMBERS
};

static const char *const member_names[] = {
	"type", "id", "method", "params", "traceparent", "expectedProfileId", NULL,
};

static bool
is_id(struct slice id)
{
	return scan_type(id) == SCAN_STRING && id.len > 2 && id.len <= MAX_ID;
}

/* in->id is set if it can be answered, even on failure. room is NULL but for a node. */
static bool
parse(struct slice frame, struct inbound *in, struct buf *room, struct error *err)
{
	struct slice members[MEMBERS];
	bool valid = scan_pick(frame, member_names, members, err);

	*in = (struct inbound){ frame, is_id(members[ID]) ? members[ID] : NO_SLICE,
		                scan_plain(members[METHOD]), members[PARAMS] };
	if (!valid)
		return false;
	if (!scan_string_is(members[TYPE], "req"))
		return error_set(err, "a client's frames must have the type \"req\"");
	if (in->id.ptr == NULL)
		return error_set(err, "a request needs an id: a string of under %d bytes", MAX_ID);
	if (in->method.len == 0 || in->method.len > MAX_METHOD)
		return error_set(err, "a request needs a method: a short string without escapes");
	return !room || !slice_is(in->method, "node.event") || node_event_unwrap(in, room, err);
}

static void
take_call(struct client *client, const struct inbound *in)
{
	struct token *token = client->token;
	const struct request request = { token->subject, &token->scopes, in->method, in->params };
	struct slice id = scan_plain(in->id);
	struct buf *record = &client->relay->scratch;
	autoverdict struct verdict verdict;
	struct refusal refusal;

	/* A plain read's answer comes back unseen, on the client's link and under its own id. */
	if (!call_decide_read(client->gate, &request, &verdict) ||
	    (verdict.native & ~client->native) || !id.ptr || slice_starts(id, FOLLOWED_PREFIX)) {
		followed_start(client, in, &verdict);
		return;
	}
	buf_truncate(record, 0);
	buf_add(record, buf_slice(&client->who));
	if (call_admit_read(client->gate, token, &request, &verdict, record, &refusal))
		link_forward(client->link, in->frame);
	else
		client_refuse(client, in->id, &refusal);
}

static void
on_request(struct client *client, const struct inbound *in)
{
	struct error err;

	client->calls_made++;
	if (client->token->state != TOKEN_LIVE) {
		overtime_refuse(client, in->id);
	} else if (gate_has_room(client->gate, client->token, client->peer, &err)) {
		take_call(client, in);
	} else {
		struct refusal refusal = refusal_of_error(&err);
		client_refuse(client, in->id, &refusal);
	}
	client_throttle(client);
}

void
inbound_message(struct client *client, struct slice frame)
{
	autobuf struct buf room = { 0 };
	struct inbound in;
	struct error err;

	if (client->stage == CLIENT_ENDING)
		return;
	if (parse(frame, &in, client->is_node ? &room : NULL, &err)) {
		if (client->stage == CLIENT_GREETING)
			handshake_connect(client, &in);
		else
			on_request(client, &in);
		return;
	}
	const struct refusal refusal = { REASON_BAD_REQUEST, err.text };
	if (client->stage == CLIENT_GREETING || in.id.ptr == NULL) {
		client_expel(client, in.id, CLOSE_BAD_DATA, &refusal);
		return;
	}
	gate_refuse(client->gate, client->token, client->peer, refusal.reason, refusal.message);
	client_refuse(client, in.id, &refusal);
}
