/* The gateway's side of a client's handshake. Of an operator's connect, only its caps go on. */
#include "audit/redact.h"
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "gateway/oauth/device.h"
#include "gateway/relay/client.h"
#include "policies/params.h"

void
handshake_challenge(char nonce[NONCE_SIZE], struct buf *frame)
{
	if (!nonce[0])
		random_name(nonce, NONCE_SIZE);
	buf_puts(frame, "{\"type\":\"event\",\"event\":\"connect.challenge\",\"payload\":{");
	emit_str(frame, "nonce", nonce);
	emit_int(frame, "ts", clock_now());
	buf_puts(frame, "}}");
}

static const char *
connect_fault(const struct inbound *in, bool is_node)
{
	struct slice role = scan_get(in->params, "role");
	struct slice mode = scan_get(scan_get(in->params, "client"), "mode");
	int64_t least, most;

	if (!slice_is(in->method, "connect"))
		return "the first request must be connect";
	if (!is_node && ((role.ptr && !scan_string_is(role, "operator")) ||
	                 scan_string_is(mode, "node") || scan_string_is(mode, "worker")))
		return "only operators and nodes can connect; workers are not supported";
	if (!scan_int(scan_get(in->params, "minProtocol"), &least) ||
	    !scan_int(scan_get(in->params, "maxProtocol"), &most) || least > PROTOCOL_VERSION ||
	    most < PROTOCOL_VERSION)
		return "protocol mismatch: connect with a client that speaks version 4";
	return NULL;
}

static struct token *
sign_in_device(struct client *client, const struct inbound *in, struct error *err)
{
	struct token *grant =
	    device_identify(client->gate, in->params, client->nonce, client->peer, err);

	return grant ? device_issue(client->gate, grant, client->peer, &client->device_token, err)
	             : NULL;
}

static struct token *
authenticate(struct client *client, const struct inbound *in, struct error *err)
{
	struct slice auth = scan_get(in->params, "auth");
	CLEANUP(buf_wipe) struct buf text = { 0 };
	CLEANUP(buf_wipe) struct buf password = { 0 };
	const struct buf *given = &text;

	if (device_connects(in->params))
		return sign_in_device(client, in, err);
	/*
	 * A client that is set up for a password has only that field to put the token in. And
	 * `openclaw status` fills `token` from its config, whatever its environment says.
	 */
	scan_string(scan_get(auth, "token"), &text);
	if (scan_string(scan_get(auth, "password"), &password) && password.len > 0 &&
	    !tokens_identify(client->gate->tokens, slice_trim(buf_slice(&text)), err))
		given = &password;
	return gate_authenticate(client->gate, slice_trim(buf_slice(given)), NO_SLICE, client->peer,
	                         err);
}

/* Those that only shape what the gateway sends. Others hand the client a part in its work. */
static void
choose_caps(struct buf *out, struct slice asked, unsigned native)
{
	static const struct {
		const char *name;
		unsigned needs;
	} caps[] = {
		{ "agent-kind" },
		{ "inline-widgets" },
		{ "model-selection-policy" },
		{ "session-scoped-events" },
		{ "skill-curator-live-inventory" },
		{ "task-suggestions" },
		{ "tool-events" },
		{ "usage-refreshing" },
		{ "approvals", NATIVE_APPROVALS },
		{ "exec-approvals", NATIVE_APPROVALS },
		{ "plugin-approvals", NATIVE_APPROVALS },
	};

	buf_putc(out, '[');
	for (size_t i = 0; i < COUNT(caps); i++) {
		bool wanted = false;
		for (struct slice rest = asked, cap; !wanted && scan_item(&rest, &cap);)
			wanted = scan_string_is(cap, caps[i].name);
		if (wanted && (native & caps[i].needs) == caps[i].needs)
			buf_printf(out, "%s\"%s\"", out->len > 1 ? "," : "", caps[i].name);
	}
	buf_putc(out, ']');
}

