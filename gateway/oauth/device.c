#include "gateway/oauth/device.h"

#include <ctype.h>

#include "base/encode.h"
#include "base/scan.h"
#include "base/verify.h"
#include "gateway/gate.h"
#include "gateway/oauth/role.h"
#include "gateway/throttle.h"
#include "scopes/renewal.h"

static struct slice
text_at(struct slice object, const char *key)
{
	return scan_plain(scan_get(object, key));
}

/* A browser sends its link's code as a bootstrapToken; a node or an app may send it as a token. */
static struct slice
code_of(struct slice params)
{
	struct slice auth = scan_get(params, "auth");
	struct slice typed = text_at(auth, scan_get(auth, "token").ptr ? "token" : "password");

	return slice_starts(typed, DEVICE_PREFIX) && scan_get(params, "device").ptr
	           ? typed
	           : text_at(auth, "bootstrapToken");
}

struct slice
device_signed_token(struct slice params)
{
	static const char *const keys[] = { "token", "bootstrapToken", "deviceToken" };
	struct slice token = NO_SLICE;

	for (size_t i = 0; i < COUNT(keys) && !token.ptr; i++)
		token = text_at(scan_get(params, "auth"), keys[i]);
	return token;
}

/* A token that was typed in, or came in a plain link, goes before the device that a browser is. */
bool
device_connects(struct slice params)
{
	struct slice auth = scan_get(params, "auth");

	if (scan_get(auth, "token").ptr)
		return slice_starts(text_at(auth, "token"), DEVICE_PREFIX) && code_of(params).ptr;
	return code_of(params).ptr || scan_get(auth, "deviceToken").ptr;
}

static void
add_field(struct buf *out, struct slice text)
{
	buf_putc(out, '|');
	buf_add(out, text);
}

static void
add_lowered(struct buf *out, struct slice value)
{
	autobuf struct buf scratch = { 0 };
	size_t start = out->len;

	add_field(out, slice_trim(scan_text(value, &scratch)));
	for (size_t i = start; i < out->len; i++)
		out->data[i] = (char)tolower((unsigned char)out->data[i]);
}

/* OpenClaw's payload. The nonce is the one that we sent, never the client's, so nothing replays. */
static void
signed_payload(struct buf *out, struct slice params, const char *nonce, bool v3)
{
	struct slice device = scan_get(params, "device");
	struct slice client = scan_get(params, "client");
	struct slice scopes = scan_get(params, "scopes");
	struct slice scope;

	buf_puts(out, v3 ? "v3" : "v2");
	add_field(out, text_at(device, "id"));
	add_field(out, text_at(client, "id"));
	add_field(out, text_at(client, "mode"));
	add_field(out, text_at(params, "role"));
	add_field(out, NO_SLICE);
	for (const char *comma = ""; scan_item(&scopes, &scope); comma = ",") {
		buf_puts(out, comma);
		buf_add(out, scan_plain(scope));
	}
	add_field(out, scan_get(device, "signedAt"));
	add_field(out, device_signed_token(params));
	add_field(out, slice_of(nonce));
	if (v3) {
		add_lowered(out, scan_get(client, "platform"));
		add_lowered(out, scan_get(client, "deviceFamily"));
	}
}

static bool
signs(struct slice key, struct slice signature, struct slice params, const char *nonce, bool v3)
{
	autobuf struct buf payload = { 0 };

	signed_payload(&payload, params, nonce, v3);
	return ed25519_verify(key, buf_slice(&payload), signature);
}

static bool
prove_key(struct slice params, const char *nonce, struct buf *key, struct error *err)
{
	struct slice device = scan_get(params, "device");
	autobuf struct buf signature = { 0 };

	if (!device.ptr)
		return error_as(
		    err, REASON_TOKEN_INVALID,
		    "this browser has no device key; let the site store data, or use a link "
		    "from `gatelatch ui` without --device");
	return (base64url_decode(key, text_at(device, "publicKey")) &&
	        base64url_decode(&signature, text_at(device, "signature")) &&
	        (signs(buf_slice(key), buf_slice(&signature), params, nonce, false) ||
	         signs(buf_slice(key), buf_slice(&signature), params, nonce, true))) ||
	       error_as(err, REASON_TOKEN_INVALID,
	                "the device's signature is wrong; reload the page, or connect again");
}

struct token *
device_identify(struct gate *gate, struct slice params, const char *nonce, const char *peer,
                struct error *err)
{
	autobuf struct buf key = { 0 };
	struct token *grant = NULL;

	if (prove_key(params, nonce, &key, err))
		grant = renewal_device(gate->tokens, code_of(params), buf_slice(&key), peer, err);
	if (!grant)
		gate_login_failed(gate, NULL, peer, err);
	return grant;
}

struct token *
device_issue(struct gate *gate, struct token *grant, const char *peer, struct buf *text,
             struct error *err)
{
	autoscopes struct scopes scopes = { 0 };
	struct token *token = NULL;

	if (role_remaining(gate->policy, grant, &scopes, err) &&
	    throttle_token(gate->throttle, grant->subject, err))
		token = renewal_under_device(gate->tokens, grant, &scopes, peer, text, err);
	if (token)
		return token_hold(token);
	gate_login_failed(gate, NULL, peer, err);
	return NULL;
}

struct token *
device_renew(struct gate *gate, const struct token *expired, const char *peer)
{
	CLEANUP(buf_wipe) struct buf text = { 0 };
	struct error err;

	return token_live(expired->parent, NULL)
	           ? device_issue(gate, expired->parent, peer, &text, &err)
	           : NULL;
}

const char *
device_refusal_code(struct slice params, const struct error *err)
{
	if (!slice_starts(slice_of(err->reason), "token_"))
		return NULL;
	return text_at(scan_get(params, "auth"), "bootstrapToken").ptr
	           ? "AUTH_BOOTSTRAP_TOKEN_INVALID"
	           : "AUTH_DEVICE_TOKEN_MISMATCH";
}
