#include "egress/proxy/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

static SSL_CTX *
context_new(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());

	if (!context)
		return NULL;
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	/* HTTP's own framing tells a cut-off message from a whole one. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION |
	                                 SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(context,
	                 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	/* Jails share the context, and must not share sessions. */
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	return context;
}

struct peek {
	struct buf *name;
	bool read;
};

static int
on_name(SSL *ssl, UNUSED int *alert, UNUSED void *ctx)
{
	struct peek *peek = SSL_get_app_data(ssl);

	buf_add(peek->name, slice_of(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name)));
	peek->read = true;
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* Reading the whole bundle takes megabytes and a tenth of a second; a hashed folder does not. */
static bool
trust_system(SSL_CTX *context)
{
	const char *folder = X509_get_default_cert_dir();
	autobuf struct buf marker = { 0 };

	buf_printf(&marker, "%s/ca-certificates.crt", folder);
	if (!getenv(X509_get_default_cert_file_env()) && access(marker.data, R_OK) == 0)
		return SSL_CTX_set_default_verify_dir(context);
	return SSL_CTX_set_default_verify_paths(context);
}

bool
tls_open(struct tls *tls, const char *trust, struct error *err)
{
	*tls = (struct tls){ context_new(), context_new(), context_new() };
	if (!tls->toward_servers || !tls->toward_jails || !tls->for_peeking ||
	    !trust_system(tls->toward_servers))
		return error_set(err, "cannot set up TLS for egress");
	SSL_CTX_set_tlsext_servername_callback(tls->for_peeking, on_name);
	return !trust || SSL_CTX_load_verify_file(tls->toward_servers, trust) ||
	       error_as(err, REASON_CONFIG, "egress.trust: cannot read certificates in PEM from %s",
	                trust);
}

static bool
expect(SSL *ssl, const struct destination *to)
{
	SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
	if (to->literal)
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), to->host);
	SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return SSL_set1_host(ssl, to->host) && SSL_set_tlsext_host_name(ssl, to->host);
}

SSL *
tls_client(const struct tls *tls, int fd, const struct destination *to)
{
	SSL *ssl = SSL_new(tls->toward_servers);

	if (!ssl || !SSL_set_fd(ssl, fd) || (to && !expect(ssl, to))) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_connect_state(ssl);
	return ssl;
}

SSL *
tls_server(const struct tls *tls, int fd, const struct ca *ca, const struct destination *to)
{
	SSL *ssl = SSL_new(tls->toward_jails);
	EVP_PKEY *key;
	X509 *leaf = ca_certify(ca, to, &key);
	bool ready =
	    ssl && leaf && SSL_set_fd(ssl, fd) && SSL_use_cert_and_key(ssl, leaf, key, NULL, 1);

	X509_free(leaf);
	if (!ready) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_accept_state(ssl);
	return ssl;
}

const char *
tls_fault(const SSL *ssl)
{
	long verdict = ssl ? SSL_get_verify_result(ssl) : X509_V_OK;
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	if (verdict != X509_V_OK)
		return X509_verify_cert_error_string(verdict);
	return reason ? reason : "the connection ended";
}

/* Any type of record, since a server may skip an alert that comes before the hello. */
bool
tls_starts(struct slice bytes)
{
	return bytes.len > 0 && bytes.ptr[0] >= SSL3_RT_CHANGE_CIPHER_SPEC &&
	       bytes.ptr[0] <= SSL3_RT_APPLICATION_DATA &&
	       (bytes.len == 1 || bytes.ptr[1] == SSL3_VERSION_MAJOR);
}

/* OpenSSL reads the hello as a server would, and is stopped once it has the name. */
enum hello
tls_peek(const struct tls *tls, struct slice bytes, struct buf *name)
{
	if (!tls_starts(bytes))
		return HELLO_NOT_TLS;
	struct peek peek = { name };
	SSL *ssl = SSL_new(tls->for_peeking);

	if (!ssl)
		return HELLO_BAD;
	SSL_set_bio(ssl, BIO_new_mem_buf(bytes.ptr, (int)bytes.len), BIO_new(BIO_s_null()));
	BIO_set_mem_eof_return(SSL_get_rbio(ssl), -1);
	SSL_set_app_data(ssl, &peek);
	ERR_clear_error();

	bool partial = SSL_get_error(ssl, SSL_accept(ssl)) == SSL_ERROR_WANT_READ;

	SSL_free(ssl);
	return peek.read ? HELLO_READ : partial ? HELLO_PARTIAL : HELLO_BAD;
}
