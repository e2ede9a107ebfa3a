/*
 * A node's handshake. The gateway knows a node by its key, so the node's own signature goes on, and
 * must be over the gateway's nonce. See arrival.c for how it comes by that.
 */
#include "base/emit.h"
#include "base/scan.h"
#include "base/text.h"
#include "gateway/oauth/device.h"
#include "gateway/relay/client.h"

#define MAX_COMMANDS 256
#define MAX_WORD 64
#define RETRY_MS 250

/* Any other details make a node wait for a person, or pause for up to 30 s. */
#define WAIT_FOR_PAIRING \
	"\"recommendedNextStep\":\"wait_then_retry\",\"retryable\":true,\"pauseReconnect\":false"
#define RETRY_AT_ONCE "\"reason\":\"startup-sidecars\""

bool
node_is_command(struct slice name)
{
	return text_is_word(name, "._-:") && name.len <= MAX_WORD;
}

static json_t *
clipped(struct slice value, const char *otherwise)
{
	autobuf struct buf text = { 0 };

	scan_string(value, &text);
	text_clip(&text, MAX_WORD, "");
	return json_text(text.len > 0 ? buf_slice(&text) : slice_of(otherwise));
}

/* A new array, or NULL. */
static json_t *
read_commands(struct slice params, struct error *err)
{
	struct slice list = scan_get(params, "commands");
	json_auto_t *commands = json_array();
	bool valid = !list.ptr || scan_type(list) == SCAN_ARRAY;

	for (struct slice item; valid && list.ptr && scan_item(&list, &item);) {
		valid =
		    node_is_command(scan_plain(item)) && json_array_size(commands) < MAX_COMMANDS;
		json_array_append_new(commands, json_text(scan_plain(item)));
	}
	if (valid)
		return TAKE(commands);
	error_fill(err, REASON_BAD_REQUEST, 0,
	           "a node offers at most %d commands, each of at most %d letters, digits and ._-:",
	           MAX_COMMANDS, MAX_WORD);
	return NULL;
}

/* What an approver is shown: a new object, or NULL. */
static json_t *
read_offer(const struct token *grant, struct slice params, struct error *err)
{
	struct slice program = scan_get(params, "client");
	struct slice scopes = scan_get(params, "scopes");
	struct slice scope;

	if (!scan_string_is(scan_get(program, "mode"), "node") ||
	    (scopes.ptr && (scan_type(scopes) != SCAN_ARRAY || scan_item(&scopes, &scope))) ||
	    !scan_string_is(scan_get(scan_get(params, "device"), "id"), node_id(grant).text)) {
		error_fill(
		    err, REASON_BAD_REQUEST, 0,
		    "a node connects in the mode \"node\", with no scopes, and with its key's "
		    "SHA-256 as device.id");
		return NULL;
	}

	json_t *commands = read_commands(params, err);

	return commands ? json_pack("{so ss so so}", "name",
	                            clipped(scan_get(program, "displayName"), grant->device),
	                            "nodeId", node_id(grant).text, "platform",
	                            clipped(scan_get(program, "platform"), "unknown"), "commands",
	                            commands)
	                : NULL;
}

static bool
may_be_node(const struct client *client, const struct token *grant, struct error *err)
{
	const struct viewer viewer = { client->gate->policy, &grant->scopes, NULL, grant->subject };

	if (!scopes_make_node(&grant->scopes))
		return error_as(err, REASON_TOKEN_INVALID, NODE_TOKEN_CURE);
	return filter_offers_event(&viewer, SLICE("node.invoke.request")) ||
	       error_as(err, REASON_DENIED,
	                "the policy denies the effect `node`; ask an admin to allow it");
}