static void
record_connect(const struct client *client, struct slice program)
{
	autobuf struct buf members = { 0 };

	buf_add(&members, buf_slice(&client->who));
	emit_str(&members, "decision", "allow");
	emit_str(&members, "device", client->token->device);
	redact_emit_text(client->gate->redactor, &members, "client", slice_head(program, 64));
	gate_append(client->gate, client->token->subject, "connect", buf_slice(&members));
}

static void
open_link(struct client *client, const struct inbound *in)
{
	struct slice program = scan_plain(scan_get(scan_get(in->params, "client"), "id"));
	struct viewer viewer = client_viewer(client);
	autobuf struct buf caps = { 0 };

	record_connect(client, program);
	client->stage = CLIENT_CONNECTING;
	buf_add(&client->connect_id, in->id);
	if (client->is_node) {
		node_open_link(client, in->params);
		return;
	}
	client->is_ui = slice_is(program, "openclaw-control-ui");
	client->enrolled = device_connects(in->params);
	client->native = filter_native(&viewer);
	choose_caps(&caps, scan_get(in->params, "caps"), client->native);
	client->wants_tool_events = slice_has(buf_slice(&caps), SLICE("\"tool-events\""));
	if (client->link)
		link_resume(client->link, client->native, buf_slice(&caps), &client_link_handler,
		            client);
	else
		client->link = link_open(client->gate->upstream, client->native, buf_slice(&caps),
		                         &client_link_handler, client);
}

/* With a hold. Without a token, the client has been answered and ended. */
static struct token *
operator_sign_in(struct client *client, const struct inbound *in)
{
	struct error err;
	struct token *token = authenticate(client, in, &err);

	if (token)
		return token;

	struct refusal refusal = refusal_of_error(&err);

	/* Without such a code the Control UI retries, and never asks for a token. */
	refusal.code = device_connects(in->params) ? device_refusal_code(in->params, &err)
	                                           : "AUTH_TOKEN_MISMATCH";
	client_refuse(client, in->id, &refusal);
	client_end(client, CLOSE_POLICY, err.text);
	return NULL;
}

/*
 * A node or an app sends what it keeps as a plain token, so it must keep its code, which works only
 * with its key. It drops a bootstrapToken after one use, and is given that back.
 */
static void
keep_code(struct client *client, const struct inbound *in)
{
	if (!device_connects(in->params) || !scopes_make_node(&client->token->parent->scopes))
		return;
	client->owns_token = true;
	buf_wipe(&client->device_token);
	scan_string(scan_get(scan_get(in->params, "auth"), "bootstrapToken"),
	            &client->device_token);
}

void
handshake_connect(struct client *client, const struct inbound *in)
{
	client->is_node = scan_string_is(scan_get(in->params, "role"), "node");

	const char *fault = connect_fault(in, client->is_node);
	struct error err;

	if (fault) {
		client_expel(client, in->id, CLOSE_POLICY,
		             &(struct refusal){ REASON_BAD_REQUEST, fault });
		return;
	}
	struct token *token =
	    client->is_node ? node_sign_in(client, in) : operator_sign_in(client, in);
	if (token == NULL)
		return;
	if (!gate_has_room(client->gate, token, client->peer, &err)) {
		struct refusal refusal = refusal_of_error(&err);
		client_refuse(client, in->id, &refusal);
		client_end(client, CLOSE_TRY_LATER, err.text);
		token_release(token);
		return;
	}
	client_known(client, token);
	keep_code(client, in);
	if (share_crowded(client))
		client_expel(
		    client, in->id, CLOSE_TRY_LATER,
		    &(struct refusal){ REASON_RATE_LIMITED,
		                       "too many clients are connected; try again later" });
	else
		open_link(client, in);
	client_throttle(client);
}

static void
emit_offered(struct buf *out, const char *key, const struct viewer *viewer, struct slice features,
             bool (*offers)(const struct viewer *viewer, struct slice name))
{
	const char *comma = "";

	emit_key(out, key);
	buf_putc(out, '[');
	for (struct slice rest = scan_get(features, key), name; scan_item(&rest, &name);) {
		if (scan_plain(name).ptr && offers(viewer, scan_plain(name))) {
			buf_puts(out, comma);
			buf_add(out, name);
			comma = ",";
		}
	}
	buf_putc(out, ']');
}

