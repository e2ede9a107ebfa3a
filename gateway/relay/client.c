/* One client's life, from its upgrade to its end. */
#include "gateway/relay/client.h"

#include "base/alloc.h"
#include "base/emit.h"
#include "base/random.h"
#include "scopes/revoke.h"

#define HIGH_WATER ((size_t)256 << 10)
#define MAX_BUSY_CALLS 32
/* How long a client that is ending waits for the outcomes of its calls. */
#define LEFT_MS (10 * SECOND_MS)
#define CLOSING_MS SECOND_MS

struct viewer
client_viewer(const struct client *client)
{
	return (struct viewer){ client->gate->policy, &client->token->scopes,
		                upstream_default_agent(client->gate->upstream),
		                client->token->subject };
}

bool
client_slow(const struct client *client)
{
	return client->ws && ws_backlog(client->ws) > HIGH_WATER;
}

void
client_throttle(struct client *client)
{
	bool linked = client->link && client->stage >= CLIENT_OPEN;
	bool slow = client_slow(client);
	bool gateway_slow = linked && link_backlog(client->link) > HIGH_WATER;

	if (linked)
		link_pause(client->link, slow);
	/* Refusals are written to a slow client too, so its own requests wait as well. */
	if (client->ws)
		ws_pause(client->ws, slow || gateway_slow || client->stage == CLIENT_CONNECTING ||
		                         client->token == NULL ||
		                         client->busy_count >= MAX_BUSY_CALLS ||
		                         client->busy_bytes > HIGH_WATER);
}

void
client_send(struct client *client, const struct slice *parts, size_t count)
{
	if (client->ws == NULL)
		return;
	ws_send(client->ws, parts, count, NULL);
	if (client_slow(client))
		client_throttle(client);
}

void
client_answer(struct client *client, struct slice id, bool ok, struct slice body)
{
	struct slice key = ok ? SLICE(",\"payload\":") : SLICE(",\"error\":");
	const struct slice parts[] = {
		SLICE("{\"type\":\"res\",\"id\":"),
		id,
		ok ? SLICE(",\"ok\":true") : SLICE(",\"ok\":false"),
		body.len ? key : NO_SLICE,
		body,
		SLICE("}"),
	};

	client_send(client, parts, COUNT(parts));
}

void
client_refuse(struct client *client, struct slice id, const struct refusal *refusal)
{
	autobuf struct buf error = { 0 };
	struct refusal told = *refusal;

	told.to_node = client->is_node;
	refusal_format(&error, &told);
	client_answer(client, id, false, buf_slice(&error));
}

void
client_free(void *ctx)
{
	struct client *client = ctx;
	struct relay *relay = client->relay;

	followed_release(client);
	node_commands_release(client);
	node_register_abandon(client);
	ws_close(client->ws, client->close_code, slice_of(client->close_reason));
	link_close(client->link);
	timer_stop(&client->timer);
	if (client->token) {
		emit_int(&client->who, "code", client->close_code);
		emit_str(&client->who, "message", client->close_reason);
		emit_int(&client->who, "calls", client->calls_made);
		gate_append(client->gate, client->token->subject, "disconnect",
		            buf_slice(&client->who));
		TAILQ_REMOVE(&relay->known, client, in_relay);
		relay->known_count--;
		shares_leave(client);
	} else {
		TAILQ_REMOVE(&relay->refused, client, in_relay);
	}
	if (client->owns_token)
		tokens_expire(client->gate->tokens, client->token, &(struct actor){ 0 }, NULL,
		              NULL);
	token_release(client->token);
	buf_free(&client->who);
	buf_free(&client->connect_id);
	buf_wipe(&client->device_token);
	free(client->close_reason);
	free(client->peer);
	free(client);
}

void
client_check_end(struct client *client)
{
	if (client->stage == CLIENT_ENDING && !followed_in_flight(client))
		timer_start(&client->timer, client->gate->loop, 0, client_free, client);
}