static void
turn_away(struct client *client, const struct token *grant, const struct inbound *in,
          const char *approval, const struct error *err)
{
	struct refusal refusal = refusal_of_error(err);

	refusal.approval = approval;
	if (slice_starts(slice_of(err->reason), "token_"))
		refusal.code = "AUTH_TOKEN_MISMATCH";
	if (slice_is(slice_of(err->reason), REASON_PENDING)) {
		refusal.code = "PAIRING_REQUIRED";
		refusal.details = SLICE(WAIT_FOR_PAIRING);
	}
	/* Without a grant, the failed login has its record. */
	if (grant)
		gate_refuse(client->gate, grant, client->peer, err->reason, err->text);
	client_refuse(client, in->id, &refusal);
	client_end(client, CLOSE_POLICY, err->text);
}

void
node_send_back(struct client *client, struct slice id)
{
	struct refusal refusal = { REASON_NO_UPSTREAM,
		                   "the gateway is ready for this node; connect again",
		                   .details = SLICE(RETRY_AT_ONCE), .retry_ms = RETRY_MS };
	struct error down;

	if (!upstream_ready(client->gate->upstream, &down))
		refusal = refusal_of_error(&down);
	client_refuse(client, id, &refusal);
	client_end(client, CLOSE_TRY_LATER, refusal.message);
}

static struct token *
identify(struct client *client, const struct inbound *in, struct error *err)
{
	if (device_connects(in->params))
		return device_identify(client->gate, in->params, client->nonce, client->peer, err);
	error_fill(err, REASON_TOKEN_INVALID, 0, NODE_TOKEN_CURE);
	gate_login_failed(client->gate, NULL, client->peer, err);
	return NULL;
}

struct token *
node_sign_in(struct client *client, const struct inbound *in)
{
	CLEANUP(buf_wipe) struct buf unused = { 0 };
	const char *approval = NULL;
	struct error err;
	struct token *grant = identify(client, in, &err);
	json_auto_t *offer =
	    grant && may_be_node(client, grant, &err) ? read_offer(grant, in->params, &err) : NULL;
	int64_t signed_at = 0;

	(void)!scan_int(scan_get(scan_get(in->params, "device"), "signedAt"), &signed_at);
	if (!offer || !node_arrive(client->relay, grant, signed_at, client->peer, &err) ||
	    !node_pair(client->relay, grant, offer, client->peer, &approval, &err)) {
		turn_away(client, grant, in, approval, &err);
		return NULL;
	}
	if (!client->link) {
		node_send_back(client, in->id);
		return NULL;
	}

	struct token *token = device_issue(client->gate, grant, client->peer, &unused, &err);

	if (!token)
		turn_away(client, NULL, in, NULL, &err);
	return token;
}

static void
emit_json(struct buf *out, const char *key, const json_t *value)
{
	emit_key(out, key);
	json_append(out, value);
}

static void
emit_copies(struct buf *out, struct slice object, const char *const *keys)
{
	for (; *keys; keys++)
		emit_raw(out, *keys, scan_get(object, *keys));
}

/* The name and the commands are not signed, so the gateway gets those that were approved. */
void
node_open_link(struct client *client, struct slice params)
{
	static const char *const of_connect[] = { "caps",   "computerUse", "permissions", "pathEnv",
		                                  "device", "locale",      "userAgent",   NULL };
	static const char *const of_program[] = { "id",           "mode",
		                                  "version",      "platform",
		                                  "deviceFamily", "modelIdentifier",
		                                  "instanceId",   NULL };
	const struct token *grant = client->token->parent;
	json_auto_t *offered = read_commands(params, NULL);
	json_auto_t *commands = node_commands(grant, offered, true);
	autobuf struct buf members = { 0 };

	emit_copies(&members, params, of_connect);
	emit_json(&members, "commands", commands);
	buf_puts(&members, ",\"client\":{");
	emit_copies(&members, scan_get(params, "client"), of_program);
	emit_json(&members, "displayName", json_object_get(grant->pairing, "name"));
	buf_putc(&members, '}');
	client->native = NATIVE_NODE;
	link_resume_node(client->link, buf_slice(&members), device_signed_token(params),
	                 &client_link_handler, client);
}
