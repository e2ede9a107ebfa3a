#include "approvals/keys/passkey.h"

#include <openssl/err.h>
#include <openssl/x509.h>

#include "approvals/keys/fingerprint.h"
#include "approvals/keys/kind.h"
#include "base/encode.h"
#include "base/verify.h"

#define MAX_TEXT 8192
#define MIN_RSA_BITS 2048
#define ORIGIN_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_:/"

/* Authenticator data starts with the relying party's hash, a byte of flags, and a counter. */
#define MIN_AUTHENTICATOR_DATA (SHA256_SIZE + 1 + 4)
#define USER_PRESENT 0x01
#define USER_VERIFIED 0x04

enum {
	KEY_TYPE,
	KEY_ORIGIN,
	KEY_CREDENTIAL,
	KEY_PUBLIC
};
enum {
	PROOF_SIGNER,
	PROOF_AUTHENTICATOR,
	PROOF_CLIENT,
	PROOF_SIGNATURE
};

struct words {
	struct slice at[4];
};

static bool
split(struct slice text, struct words *words)
{
	*words = (struct words){ 0 };
	if (text.len > MAX_TEXT)
		return false;
	for (size_t i = 0; i < COUNT(words->at); i++)
		if (!slice_split(&text, ' ', &words->at[i]) || words->at[i].len == 0)
			return false;
	return text.ptr == NULL;
}

/* The origin's host, which is the relying party's id. Empty if it is no origin. */
static struct slice
host_of(struct slice origin)
{
	struct slice rest = NO_SLICE;
	struct slice host = NO_SLICE;

	for (size_t i = 0; i < origin.len; i++)
		if (!slice_has(SLICE(ORIGIN_CHARACTERS), slice_head(slice_skip(origin, i), 1)))
			return NO_SLICE;
	if (slice_starts(origin, "https://"))
		rest = slice_skip(origin, strlen("https://"));
	else if (slice_starts(origin, "http://"))
		rest = slice_skip(origin, strlen("http://"));
	if (!slice_has(rest, SLICE("/")))
		slice_split(&rest, ':', &host);
	return host;
}

static void
cleanup_key(EVP_PKEY **key)
{
	EVP_PKEY_free(*key);
	ERR_clear_error();
}

/* One of WebAuthn's ES256, EdDSA and RS256, or NULL. */
static EVP_PKEY *
decode_public(struct slice text)
{
	autobuf struct buf der = { 0 };
	char curve[32] = "";

	if (!base64url_decode(&der, text))
		return NULL;

	const unsigned char *next = (const unsigned char *)buf_str(&der);
	CLEANUP(cleanup_key) EVP_PKEY *key = d2i_PUBKEY(NULL, &next, (long)der.len);

	if (!key || (size_t)i2d_PUBKEY(key, NULL) != der.len)
		return NULL;
	if (EVP_PKEY_is_a(key, "EC") && !EVP_PKEY_get_group_name(key, curve, sizeof(curve), NULL))
		return NULL;
	if (strcmp(curve, "prime256v1") == 0 || EVP_PKEY_is_a(key, "ED25519") ||
	    (EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= MIN_RSA_BITS))
		return TAKE(key);
	return NULL;
}

static json_t *
read_key(struct slice text, struct error *err)
{
	autobuf struct buf credential = { 0 };
	autobuf struct buf fingerprint = { 0 };
	CLEANUP(cleanup_key) EVP_PKEY *decoded = NULL;
	struct words key;

	text = slice_trim(text);
	if (split(text, &key) && slice_is(key.at[KEY_TYPE], PASSKEY_TYPE) &&
	    host_of(key.at[KEY_ORIGIN]).len > 0 &&
	    base64url_decode(&credential, key.at[KEY_CREDENTIAL]))
		decoded = decode_public(key.at[KEY_PUBLIC]);
	if (!decoded) {
		error_as(err, REASON_USAGE,
		         "that is not a passkey's line as the console shows it, with a key of "
		         "P-256, Ed25519 or RSA of at least %d bits",
		         MIN_RSA_BITS);
		return NULL;
	}
	/* It covers the origin too, since approvers sign a new key by its fingerprint. */
	key_fingerprint(&fingerprint, text);
	return json_pack("{ss so ss}", "type", PASSKEY_TYPE, "key", json_text(text), "fingerprint",
	                 buf_str(&fingerprint));
}

