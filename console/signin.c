/*
 * Signing in and out. The page keeps its secret and sends it as a header, which no other page can.
 */
#include "audit/store.h"
#include "console/private.h"
#include "gateway/gate.h"

static json_t *
describe(const struct console *console, const struct session *session)
{
	unsigned rights = person_rights(console, &session->person);

	return json_pack("{so s{sb sb sb} ss* ss ss}", "user",
	                 json_text(slice_of(session->person.user)), "rights", "admin",
	                 (rights & RIGHT_ADMIN) != 0, "approve", (rights & RIGHT_APPROVE) != 0,
	                 "audit", (rights & RIGHT_AUDIT) != 0, "passkey", session->passkey,
	                 "gateway", store_gateway(console->env.store), "expiresAt",
	                 clock_format(clock_now() + session->ends - clock_steady()).text);
}

static struct session *
by_link(struct console *console, struct slice code, struct buf *secret, struct error *err)
{
	struct session *link = session_find(console, code);

	if (!link || link->link_life == 0) {
		error_as(
		    err, REASON_SIGNED_OUT,
		    "that link has been used or has expired; `gatelatch console` prints another");
		return NULL;
	}

	struct person person = link->person;
	int64_t life = link->link_life;

	session_end(console, link);
	return session_start(console, &person, life, secret);
}

static struct session *
by_passkey(struct console *console, const json_t *given, struct buf *secret, struct error *err)
{
	autobuf struct buf fingerprint = { 0 };
	struct person person;

	if (!passkey_identify(console, given, &person, &fingerprint, err))
		return NULL;
	if (person_rights(console, &person) == 0) {
		error_as(err, REASON_NOT_PERMITTED,
		         "the user %s is no longer under `users` in gatelatch.yaml", person.user);
		return NULL;
	}

	struct session *session = session_start(console, &person, SESSION_LIFE_MS, secret);

	session->passkey = buf_take(&fingerprint);
	return session;
}

void
serve_nonce(const struct visit *visit)
{
	autobuf struct buf nonce = { 0 };

	nonce_make(visit->console, &nonce);
	reply_result(visit->exchange, json_pack("{ss}", "nonce", buf_str(&nonce)));
}

void
serve_sign_in(const struct visit *visit)
{
	struct console *console = visit->console;
	struct slice code = json_slice(json_object_get(visit->body, "code"));
	CLEANUP(buf_wipe) struct buf secret = { 0 };
	struct error err;
	struct session *session = code.ptr ? by_link(console, code, &secret, &err)
	                                   : by_passkey(console, visit->body, &secret, &err);

	if (!session) {
		gate_refuse(console->env.gate, NULL, visit->request->peer, err.reason, err.text);
		reply_failure(visit->exchange, 401, &err);
	} else if (!session_record(console, session, "signed-in", visit->request->peer, &err)) {
		session_end(console, session);
		reply_failure(visit->exchange, 503, &err);
	} else {
		json_t *result = describe(console, session);
		CLEANUP(buf_wipe) struct buf key_secret = { 0 };

		session->key_secret = secret_make(&key_secret);
		json_object_set_new(result, "keySecret", json_string(buf_str(&key_secret)));
		json_object_set_new(result, "secret", json_string(buf_str(&secret)));
		reply_result(visit->exchange, result);
	}
}

void
serve_session(const struct visit *visit)
{
	reply_result(visit->exchange, describe(visit->console, visit->session));
}

void
serve_sign_out(const struct visit *visit)
{
	struct error ignored;

	session_record(visit->console, visit->session, "signed-out", visit->request->peer,
	               &ignored);
	session_end(visit->console, visit->session);
	reply_result(visit->exchange, json_object());
}