/* The Control UI enables its editors only for operator.admin. Each call is still decided here. */
static unsigned
claimed_scopes(const struct viewer *viewer)
{
	static const char *const edits[] = { "agents.files.set", "cron.add", "config.patch" };

	for (size_t i = 0; i < COUNT(edits); i++) {
		if (filter_offers_method(viewer, slice_of(edits[i])))
			return filter_native(viewer) | NATIVE_ADMIN;
	}
	return filter_native(viewer);
}

static void
emit_auth(struct buf *out, const struct client *client, const struct viewer *viewer)
{
	struct digest_text subject = sha256_hex(slice_of(client->token->subject));

	emit_key(out, "auth");
	buf_putc(out, '{');
	emit_str(out, "role", client->is_node ? "node" : "operator");
	emit_str(out, "method", client->device_token.data ? "device-token" : "token");
	emit_str(out, "deviceToken", client->device_token.data);
	/* A browser keeps unsent messages under this name; the gateway's own is everyone's. */
	emit_str(out, "recoveryScope", subject.text);
	emit_key(out, "scopes");
	native_format(out, client->is_node ? 0 : claimed_scopes(viewer));
	/* An app opens its second connection with this. */
	if (client->is_node && client->device_token.data && client->token->scopes.count > 1) {
		buf_puts(out, ",\"deviceTokens\":[{\"role\":\"operator\"");
		emit_str(out, "deviceToken", client->device_token.data);
		emit_int(out, "issuedAtMs", client->token->parent->issued);
		emit_key(out, "scopes");
		native_format(out, claimed_scopes(viewer));
		buf_puts(out, "}]");
	}
	buf_putc(out, '}');
}

/* The gateway tells only admins its authMode. Without it, the UI forgets its token on a reload. */
static void
emit_snapshot(struct buf *out, const struct viewer *viewer, struct slice snapshot)
{
	autobuf struct buf shown = { 0 };

	filter_answer(viewer, SLICE("connect"), snapshot, &shown);
	emit_key(out, "snapshot");
	buf_putc(out, '{');
	if (scan_type(snapshot) == SCAN_OBJECT)
		params_copy(out, buf_slice(&shown), NULL);
	emit_str(out, "authMode", "token");
	buf_putc(out, '}');
}

/* Built from a list, since the rest holds credentials and addresses that lead past gatelatch. */
void
handshake_hello(struct client *client, struct slice hello)
{
	static const char *const kept[] = { "type",
		                            "protocol",
		                            "server",
		                            "policy",
		                            "controlUiTabs",
		                            "controlUiWidgetKinds",
		                            "controlUiLinkReaders" };
	struct viewer viewer = client_viewer(client);
	struct slice features = scan_get(hello, "features");
	struct slice snapshot = scan_get(hello, "snapshot");
	autobuf struct buf out = { 0 };

	buf_putc(&out, '{');
	for (size_t i = 0; i < COUNT(kept); i++)
		emit_raw(&out, kept[i], scan_get(hello, kept[i]));
	emit_key(&out, "features");
	buf_putc(&out, '{');
	emit_offered(&out, "methods", &viewer, features,
	             client->is_ui ? filter_shows_method : filter_offers_method);
	emit_offered(&out, "events", &viewer, features, filter_offers_event);
	emit_raw(&out, "capabilities", scan_get(features, "capabilities"));
	buf_putc(&out, '}');
	emit_snapshot(&out, &viewer, snapshot);
	emit_auth(&out, client, &viewer);
	buf_putc(&out, '}');

	client->stage = CLIENT_OPEN;
	ws_set_limit(client->ws, MAX_PAYLOAD);
	client_answer(client, buf_slice(&client->connect_id), true, buf_slice(&out));
	buf_free(&client->connect_id);
	buf_wipe(&client->device_token);
	client_throttle(client);
}
