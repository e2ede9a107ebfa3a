/* The front can open no file, so its certificate and key come as descriptors. */
#include <openssl/err.h>

#include "gateway/front/front.h"

/* In place of a prompt for a key's passphrase. */
#define NO_PASSPHRASE ((void *)"")

static bool
use_chain(SSL_CTX *tls, BIO *file)
{
	X509 *certificate = PEM_read_bio_X509_AUX(file, NULL, NULL, NO_PASSPHRASE);
	bool used = certificate && SSL_CTX_use_certificate(tls, certificate) == 1;

	X509_free(certificate);
	while (used && (certificate = PEM_read_bio_X509(file, NULL, NULL, NO_PASSPHRASE))) {
		used = SSL_CTX_add1_chain_cert(tls, certificate) == 1;
		X509_free(certificate);
	}
	/* The chain ends where no further certificate starts; any other failure is damage. */
	if (!used || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
		return false;
	ERR_clear_error();
	return true;
}

static bool
use_files(SSL_CTX *tls, int chain_fd, int key_fd)
{
	BIO *chain_file = BIO_new_fd(chain_fd, BIO_NOCLOSE);
	BIO *key_file = BIO_new_fd(key_fd, BIO_NOCLOSE);
	EVP_PKEY *key = NULL;
	bool used = chain_file && key_file && use_chain(tls, chain_file) &&
	            (key = PEM_read_bio_PrivateKey(key_file, NULL, NULL, NO_PASSPHRASE)) &&
	            SSL_CTX_use_PrivateKey(tls, key) == 1 && SSL_CTX_check_private_key(tls) == 1;

	EVP_PKEY_free(key);
	BIO_free(key_file);
	BIO_free(chain_file);
	return used;
}

SSL_CTX *
certificate_load(const struct message *message, struct error *err)
{
	const char *cause = json_get_str(message->fields, "problem");
	SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

	if (tls && !cause && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
	    use_files(tls, message->fds[0], message->fds[1])) {
		SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
		return tls;
	}
	error_as(err, REASON_CONFIG,
	         "cannot use the certificate %s with the key %s (%s); both must be readable PEM "
	         "files of one pair",
	         json_get_str(message->fields, "certificate"), json_get_str(message->fields, "key"),
	         cause ?: ERR_reason_error_string(ERR_get_error()) ?: "unreadable");
	ERR_clear_error();
	SSL_CTX_free(tls);
	return NULL;
}
