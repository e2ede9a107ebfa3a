/* The HTTP server's socket, its TLS and its connections. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/h2o/acceptor.h"
#include "gateway/h2o/conn.h"

#define REQUEST_TIMEOUT_MS (10 * SECOND_MS)

struct http_server {
	struct loop *loop;
	struct http_options options;
	struct acceptor *acceptor;
	unsigned port;
	h2o_globalconf_t config;
	h2o_context_t context;
	h2o_accept_ctx_t accept;
	TAILQ_HEAD(, http_conn) conns; /* the longest idle first */
	size_t count;                  /* of those not evicted */
};

static unsigned
describe(int fd, bool peer, char out[ADDRESS_TEXT_SIZE])
{
	struct sockaddr_storage address = { 0 };
	struct sockaddr *generic = (struct sockaddr *)&address;
	socklen_t len = sizeof(address);
	char host[INET6_ADDRSTRLEN] = "unknown";

	if ((peer ? getpeername(fd, generic, &len) : getsockname(fd, generic, &len)) == 0)
		getnameinfo(generic, len, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	/* An IPv4 client of an IPv6 listener. */
	const char *shown = strncmp(host, "::ffff:", 7) == 0 && strchr(host, '.') ? host + 7 : host;
	uint16_t port = h2o_socket_getport(generic);
	snprintf(out, ADDRESS_TEXT_SIZE, strchr(shown, ':') ? "[%s]:%u" : "%s:%u", shown, port);
	return port;
}

void
conn_forget(void *ctx)
{
	struct http_conn *conn = ctx;

	conn->server->count -= !conn->evicted;
	TAILQ_REMOVE(&conn->server->conns, conn, link);
	free(conn);
}

/* h2o owns the socket, and closes it once it sees the end. */
static void
evict(struct http_conn *conn)
{
	conn->server->count -= !conn->evicted;
	conn->evicted = true;
	shutdown(h2o_socket_get_fd(conn->sock), SHUT_RDWR);
}

/* Connections cost nothing, so neither a stranger's nor one token's may keep others out. */
static void
make_room(struct http_server *server)
{
	size_t most = reserve_portion(server->options.max_connections);
	size_t spared = 0;
	struct http_conn *conn;

	TAILQ_FOREACH (conn, &server->conns, link) {
		if (server->count < most)
			break;
		if (!conn->evicted &&
		    (!exchange_matters(conn->exchange) || ++spared > most - most / 8))
			evict(conn);
	}
}

/*
 * Anyone can fill the console's band of descriptors. Then the oldest idle connection in it gives
 * way, and so do all that have spilt over.
 */
static bool
may_keep(struct http_server *server, int fd)
{
	enum rank kept = RANK_OTHER;
	struct http_conn *conn;

	if (!server->options.for_approvers)
		return reserve_allows(fd, RANK_OTHER);
	if (reserve_allows(fd, RANK_CONSOLE))
		return true;
	TAILQ_FOREACH (conn, &server->conns, link) {
		if (!conn->evicted && !exchange_matters(conn->exchange) &&
		    !reserve_allows(h2o_socket_get_fd(conn->sock), kept)) {
			evict(conn);
			kept = RANK_CONSOLE;
		}
	}
	return reserve_allows(fd, RANK_DAEMON);
}

static void
on_connection(void *ctx, int fd)
{
	struct http_server *server = ctx;
	int on = 1;

	make_room(server);
	if (!may_keep(server, fd)) {
		close(fd);
		return;
	}
	struct http_conn *conn = NEW(struct http_conn);
	conn->server = server;
	conn->loop = server->loop;
	describe(fd, true, conn->peer);
	describe(fd, false, conn->local);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	conn->sock = h2o_evloop_socket_create(server->loop->events, fd,
	                                      H2O_SOCKET_FLAG_IS_ACCEPTED_CONNECTION);
	conn->sock->on_close.cb = conn_forget;
	conn->sock->on_close.data = conn;
	TAILQ_INSERT_TAIL(&server->conns, conn, link);
	server->count++;
	h2o_accept(&server->accept, conn->sock);
}

static int
on_request(UNUSED h2o_handler_t *handler, h2o_req_t *req)
{
	struct http_conn *conn = req->conn->callbacks->get_socket(req->conn)->on_close.data;

	TAILQ_REMOVE(&conn->server->conns, conn, link);
	TAILQ_INSERT_TAIL(&conn->server->conns, conn, link);
	exchange_start(conn, req, &conn->server->options);
	return 0;
}

static SSL_CTX *
tls_load(const struct http_options *options, struct error *err)
{
	SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

	if (tls && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
	    SSL_CTX_use_certificate_chain_file(tls, options->certificate) == 1 &&
	    SSL_CTX_use_PrivateKey_file(tls, options->key, SSL_FILETYPE_PEM) == 1 &&
	    SSL_CTX_check_private_key(tls) == 1) {
		SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
		return tls;
	}
	const char *cause = ERR_reason_error_string(ERR_get_error());
	error_as(err, REASON_CONFIG,
	         "cannot use the certificate %s with the key %s (%s); both must be readable PEM "
	         "files of one pair",
	         options->certificate, options->key, cause ? cause : "unreadable");
	ERR_clear_error();
	SSL_CTX_free(tls);
	return NULL;
}

static int
bind_socket(const struct http_options *options, struct error *err)
{
	autoclose int fd =
	    socket(options->address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
	    bind(fd, options->address, options->address_len) != 0 || listen(fd, SOMAXCONN) != 0) {
		error_sys(err, "cannot listen");
		return -1;
	}
	return take_fd(&fd);
}

static void
configure(struct http_server *server)
{
	h2o_globalconf_t *config = &server->config;

	h2o_config_init(config);
	/* This h2o's HTTP/2 is unmaintained. Without ALPN, TLS does not offer it either. */
	config->http1.upgrade_to_http2 = 0;
	config->http1.req_timeout = REQUEST_TIMEOUT_MS;
	config->max_request_entity_size = server->options.max_body;
	config->server_name = h2o_iovec_init(H2O_STRLIT("gatelatch"));
	h2o_hostconf_t *host =
	    h2o_config_register_host(config, h2o_iovec_init(H2O_STRLIT("default")), UINT16_MAX);
	h2o_pathconf_t *path = h2o_config_register_path(host, "/", 0);
	h2o_create_handler(path, sizeof(h2o_handler_t))->on_req = on_request;
	h2o_context_init(&server->context, server->loop->events, config);
	server->accept.ctx = &server->context;
	server->accept.hosts = config->hosts;
}

struct http_server *
http_listen(struct loop *loop, const struct http_options *options, struct error *err)
{
	autoclose int fd = bind_socket(options, err);
	SSL_CTX *tls = NULL;
	char address[ADDRESS_TEXT_SIZE];

	if (fd < 0 || (options->certificate && (tls = tls_load(options, err)) == NULL))
		return NULL;
	struct http_server *server = NEW(struct http_server);
	server->loop = loop;
	server->options = *options;
	server->accept.ssl_ctx = tls;
	server->port = describe(fd, false, address);
	TAILQ_INIT(&server->conns);
	configure(server);
	server->acceptor = acceptor_start(loop, take_fd(&fd), on_connection, server);
	return server;
}

bool
http_reload(struct http_server *server, struct error *err)
{
	if (server->options.certificate == NULL)
		return true;

	SSL_CTX *tls = tls_load(&server->options, err);

	if (tls == NULL)
		return error_wrap(err, "the old certificate stays in use");
	/* Each open connection has a reference of its own. */
	SSL_CTX_free(server->accept.ssl_ctx);
	server->accept.ssl_ctx = tls;
	return true;
}

void
http_close(struct http_server *server)
{
	struct http_conn *conn;

	if (server == NULL)
		return;
	acceptor_stop(server->acceptor);
	/* A request that was already read may still start, so each turn looks again. */
	while (!TAILQ_EMPTY(&server->conns)) {
		TAILQ_FOREACH (conn, &server->conns, link) {
			evict(conn);
			if (conn->exchange)
				exchange_cancel(conn->exchange);
		}
		loop_turn(server->loop);
	}
	h2o_context_dispose(&server->context);
	/* h2o empties this, and forgets to free it. */
	free(server->context.queue);
	h2o_config_dispose(&server->config);
	SSL_CTX_free(server->accept.ssl_ctx);
	free(server);
}

unsigned
http_port(const struct http_server *server)
{
	return server->port;
}
