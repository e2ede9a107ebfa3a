#include "approvals/keys/ssh_wire.h"

#include <arpa/inet.h>

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "base/crypto.h"
#include "base/verify.h"

#define RSA_MIN_BITS 2048
/* What follows a hardware key's signature: a byte of flags, and a counter. */
#define TRAILER_SIZE 5
#define USER_PRESENT 0x01

enum family {
	FAMILY_ED25519,
	FAMILY_ECDSA,
	FAMILY_RSA,
};

static const struct algorithm {
	const char *key_type;
	const char *signature_type; /* NULL: the same */
	const char *hash;
	const char *curve;
	enum family family;
	bool hardware;
} algorithms[] = {
	{ "ssh-ed25519", NULL, NULL, NULL, FAMILY_ED25519, false },
	{ "sk-ssh-ed25519@openssh.com", NULL, NULL, NULL, FAMILY_ED25519, true },
	{ "ecdsa-sha2-nistp256", NULL, "SHA256", "P-256", FAMILY_ECDSA, false },
	{ "ecdsa-sha2-nistp384", NULL, "SHA384", "P-384", FAMILY_ECDSA, false },
	{ "ecdsa-sha2-nistp521", NULL, "SHA512", "P-521", FAMILY_ECDSA, false },
	{ "sk-ecdsa-sha2-nistp256@openssh.com", NULL, "SHA256", "P-256", FAMILY_ECDSA, true },
	{ "ssh-rsa", "rsa-sha2-512", "SHA512", NULL, FAMILY_RSA, false },
	{ "ssh-rsa", "rsa-sha2-256", "SHA256", NULL, FAMILY_RSA, false },
};

struct slice
ssh_take(struct slice *rest)
{
	struct slice body = slice_skip(*rest, sizeof(uint32_t));
	uint32_t len = 0;

	if (rest->len >= sizeof(len))
		memcpy(&len, rest->ptr, sizeof(len));
	if (rest->len < sizeof(len) || ntohl(len) > body.len) {
		*rest = NO_SLICE;
		return NO_SLICE;
	}
	*rest = slice_skip(body, ntohl(len));
	return slice_head(body, ntohl(len));
}

void
ssh_put(struct buf *out, struct slice bytes)
{
	uint32_t len = htonl((uint32_t)bytes.len);

	buf_add(out, slice_at(&len, sizeof(len)));
	buf_add(out, bytes);
}

/* An absent signature_type fits any. */
static const struct algorithm *
find_algorithm(struct slice key_type, struct slice signature_type)
{
	for (size_t i = 0; i < COUNT(algorithms); i++) {
		const struct algorithm *a = &algorithms[i];
		const char *signs_as = a->signature_type ? a->signature_type : a->key_type;

		if (slice_is(key_type, a->key_type) &&
		    (!signature_type.ptr || slice_is(signature_type, signs_as)))
			return a;
	}
	return NULL;
}

static BIGNUM *
take_number(struct slice *rest)
{
	struct slice bytes = ssh_take(rest);

	return BN_bin2bn((const unsigned char *)bytes.ptr, (int)bytes.len, NULL);
}

static EVP_PKEY *
key_from(const char *type, OSSL_PARAM_BLD *builder)
{
	EVP_PKEY_CTX *ctx = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
	OSSL_PARAM *params = OSSL_PARAM_BLD_to_param(builder);
	EVP_PKEY *key = NULL;

	if (ctx && params && EVP_PKEY_fromdata_init(ctx) == 1)
		EVP_PKEY_fromdata(ctx, &key, EVP_PKEY_PUBLIC_KEY, params);
	OSSL_PARAM_free(params);
	EVP_PKEY_CTX_free(ctx);
	return key;
}

static EVP_PKEY *
take_rsa(struct slice *rest, OSSL_PARAM_BLD *builder)
{
	BIGNUM *e = take_number(rest);
	BIGNUM *n = take_number(rest);
	bool ok = e && n && BN_num_bits(n) >= RSA_MIN_BITS && BN_num_bits(e) > 1 &&
	          OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e) &&
	          OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n);
	EVP_PKEY *key = ok ? key_from("RSA", builder) : NULL;

	BN_free(e);
	BN_free(n);
	return key;
}

