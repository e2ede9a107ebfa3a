#include "notify/sender/collector.h"

#include <linux/sockios.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/alloc.h"
#include "base/clock.h"

#define PATIENCE_MS (30 * SECOND_MS)
#define SETTLE_MS 300

struct collector {
	char *host;
	char *port;
	SSL_CTX *tls; /* NULL for plain TCP */
	int fd;
	SSL *session;
};

/* The cause of OpenSSL's oldest error, which it clears. */
static const char *
tls_problem(void)
{
	unsigned long code = ERR_get_error();
	const char *text =
	    ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

	ERR_clear_error();
	return text ? text : "the connection was closed";
}

static int
load_key(SSL_CTX *tls, const char *path)
{
	return SSL_CTX_use_PrivateKey_file(tls, path, SSL_FILETYPE_PEM);
}

static bool
load_file(SSL_CTX *tls, const json_t *settings, const char *key,
          int (*load)(SSL_CTX *tls, const char *path), struct error *err)
{
	const char *path = json_get_str(settings, key);

	return !path || load(tls, path) == 1 ||
	       error_as(err, REASON_CONFIG, "audit.syslog.%s: cannot use %s: %s", key, path,
	                tls_problem());
}

static bool
open_tls(struct collector *collector, const json_t *settings, struct error *err)
{
	SSL_CTX *tls = collector->tls = SSL_CTX_new(TLS_client_method());

	if (!tls)
		return error_set(err, "OpenSSL: %s", tls_problem());
	SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
	SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
	/* An empty passphrase, so that OpenSSL never prompts for one. */
	SSL_CTX_set_default_passwd_cb_userdata(tls, (void *)"");
	if (!json_get_str(settings, "ca"))
		SSL_CTX_set_default_verify_paths(tls);
	return load_file(tls, settings, "ca", SSL_CTX_load_verify_file, err) &&
	       load_file(tls, settings, "certificate", SSL_CTX_use_certificate_chain_file, err) &&
	       load_file(tls, settings, "key", load_key, err);
}

struct collector *
collector_new(const json_t *settings, struct child_needs *needs, struct error *err)
{
	autofree struct collector *collector = NEW(struct collector);

	if (json_is_true(json_object_get(settings, "tls")) && !open_tls(collector, settings, err))
		return NULL;
	needs->ports[0] = (uint16_t)json_get_int(settings, "port", 0);
	collector->host = xstrdup(json_get_str(settings, "host"));
	collector->port = xasprintf("%u", needs->ports[0]);
	collector->fd = -1;
	return TAKE(collector);
}

static void
disconnect(struct collector *collector)
{
	SSL_free(TAKE(collector->session));
	cleanup_close(&collector->fd);
	collector->fd = -1;
}

static bool
await(const struct collector *collector, short events, struct error *err)
{
	return poll(&(struct pollfd){ collector->fd, events }, 1, PATIENCE_MS) != 0 ||
	       error_set(err, "it does not answer");
}

/* After a TLS call that did not finish: waits until it may be made again. */
static bool
await_tls(struct collector *collector, int result, struct error *err)
{
	int why = SSL_get_error(collector->session, result);
	long verdict = SSL_get_verify_result(collector->session);

	if (why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE)
		return await(collector, why == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, err);

	const char *problem = tls_problem();

	if (verdict != X509_V_OK)
		return error_set(err,
		                 "its certificate is refused (%s); check audit.syslog's url and ca",
		                 X509_verify_cert_error_string(verdict));
	return error_set(err, "TLS: %s", problem);
}

static bool
check_socket(const struct collector *collector, const char *doing, struct error *err)
{
	int code = 0;

	if (getsockopt(collector->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){ sizeof(code) }) ==
	    0)
		errno = code;
	return errno == 0 || error_sys(err, "%s", doing);
}

static bool
connect_to(struct collector *collector, const struct addrinfo *address, struct error *err)
{
	disconnect(collector);
	collector->fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (collector->fd < 0 ||
	    (connect(collector->fd, address->ai_addr, address->ai_addrlen) != 0 &&
	     errno != EINPROGRESS))
		return error_sys(err, "cannot connect");
	return await(collector, POLLOUT, err) && check_socket(collector, "cannot connect", err);
}

