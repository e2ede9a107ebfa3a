/* SSH public keys, and the signatures of `ssh-keygen -Y sign` (OpenSSH's PROTOCOL.sshsig). */
#include <ctype.h>

#include <openssl/evp.h>

#include "approvals/keys/fingerprint.h"
#include "approvals/keys/kind.h"
#include "approvals/keys/ssh_wire.h"
#include "base/encode.h"

#define ARMOR_BEGIN "-----BEGIN SSH SIGNATURE-----"
#define ARMOR_END "-----END SSH SIGNATURE-----"
#define MAGIC "SSHSIG"
#define MAGIC_AND_VERSION SLICE(MAGIC "\0\0\0\1")
#define MAX_TEXT 16384

/* Slices of the decoded signature. */
struct envelope {
	struct slice key;
	struct slice namespace;
	struct slice hash;
	struct slice signature;
};

static struct slice
take_word(struct slice *rest)
{
	struct slice text = slice_trim(*rest);
	size_t len = 0;

	while (len < text.len && !isspace((unsigned char)text.ptr[len]))
		len++;
	*rest = slice_skip(text, len);
	return slice_head(text, len);
}

static bool
decode_key(struct slice text, struct buf *key, struct error *err)
{
	struct slice rest = slice_trim(text);

	if (slice_has(text, SLICE("PRIVATE KEY")))
		return error_as(err, REASON_USAGE, "that is a private key; give the .pub file");
	if (slice_has(rest, SLICE("\n")))
		return error_as(err, REASON_USAGE, "there is more than one line; give one key");

	struct slice type = take_word(&rest);
	bool decoded = text.len <= MAX_TEXT && base64_decode(key, take_word(&rest));
	struct slice inside = buf_slice(key);

	if (!decoded || !slice_eq(ssh_take(&inside), type))
		return error_as(
		    err, REASON_USAGE,
		    "that is not an SSH public key, which reads \"ssh-ed25519 AAAA...\"");
	return ssh_key_usable(buf_slice(key), err);
}

static json_t *
read_key(struct slice text, struct error *err)
{
	autobuf struct buf key = { 0 };
	autobuf struct buf line = { 0 };
	autobuf struct buf fingerprint = { 0 };

	if (!decode_key(text, &key, err))
		return NULL;
	buf_add(&line, take_word(&text));
	buf_putc(&line, ' ');
	base64_encode(&line, buf_slice(&key));
	key_fingerprint(&fingerprint, buf_slice(&key));
	return json_pack("{ss ss ss}", "type", "ssh", "key", buf_str(&line), "fingerprint",
	                 buf_str(&fingerprint));
}

static bool
unarmor(struct slice text, struct buf *bytes)
{
	autobuf struct buf joined = { 0 };
	struct slice rest = slice_trim(text);

	if (text.len > MAX_TEXT || !slice_starts(rest, ARMOR_BEGIN))
		return false;
	rest = slice_skip(rest, strlen(ARMOR_BEGIN));
	if (!slice_ends(rest, ARMOR_END))
		return false;
	for (rest = slice_head(rest, rest.len - strlen(ARMOR_END)); rest.len > 0;)
		buf_add(&joined, take_word(&rest));
	return base64_decode(bytes, buf_slice(&joined));
}

static bool
open_envelope(const json_t *proof, struct buf *bytes, struct envelope *envelope, struct error *err)
{
	struct slice magic = MAGIC_AND_VERSION;
	bool ok = unarmor(json_slice(json_object_get(proof, "signature")), bytes) &&
	          slice_eq(slice_head(buf_slice(bytes), magic.len), magic);
	struct slice rest = slice_skip(buf_slice(bytes), magic.len);

	envelope->key = ssh_take(&rest);
	envelope->namespace = ssh_take(&rest);
	ok = ssh_take(&rest).len == 0 && ok; /* reserved */
	envelope->hash = ssh_take(&rest);
	envelope->signature = ssh_take(&rest);
	if (!ok || !envelope->signature.ptr || rest.len > 0)
		return error_as(err, REASON_BAD_SIGNATURE,
		                "the signature is not one that `ssh-keygen -Y sign` made");
	return true;
}

static bool
read_signer(const json_t *proof, struct buf *fingerprint, struct error *err)
{
	autobuf struct buf bytes = { 0 };
	struct envelope envelope;

	if (!open_envelope(proof, &bytes, &envelope, err))
		return false;
	key_fingerprint(fingerprint, envelope.key);
	return true;
}

static bool
put_signed_data(struct buf *out, const struct envelope *envelope, struct slice statement)
{
	bool wide = slice_is(envelope->hash, "sha512");
	unsigned char hash[EVP_MAX_MD_SIZE];
	size_t len = 0;

	if ((!wide && !slice_is(envelope->hash, "sha256")) ||
	    !EVP_Q_digest(NULL, wide ? "SHA512" : "SHA256", NULL, statement.ptr, statement.len,
	                  hash, &len))
		return false;
	buf_puts(out, MAGIC);
	ssh_put(out, envelope->namespace);
	ssh_put(out, SLICE(""));
	ssh_put(out, envelope->hash);
	ssh_put(out, slice_at(hash, len));
	return true;
}

static bool
check(const json_t *key, const json_t *proof, const char *namespace, struct slice statement,
      struct error *err)
{
	autobuf struct buf public = { 0 };
	autobuf struct buf bytes = { 0 };
	autobuf struct buf data = { 0 };
	struct envelope envelope;

	if (!decode_key(json_slice(json_object_get(key, "key")), &public, err) ||
	    !open_envelope(proof, &bytes, &envelope, err))
		return false;
	if (!slice_eq(envelope.key, buf_slice(&public)))
		return error_as(err, REASON_BAD_SIGNATURE, "the signature is from another key");
	if (!slice_is(envelope.namespace, namespace))
		return error_as(err, REASON_BAD_SIGNATURE,
		                "the signature is for another purpose; sign with `-n %s`",
		                namespace);
	if (!put_signed_data(&data, &envelope, statement) ||
	    !ssh_verify(envelope.key, envelope.signature, buf_slice(&data)))
		return error_as(err, REASON_BAD_SIGNATURE,
		                "the signature is not valid for the line \"%.*s\"",
		                SLICE_ARG(slice_trim(statement)));
	return true;
}

const struct key_kind ssh_key_kind = { "ssh", read_key, read_signer, check };