void
client_end(struct client *client, int code, const char *reason)
{
	if (client->stage == CLIENT_ENDING)
		return;
	if (client->stage != CLIENT_OPEN)
		link_close(TAKE(client->link));
	client->stage = CLIENT_ENDING;
	client->close_code = code;
	client->close_reason = reason ? xasprintf("gatelatch: %s", reason) : NULL;
	timer_start(&client->timer, client->gate->loop, client->ws ? CLOSING_MS : LEFT_MS,
	            client_free, client);
	client_check_end(client);
	client_throttle(client);
}

void
client_expel(struct client *client, struct slice id, int code, const struct refusal *refusal)
{
	gate_refuse(client->gate, client->token, client->peer, refusal->reason, refusal->message);
	if (id.ptr)
		client_refuse(client, id, refusal);
	client_end(client, code, refusal->message);
}

void
client_known(struct client *client, struct token *token)
{
	struct relay *relay = client->relay;
	struct token *earlier = client->token;

	client->token = token;
	if (earlier == NULL) {
		TAILQ_REMOVE(&relay->refused, client, in_relay);
		TAILQ_INSERT_TAIL(&relay->known, client, in_relay);
		relay->known_count++;
		shares_join(client);
	}
	token_release(earlier);
	buf_truncate(&client->who, 0);
	gate_emit_who(&client->who, token, client->peer);
	emit_str(&client->who, "conn", client->id);
}

static void
on_client_message(void *client, char *data, size_t len)
{
	inbound_message(client, slice_at(data, len));
}

static void
on_drained(void *client)
{
	client_throttle(client);
}

static void
on_client_ended(void *ctx, const struct ws_end *end)
{
	struct client *client = ctx;
	autofree char *why = end->fault ? slice_dup(end->reason) : NULL;

	client->ws = NULL;
	if (end->fault)
		gate_refuse(client->gate, client->token, client->peer, REASON_BAD_REQUEST, why);
	client_end(client, end->code, why);
}

static void
on_link_ready(void *ctx, struct slice hello)
{
	struct client *client = ctx;

	if (client->is_node)
		node_register_commands(client, hello);
	else
		handshake_hello(client, hello);
}

static void
on_link_message(void *client, const struct envelope *envelope)
{
	outbound_message(client, envelope);
}

static void
on_link_ended(void *ctx, int code, const char *why)
{
	struct client *client = ctx;
	autofree char *message = xasprintf("%s; try again in a moment", why);

	client->link = NULL;
	if (code == LINK_UNPAIRED) {
		node_register_key(client);
		return;
	}
	if (client->stage == CLIENT_CONNECTING) {
		client_expel(client, buf_slice(&client->connect_id), CLOSE_TRY_LATER,
		             &(struct refusal){ REASON_NO_UPSTREAM, message });
		return;
	}
	/* The gateway's own codes would speak of gatelatch's connection, not of the client's. */
	client_end(client, code == CLOSE_RESTART ? CLOSE_RESTART : CLOSE_TRY_LATER,
	           code == CLOSE_RESTART ? "the gateway is restarting; connect again in a moment"
	                                 : "the gateway went away; connect again in a moment");
	followed_lose_link(client);
}

const struct link_handler client_link_handler = { on_link_ready, on_link_message, on_drained,
	                                          on_link_ended, .for_client = true };

void
client_open(struct relay *relay, struct stream *stream, const char *peer, const char *nonce,
            struct link *link, struct slice first)
{
	static const struct ws_handler handler = { on_client_message, on_drained, on_client_ended };
	struct client *client = NEW(struct client);

	*client = (struct client){
		.relay = relay, .gate = relay->gate, .link = link, .peer = xstrdup(peer)
	};
	TAILQ_INIT(&client->calls);
	TAILQ_INSERT_TAIL(&relay->refused, client, in_relay);
	random_name(client->id, sizeof(client->id));
	memcpy(client->nonce, nonce, NONCE_SIZE);
	client->ws = ws_open(stream, false, MAX_FIRST_MESSAGE, &handler, client);
	inbound_message(client, first);
}
