/*
 * Signing in with a passkey. It takes two things: a claim, by which a Unix user has said that the
 * key is theirs, and the key's place among the approvers' keys, which only an admin can give.
 */
#include <inttypes.h>

#include "approvals/keys/passkey.h"
#include "approvals/review.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/random.h"
#include "base/user.h"
#include "console/private.h"

#define CLAIMS_TABLE "console.passkeys"
#define CLAIM_VERSION 1
#define SIGN_CONSOLE "gatelatch-console"
#define NONCE_LIFE_MS (5 * MINUTE_MS)

/* *claim is a new reference, or NULL if there is none. */
static bool
read_claim(struct store *store, struct slice credential, json_t **claim, struct error *err)
{
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!store_get(store, CLAIMS_TABLE, slice_of(sha256_hex(credential).text), &text, &found,
	               err))
		return false;
	if (!found)
		return true;
	*claim = json_parse(buf_slice(&text), err);
	return (json_get_int(*claim, "v", 0) == CLAIM_VERSION && json_get_str(*claim, "user") &&
	        json_get_str(*claim, "fingerprint")) ||
	       error_set(err, "that passkey was stored by a newer gatelatch; add another");
}

void
passkey_claim(struct op *op, const json_t *key)
{
	struct slice credential = passkey_credential(key);
	json_auto_t *earlier = NULL;
	autobuf struct buf members = { 0 };
	struct change change = { 0 };
	struct error err;

	if (!read_claim(op->dispatcher->store, credential, &earlier, &err) || earlier) {
		if (earlier)
			error_as(&err, REASON_USAGE, "that passkey is already claimed");
		op_fail(op, &err);
		return;
	}
	emit_str(&members, "user", op->user);
	emit_int(&members, "uid", op->peer.uid);
	emit_str(&members, "fingerprint", json_get_str(key, "fingerprint"));

	autofree char *claim = xasprintf("{\"v\":%d,%s}", CLAIM_VERSION, buf_str(&members));

	emit_str(&members, "event", "claimed");
	change_record(&change, "console", buf_slice(&members));
	change_put(&change, CLAIMS_TABLE, slice_of(sha256_hex(credential).text), slice_of(claim));
	store_commit(op->dispatcher->store, &change, op_end, op);
}

json_t *
passkey_enrolled(const struct console *console, const char *fingerprint)
{
	json_auto_t *keys = approvers_list(console->env.approvals);
	json_t *key;
	size_t at;

	json_array_foreach (keys, at, key)
		if (json_member_is(key, "fingerprint", fingerprint))
			return json_incref(key);
	return NULL;
}

static void
put_seal(const struct console *console, struct buf *out, struct slice text)
{
	struct digest seal =
	    hmac_sha256(slice_at(console->nonce_key, sizeof(console->nonce_key)), text);

	base64url_encode(out, slice_at(seal.bytes, sizeof(seal.bytes)));
}

/* END-RANDOM.SEAL: strangers can ask for any number, so none is kept until it has been used. */
void
nonce_make(const struct console *console, struct buf *out)
{
	char name[27];

	random_name(name, sizeof(name));

	autofree char *text = xasprintf("%" PRId64 "-%s", clock_steady() + NONCE_LIFE_MS, name);

	buf_printf(out, "%s.", text);
	put_seal(console, out, slice_of(text));
}

static bool
nonce_spend(struct console *console, const char *nonce, struct error *err)
{
	autobuf struct buf expected = { 0 };
	struct slice seal = slice_of(nonce), text = NO_SLICE, digits = NO_SLICE;
	uint64_t ends = 0;

	slice_split(&seal, '.', &text);
	put_seal(console, &expected, text);
	if (!secret_eq(seal, buf_slice(&expected)) || !slice_split(&text, '-', &digits) ||
	    !slice_to_u64(digits, &ends) || (int64_t)ends <= clock_steady() ||
	    json_object_get(console->spent_nonces, nonce))
		return error_as(err, REASON_SIGNED_OUT, "that sign-in is too old; try again");
	json_object_set_new(console->spent_nonces, nonce, json_integer((json_int_t)ends));
	return true;
}

void
nonces_sweep(struct console *console)
{
	const char *nonce;
	json_t *ends;
	void *next;

	json_object_foreach_safe (console->spent_nonces, next, nonce, ends)
		if (json_integer_value(ends) <= clock_steady())
			json_object_del(console->spent_nonces, nonce);
}

/* The account may have changed its group since, or be gone and its uid given to another. */
static bool
read_person(const json_t *claim, struct person *person, struct error *err)
{
	uid_t uid = (uid_t)json_get_int(claim, "uid", -1);
	autofree char *name = user_name(uid);

	person->peer = (struct ucred){ .uid = uid, .gid = user_group(uid) };
	return (strcmp(name, json_get_str(claim, "user")) == 0 &&
	        slice_copy(slice_of(name), person->user, sizeof(person->user))) ||
	       error_as(err, REASON_SIGNED_OUT, "the account that this passkey belongs to is gone");
}

bool
passkey_identify(struct console *console, const json_t *given, struct person *person,
                 struct buf *fingerprint, struct error *err)
{
	struct slice credential = json_slice(json_object_get(given, "credential"));
	const char *nonce = json_get_str(given, "nonce") ?: "";
	json_auto_t *claim = NULL;

	if (!read_claim(console->env.store, credential, &claim, err))
		return false;

	json_auto_t *key =
	    claim ? passkey_enrolled(console, json_get_str(claim, "fingerprint")) : NULL;

	if (!key)
		return error_as(err, REASON_SIGNED_OUT,
		                "that passkey is not enrolled here; sign in with `gatelatch "
		                "console`, and add one");
	buf_puts(fingerprint, json_get_str(key, "fingerprint"));

	json_auto_t *proof =
	    json_pack("{ss ss++}", "type", PASSKEY_TYPE, "signature", buf_str(fingerprint), " ",
	              json_get_str(given, "assertion") ?: "");

	return signature_check(key, proof, SIGN_CONSOLE, slice_of(nonce), err) &&
	       nonce_spend(console, nonce, err) && read_person(claim, person, err);
}
