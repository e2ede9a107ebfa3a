#include "scopes/jwt/jws.h"

#include <jwt.h>
#include <openssl/err.h>

#include "base/encode.h"

#define SIGNATURE_SIZE 64

struct parts {
	json_t *header;
	json_t *claims;
};

static void
parts_free(struct parts *parts)
{
	json_decref(parts->header);
	json_decref(parts->claims);
}

static void
library_cleanup(jwt_t **jwt)
{
	jwt_free(*jwt);
	/* TLS shares this thread's error queue, and would take a leftover for its own. */
	ERR_clear_error();
}

static json_t *
decode_object(struct slice part)
{
	autobuf struct buf text = { 0 };
	struct error ignored;

	if (!base64url_decode(&text, part))
		return NULL;

	json_auto_t *value = json_parse(buf_slice(&text), &ignored);

	return json_is_object(value) ? json_incref(value) : NULL;
}

static bool
header_is_ours(const json_t *header)
{
	return json_object_size(header) == 3 && json_get_str(header, "kid") &&
	       json_member_is(header, "alg", "ES256") && json_member_is(header, "typ", "JWT");
}

static bool
split(struct slice text, struct parts *parts, struct error *err)
{
	autobuf struct buf signature = { 0 };
	struct slice field[4];
	size_t count = 0;

	if (text.len > JWS_MAX_LEN)
		return error_set(err, "it is longer than %d bytes", JWS_MAX_LEN);
	while (count < COUNT(field) && slice_split(&text, '.', &field[count]))
		count++;
	if (count != 3)
		return error_set(err, "it is not a JWT");
	parts->header = decode_object(field[0]);
	parts->claims = decode_object(field[1]);
	if (!parts->header || !parts->claims)
		return error_set(err, "its header or claims are malformed");
	if (!header_is_ours(parts->header))
		return error_set(err, "its header is not just alg ES256, typ JWT and a kid");
	if (!base64url_decode(&signature, field[2]) || signature.len != SIGNATURE_SIZE)
		return error_set(err, "its signature is malformed");
	return true;
}

bool
jws_sign(const struct keyring *ring, const json_t *claims, struct buf *out, struct error *err)
{
	const struct signing_key *key = &ring->keys[0];
	CLEANUP(library_cleanup) jwt_t *jwt = NULL;
	autobuf struct buf grants = { 0 };
	autofree char *text = NULL;

	json_append(&grants, claims);
	if (jwt_new(&jwt) == 0 && jwt_add_grants_json(jwt, grants.data) == 0 &&
	    jwt_add_header(jwt, "kid", key->id) == 0 &&
	    jwt_set_alg(jwt, JWT_ALG_ES256, (const unsigned char *)key->private_pem.data,
	                (int)key->private_pem.len) == 0)
		text = jwt_encode_str(jwt);
	if (!text)
		return error_set(err, "libjwt cannot sign with the key in %s", ring->path);
	if (strlen(text) > JWS_MAX_LEN)
		return error_as(err, REASON_USAGE,
		                "the token would be longer than %d bytes; give it fewer scopes",
		                JWS_MAX_LEN);
	buf_puts(out, text);
	return true;
}

json_t *
jws_peek(struct slice text, struct error *err)
{
	CLEANUP(parts_free) struct parts parts = { 0 };

	return split(text, &parts, err) ? json_incref(parts.claims) : NULL;
}

bool
jws_verify(const struct keyring *ring, struct slice text, struct error *err)
{
	CLEANUP(parts_free) struct parts parts = { 0 };
	CLEANUP(library_cleanup) jwt_t *jwt = NULL;

	if (!split(text, &parts, err))
		return false;

	const struct signing_key *key = keyring_find(ring, json_get_str(parts.header, "kid"));
	autofree char *terminated = slice_dup(text);

	if (!key || key->public_pem.len == 0)
		return error_set(err, "it names a signing key that is not in use here");
	if (jwt_decode(&jwt, terminated, (const unsigned char *)key->public_pem.data,
	               (int)key->public_pem.len) != 0 ||
	    jwt_get_alg(jwt) != JWT_ALG_ES256)
		return error_set(err, "its signature is wrong");
	return true;
}
