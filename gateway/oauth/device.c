#include "gateway/oauth/device.h"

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

/* A token that was typed in, or came in a plain link, goes before the device that a browser is. */
bool
device_connects(struct slice params)
{
	struct slice auth = scan_get(params, "auth");

	return !scan_get(auth, "token").ptr &&
	       (scan_get(auth, "bootstrapToken").ptr || scan_get(auth, "deviceToken").ptr);
}

static void
add_field(struct buf *out, struct slice text)
{
	buf_putc(out, '|');
	buf_add(out, text);
}

/* OpenClaw's payload "v2". The nonce is ours, never the client's copy, so nothing replays. */
static void
signed_payload(struct buf *out, struct slice params, const char *nonce)
{
	struct slice device = scan_get(params, "device");
	struct slice client = scan_get(params, "client");
	struct slice auth = scan_get(params, "auth");
	struct slice scopes = scan_get(params, "scopes");
	struct slice code = text_at(auth, "bootstrapToken");
	struct slice scope;

	buf_puts(out, "v2");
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
	add_field(out, code.ptr ? code : text_at(auth, "deviceToken"));
	add_field(out, slice_of(nonce));
}

static bool
prove_key(struct slice params, const char *nonce, struct buf *key, struct error *err)
{
	struct slice device = scan_get(params, "device");
	autobuf struct buf signature = { 0 };
	autobuf struct buf payload = { 0 };

	if (!device.ptr)
		return error_as(
		    err, REASON_TOKEN_INVALID,
		    "this browser has no device key; let the site store data, or use a link "
		    "from `gatelatch ui` without --device");
	signed_payload(&payload, params, nonce);
	return (base64url_decode(key, text_at(device, "publicKey")) &&
	        base64url_decode(&signature, text_at(device, "signature")) &&
	        ed25519_verify(buf_slice(key), buf_slice(&payload), buf_slice(&signature))) ||
	       error_as(err, REASON_TOKEN_INVALID,
	                "the device's signature is wrong; reload the page");
}

static struct token *
issue(struct gate *gate, struct token *grant, const char *peer, struct buf *text, struct error *err)
{
	autoscopes struct scopes scopes = { 0 };

	if (!role_remaining(gate->policy, grant, &scopes, err) ||
	    !throttle_token(gate->throttle, grant->subject, err))
		return NULL;
	return renewal_under_device(gate->tokens, grant, &scopes, peer, text, err);
}

static struct token *
renew(struct gate *gate, struct slice params, const char *nonce, const char *peer, struct buf *text,
      struct error *err)
{
	struct slice code = text_at(scan_get(params, "auth"), "bootstrapToken");
	autobuf struct buf key = { 0 };

	if (!prove_key(params, nonce, &key, err))
		return NULL;

	struct token *grant = renewal_device(gate->tokens, code, buf_slice(&key), peer, err);

	return grant ? issue(gate, grant, peer, text, err) : NULL;
}

struct token *
device_sign_in(struct gate *gate, struct slice params, const char *nonce, const char *peer,
               struct buf *text, struct error *err)
{
	struct token *token = renew(gate, params, nonce, peer, text, err);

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
	struct token *token = token_live(expired->parent, NULL)
	                          ? issue(gate, expired->parent, peer, &text, &err)
	                          : NULL;

	return token ? token_hold(token) : NULL;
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