static EVP_PKEY *
take_point(const struct algorithm *algorithm, struct slice *rest, OSSL_PARAM_BLD *builder)
{
	if (algorithm->curve) {
		ssh_take(rest); /* the curve's name, which the type already gave */
		OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME,
		                                algorithm->curve, 0);
	}

	struct slice point = ssh_take(rest);

	if (point.len < 32 || !OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY,
	                                                        point.ptr, point.len))
		return NULL;
	return key_from(algorithm->curve ? "EC" : "ED25519", builder);
}

/* rest is what follows the key's type. Only a hardware key has an application. */
static EVP_PKEY *
load_key(const struct algorithm *algorithm, struct slice rest, struct slice *application)
{
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();

	if (!builder)
		return NULL;

	EVP_PKEY *key = algorithm->family == FAMILY_RSA ? take_rsa(&rest, builder)
	                                                : take_point(algorithm, &rest, builder);

	OSSL_PARAM_BLD_free(builder);
	*application = algorithm->hardware ? ssh_take(&rest) : NO_SLICE;
	if (rest.ptr && rest.len == 0)
		return key;
	EVP_PKEY_free(key);
	return NULL;
}

bool
ssh_key_usable(struct slice key, struct error *err)
{
	const struct algorithm *algorithm = find_algorithm(ssh_take(&key), NO_SLICE);
	struct slice application;
	EVP_PKEY *loaded = algorithm ? load_key(algorithm, key, &application) : NULL;
	bool usable = loaded != NULL;

	EVP_PKEY_free(loaded);
	ERR_clear_error();
	return usable || error_as(err, REASON_USAGE,
	                          "the key must be Ed25519, ECDSA, or RSA of at least %d bits, and "
	                          "not a certificate; `ssh-keygen -t ed25519` makes one",
	                          RSA_MIN_BITS);
}

/* SSH has two integers where OpenSSL wants DER. Appends nothing if they are malformed. */
static void
ecdsa_to_der(struct buf *out, struct slice numbers)
{
	ECDSA_SIG *signature = ECDSA_SIG_new();
	BIGNUM *r = take_number(&numbers);
	BIGNUM *s = take_number(&numbers);
	unsigned char *der = NULL;

	if (signature && numbers.ptr && numbers.len == 0 && ECDSA_SIG_set0(signature, r, s)) {
		int len = i2d_ECDSA_SIG(signature, &der);

		buf_add(out, slice_at(der, len > 0 ? (size_t)len : 0));
	} else {
		BN_free(r);
		BN_free(s);
	}
	OPENSSL_free(der);
	ECDSA_SIG_free(signature);
}

static bool
verify(const struct algorithm *algorithm, EVP_PKEY *key, struct slice proof, struct slice data)
{
	autobuf struct buf plain = { 0 };

	if (algorithm->family == FAMILY_ECDSA)
		ecdsa_to_der(&plain, proof);
	else
		buf_add(&plain, proof);
	return key_verify(key, algorithm->hash, data, buf_slice(&plain));
}

/* An authenticator signs hashes of its application and of the data, around its own trailer. */
static bool
verify_hardware(const struct algorithm *algorithm, EVP_PKEY *key, struct slice proof,
                struct slice application, struct slice trailer, struct slice data)
{
	autobuf struct buf wrapped = { 0 };
	struct digest first = sha256(application);
	struct digest last = sha256(data);

	if (trailer.len != TRAILER_SIZE || !(trailer.ptr[0] & USER_PRESENT))
		return false;
	buf_add(&wrapped, slice_at(first.bytes, sizeof(first.bytes)));
	buf_add(&wrapped, trailer);
	buf_add(&wrapped, slice_at(last.bytes, sizeof(last.bytes)));
	return verify(algorithm, key, proof, buf_slice(&wrapped));
}

bool
ssh_verify(struct slice key, struct slice signature, struct slice data)
{
	struct slice type = ssh_take(&signature);
	struct slice proof = ssh_take(&signature);
	const struct algorithm *algorithm = proof.ptr ? find_algorithm(ssh_take(&key), type) : NULL;
	struct slice application = NO_SLICE;
	EVP_PKEY *loaded = algorithm ? load_key(algorithm, key, &application) : NULL;
	bool ok = false;

	if (loaded && algorithm->hardware)
		ok = verify_hardware(algorithm, loaded, proof, application, signature, data);
	else if (loaded)
		ok = signature.len == 0 && verify(algorithm, loaded, proof, data);
	EVP_PKEY_free(loaded);
	/* The same thread runs TLS, which reads OpenSSL's error queue. */
	ERR_clear_error();
	return ok;
}
