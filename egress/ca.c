#include "egress/ca.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"

#define SKEW_S 3600
#define LEAF_LIFE_S 86400

struct ca {
	X509 *certificate;
	EVP_PKEY *key;
	EVP_PKEY *leaf_key;
};

struct extension {
	int nid;
	const char *value;
};

static void
cleanup_bio(BIO **bio)
{
	BIO_free(*bio);
}

static void
cleanup_x509(X509 **certificate)
{
	X509_free(*certificate);
}

static bool
extend(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
	X509V3_CTX context = { 0 };
	bool added = true;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (size_t i = 0; added && extensions[i].value; i++) {
		X509_EXTENSION *made =
		    X509V3_EXT_nconf_nid(NULL, &context, extensions[i].nid, extensions[i].value);

		added = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
	}
	return added;
}

/* Signed by itself while the CA has no certificate. */
static X509 *
issue(const struct ca *ca, const char *name, int64_t life_s, const struct extension *extensions)
{
	CLEANUP(cleanup_x509) X509 *made = X509_new();
	X509 *issuer = ca->certificate ? ca->certificate : made;
	uint64_t serial;

	random_bytes(&serial, sizeof(serial));
	if (made && X509_set_version(made, X509_VERSION_3) &&
	    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
	    X509_gmtime_adj(X509_getm_notBefore(made), -SKEW_S) &&
	    X509_gmtime_adj(X509_getm_notAfter(made), (long)life_s + SKEW_S) &&
	    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
	                               (const unsigned char *)name, -1, -1, 0) &&
	    X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
	    X509_set_pubkey(made, ca->certificate ? ca->leaf_key : ca->key) &&
	    extend(made, issuer, extensions) && X509_sign(made, ca->key, EVP_sha256()))
		return TAKE(made);
	return NULL;
}

static struct ca *
finish(struct ca *ca)
{
	ca->leaf_key = EVP_EC_gen("P-256");
	if (ca->key && ca->certificate && ca->leaf_key)
		return ca;
	ca_free(ca);
	return NULL;
}

struct ca *
ca_new(const char *jail, int64_t life_ms)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	struct ca *ca = NEW(struct ca);
	autofree char *name = xasprintf("gatelatch jail %s", jail);

	ca->key = EVP_EC_gen("P-256");
	ca->certificate = ca->key ? issue(ca, name, life_ms / SECOND_MS, extensions) : NULL;
	return finish(ca);
}

void
ca_free(struct ca *ca)
{
	if (!ca)
		return;
	X509_free(ca->certificate);
	EVP_PKEY_free(ca->key);
	EVP_PKEY_free(ca->leaf_key);
	free(ca);
}

static struct slice
contents(BIO *bio)
{
	char *data = NULL;
	long len = bio ? BIO_get_mem_data(bio, &data) : 0;

	return slice_at(data, (size_t)len);
}

void
ca_certificate(const struct ca *ca, struct buf *out)
{
	CLEANUP(cleanup_bio) BIO *bio = BIO_new(BIO_s_mem());

	if (bio && PEM_write_bio_X509(bio, ca->certificate))
		buf_add(out, contents(bio));
}

void
ca_export(const struct ca *ca, struct buf *out)
{
	CLEANUP(cleanup_bio) BIO *bio = BIO_new(BIO_s_secmem());

	if (bio && i2d_X509_bio(bio, ca->certificate) && i2d_PrivateKey_bio(bio, ca->key))
		buf_add(out, contents(bio));
}

struct ca *
ca_import(struct slice exported)
{
	CLEANUP(cleanup_bio) BIO *bio = BIO_new_mem_buf(exported.ptr, (int)exported.len);
	struct ca *ca = NEW(struct ca);

	ca->certificate = d2i_X509_bio(bio, NULL);
	ca->key = d2i_PrivateKey_bio(bio, NULL);
	return finish(ca);
}

X509 *
ca_certify(const struct ca *ca, const struct destination *to, EVP_PKEY **key)
{
	autofree char *name = xasprintf("%s:%s", to->literal ? "IP" : "DNS", to->host);
	const struct extension extensions[] = {
		{ NID_subject_alt_name, name },
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_authority_key_identifier, "keyid" },
		{ 0 },
	};

	*key = ca->leaf_key;
	return issue(ca, "gatelatch egress", LEAF_LIFE_S, extensions);
}
