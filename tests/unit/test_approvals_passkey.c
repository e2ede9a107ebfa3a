/* A passkey's signature checked offline, where the key comes with it, as in a receipt. */
#include "tests/unit/unit.h"

#include <openssl/x509.h>

#include "approvals/keys/passkey.h"
#include "base/encode.h"

#define HOST "console.test"
#define STATEMENT "digest\n"

static json_t *
public_half(EVP_PKEY *secret)
{
	autobuf struct buf line = { 0 };
	unsigned char *der = NULL;
	int len = i2d_PUBKEY(secret, &der);

	buf_puts(&line, PASSKEY_TYPE " https://" HOST " AAAA ");
	base64url_encode(&line, slice_at(der, (size_t)len));
	OPENSSL_free(der);
	return signature_key(PASSKEY_TYPE, buf_slice(&line), NULL);
}

/* Appends what follows the signer in a proof. */
static void
sign(struct buf *out, EVP_PKEY *secret)
{
	struct digest party = sha256(SLICE(HOST));
	struct digest hash = sha256(SLICE(SIGN_APPROVAL "\n" STATEMENT));
	autobuf struct buf client = { 0 };
	autobuf struct buf message = { 0 };
	EVP_MD_CTX *ctx = EVP_MD_CTX_new();
	unsigned char signature[64];

	buf_add(&message, slice_at(party.bytes, SHA256_SIZE));
	buf_add(&message, SLICE("\5\0\0\0\0"));
	buf_puts(&client,
	         "{\"type\":\"webauthn.get\",\"origin\":\"https://" HOST "\",\"challenge\":\"");
	base64url_encode(&client, slice_at(hash.bytes, SHA256_SIZE));
	buf_puts(&client, "\"}");
	base64url_encode(out, buf_slice(&message));
	buf_putc(out, ' ');
	base64url_encode(out, buf_slice(&client));
	buf_putc(out, ' ');

	hash = sha256(buf_slice(&client));
	buf_add(&message, slice_at(hash.bytes, SHA256_SIZE));
	assert_int_equal(EVP_DigestSignInit(ctx, NULL, NULL, NULL, secret), 1);
	assert_int_equal(EVP_DigestSign(ctx, signature, &(size_t){ sizeof(signature) },
	                                (void *)message.data, message.len),
	                 1);
	EVP_MD_CTX_free(ctx);
	base64url_encode(out, slice_at(signature, sizeof(signature)));
}

static void
a_signature_cannot_name_another_key_as_its_signer(UNUSED void **state)
{
	EVP_PKEY *secret = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
	json_auto_t *key = public_half(secret);
	const char *signers[] = { json_get_str(key, "fingerprint"), "SHA256:someone+else" };
	autobuf struct buf assertion = { 0 };
	struct error err;

	sign(&assertion, secret);
	EVP_PKEY_free(secret);
	for (size_t i = 0; i < COUNT(signers); i++) {
		json_auto_t *proof = json_pack("{ss ss++}", "type", PASSKEY_TYPE, "signature",
		                               signers[i], " ", assertion.data);

		assert_int_equal(signature_check(key, proof, SIGN_APPROVAL, SLICE(STATEMENT), &err),
		                 i == 0);
	}
	assert_contains(err.text, "from another key");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signature_cannot_name_another_key_as_its_signer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