struct slice
passkey_credential(const json_t *key)
{
	struct words words;

	return split(json_slice(json_object_get(key, "key")), &words) ? words.at[KEY_CREDENTIAL]
	                                                              : NO_SLICE;
}

static bool
refuse(struct error *err, const char *why)
{
	return error_as(err, REASON_BAD_SIGNATURE, "the passkey's signature %s", why);
}

static bool
read_signer(const json_t *proof, struct buf *fingerprint, struct error *err)
{
	struct words words;

	if (!split(json_slice(json_object_get(proof, "signature")), &words))
		return refuse(err, "is malformed");
	buf_add(fingerprint, words.at[PROOF_SIGNER]);
	return true;
}

/* Every port of a host can use that host's passkeys, so only the origin tells who asked. */
static bool
check_client(struct slice data, struct slice origin, const char *namespace, struct slice statement,
             struct error *err)
{
	const struct slice parts[] = { slice_of(namespace), SLICE("\n"), statement };
	struct digest hash = sha256_parts(parts, COUNT(parts));
	autobuf struct buf challenge = { 0 };
	json_auto_t *client = json_parse(data, err);

	base64url_encode(&challenge, slice_at(hash.bytes, sizeof(hash.bytes)));
	if (!json_member_is(client, "type", "webauthn.get"))
		return refuse(err, "is not an assertion");
	if (!slice_eq(json_slice(json_object_get(client, "origin")), origin) ||
	    json_is_true(json_object_get(client, "crossOrigin")))
		return refuse(err, "was made for another site than the console");
	if (!slice_eq(json_slice(json_object_get(client, "challenge")), buf_slice(&challenge)))
		return refuse(err, "is for something else");
	return true;
}

static bool
check_authenticator(struct slice data, struct slice origin, struct error *err)
{
	struct digest party = sha256(host_of(origin));
	unsigned needed = USER_PRESENT | USER_VERIFIED;

	if (data.len < MIN_AUTHENTICATOR_DATA ||
	    !slice_eq(slice_head(data, SHA256_SIZE), slice_at(party.bytes, SHA256_SIZE)))
		return refuse(err, "was made for another site than the console");
	if (((unsigned char)data.ptr[SHA256_SIZE] & needed) != needed)
		return refuse(err, "was made without its owner's touch and PIN or fingerprint");
	return true;
}

static bool
verify(struct slice encoded, struct slice message, struct slice signature)
{
	CLEANUP(cleanup_key) EVP_PKEY *key = decode_public(encoded);

	return key &&
	       key_verify(key, EVP_PKEY_is_a(key, "ED25519") ? NULL : "SHA256", message, signature);
}

static bool
check(const json_t *enrolled, const json_t *given, const char *namespace, struct slice statement,
      struct error *err)
{
	autobuf struct buf message = { 0 };
	autobuf struct buf client = { 0 };
	autobuf struct buf signature = { 0 };
	autobuf struct buf fingerprint = { 0 };
	struct slice line = json_slice(json_object_get(enrolled, "key"));
	struct words key, proof;

	if (!split(line, &key) || !split(json_slice(json_object_get(given, "signature")), &proof) ||
	    !base64url_decode(&message, proof.at[PROOF_AUTHENTICATOR]) ||
	    !base64url_decode(&client, proof.at[PROOF_CLIENT]) ||
	    !base64url_decode(&signature, proof.at[PROOF_SIGNATURE]))
		return refuse(err, "is malformed");
	/* A receipt brings its own key, and is read by the signer that its proof names. */
	key_fingerprint(&fingerprint, line);
	if (!slice_eq(proof.at[PROOF_SIGNER], buf_slice(&fingerprint)))
		return refuse(err, "is from another key");
	if (!check_client(buf_slice(&client), key.at[KEY_ORIGIN], namespace, statement, err) ||
	    !check_authenticator(buf_slice(&message), key.at[KEY_ORIGIN], err))
		return false;

	struct digest hash = sha256(buf_slice(&client));

	buf_add(&message, slice_at(hash.bytes, sizeof(hash.bytes)));
	return verify(key.at[KEY_PUBLIC], buf_slice(&message), buf_slice(&signature)) ||
	       refuse(err, "is not valid");
}

const struct key_kind passkey_kind = { PASSKEY_TYPE, read_key, read_signer, check };