static bool
shake_hands(struct collector *collector, struct error *err)
{
	SSL *session = collector->session = SSL_new(collector->tls);
	int result;

	if (!session || !SSL_set_fd(session, collector->fd))
		return error_set(err, "TLS: %s", tls_problem());
	if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), collector->host) &&
	    !(SSL_set1_host(session, collector->host) &&
	      SSL_set_tlsext_host_name(session, collector->host)))
		return error_set(err, "TLS: %s", tls_problem());
	ERR_clear_error();
	while ((result = SSL_connect(session)) != 1)
		if (!await_tls(collector, result, err))
			return false;
	return true;
}

static bool
open_connection(struct collector *collector, struct error *err)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	int code = getaddrinfo(collector->host, collector->port, &hints, &found);
	bool ok = false;

	if (code != 0)
		return error_set(err, "cannot look up %s: %s", collector->host, gai_strerror(code));
	for (const struct addrinfo *address = found; address && !ok; address = address->ai_next)
		ok = connect_to(collector, address, err);
	freeaddrinfo(found);
	return ok && (!collector->tls || shake_hands(collector, err));
}

static bool
send_some(struct collector *collector, struct slice *bytes, struct error *err)
{
	size_t written;

	if (collector->session) {
		if (!SSL_write_ex(collector->session, bytes->ptr, bytes->len, &written))
			return await_tls(collector, 0, err);
		*bytes = slice_skip(*bytes, written);
		return true;
	}

	ssize_t sent = send(collector->fd, bytes->ptr, bytes->len, MSG_NOSIGNAL);

	if (sent < 0)
		return errno == EAGAIN ? await(collector, POLLOUT, err)
		                       : error_sys(err, "cannot send");
	*bytes = slice_skip(*bytes, (size_t)sent);
	return true;
}

bool
collector_send(struct collector *collector, struct slice bytes, struct error *err)
{
	bool ok = collector->fd >= 0 || open_connection(collector, err);

	while (ok && bytes.len > 0)
		ok = send_some(collector, &bytes, err);
	if (!ok)
		disconnect(collector);
	return ok;
}

/* Reading also brings out an alert, such as the refusal of our certificate. */
static bool
end_tls(struct collector *collector, struct error *err)
{
	char unwanted;
	int result;

	/* rsyslog 8.2302 can drop data that reaches it together with the end, and still confirm. */
	poll(&(struct pollfd){ collector->fd, POLLRDHUP }, 1, SETTLE_MS);
	while ((result = SSL_shutdown(collector->session)) < 0)
		if (!await_tls(collector, result, err))
			return false;
	shutdown(collector->fd, SHUT_WR);
	while ((result = SSL_read(collector->session, &unwanted, 1)) <= 0) {
		if (SSL_get_error(collector->session, result) == SSL_ERROR_ZERO_RETURN)
			return true;
		if (!await_tls(collector, result, err))
			return false;
	}
	return error_set(err, "it talks back, which no syslog collector does; check the port");
}

static bool
end_tcp(struct collector *collector, struct error *err)
{
	char unwanted;
	ssize_t got;

	shutdown(collector->fd, SHUT_WR);
	while ((got = recv(collector->fd, &unwanted, 1, 0)) < 0) {
		if (errno != EAGAIN)
			return error_sys(err, "it did not read all that was sent");
		if (!await(collector, POLLIN, err))
			return false;
	}
	return got == 0 || error_set(err, "it talks back, which no plain syslog collector does; "
	                                  "check the port, and whether it wants tls://");
}

static bool
end_connection(struct collector *collector, struct error *err)
{
	int unacknowledged = 0;

	if (poll(&(struct pollfd){ collector->fd, POLLRDHUP }, 1, 0) > 0)
		return error_set(err, "it closed the connection");
	if (!(collector->session ? end_tls : end_tcp)(collector, err) ||
	    !check_socket(collector, "it did not read all that was sent", err))
		return false;
	/* Its end may have crossed our last bytes. Our own end counts as one. */
	return (ioctl(collector->fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged <= 1) ||
	       error_set(err, "it closed the connection");
}

bool
collector_confirm(struct collector *collector, struct error *err)
{
	bool confirmed = end_connection(collector, err);

	disconnect(collector);
	return confirmed;
}
