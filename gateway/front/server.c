/* The front's listening sockets, and the connections that speak HTTP. */
#include <netdb.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/net/acceptor.h"
#include "base/net/reserve.h"
#include "gateway/front/front.h"

#define REQUEST_TIMEOUT_MS (10 * SECOND_MS)

static void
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
}

void
connection_forget(void *ctx)
{
	struct connection *connection = ctx;

	connection->front->connection_count -= !connection->evicted;
	TAILQ_REMOVE(&connection->front->connections, connection, link);
	free(connection);
}

/* h2o closes the socket once it sees the end. */
static void
evict(struct connection *connection)
{
	connection->front->connection_count--;
	connection->evicted = true;
	shutdown(h2o_socket_get_fd(connection->sock), SHUT_RDWR);
	request_cancel(connection->request);
}

/* Connections cost nothing, so neither a stranger's nor one token's may keep others out. */
static void
make_room(struct front *front)
{
	size_t most = reserve_portion(front->max_connections);
	size_t spared = 0;
	struct connection *connection;

	TAILQ_FOREACH (connection, &front->connections, link) {
		if (front->connection_count < most)
			break;
		if (!connection->evicted &&
		    (!request_matters(connection->request) || ++spared > most - most / 8))
			evict(connection);
	}
}

static void
free_handle(uv_handle_t *handle)
{
	free(handle);
}

static void
on_connection(void *ctx, int fd)
{
	struct front *front = ctx;
	struct connection *connection = NEW(struct connection);
	uv_tcp_t *tcp = NEW(uv_tcp_t);

	make_room(front);
	if (uv_tcp_init(loop_uv(front->child.loop), tcp) != 0 || uv_tcp_open(tcp, fd) != 0)
		abort();
	uv_tcp_nodelay(tcp, true);
	connection->front = front;
	describe(fd, true, connection->peer);
	describe(fd, false, connection->local);
	connection->sock = h2o_uv_socket_create((uv_stream_t *)tcp, free_handle);
	connection->sock->on_close.cb = connection_forget;
	connection->sock->on_close.data = connection;
	TAILQ_INSERT_TAIL(&front->connections, connection, link);
	front->connection_count++;
	h2o_accept(&front->accept, connection->sock);
}

void
server_accept(struct front *front)
{
	for (int i = 1; !front->accepting && i <= front->socket_count; i++)
		acceptor_start(front->child.loop, IPC_FD + i, on_connection, front);
	front->accepting = true;
}

static int
on_request(UNUSED h2o_handler_t *handler, h2o_req_t *req)
{
	struct connection *connection = req->conn->callbacks->get_socket(req->conn)->on_close.data;

	TAILQ_REMOVE(&connection->front->connections, connection, link);
	TAILQ_INSERT_TAIL(&connection->front->connections, connection, link);
	request_start(connection, req);
	return 0;
}

void
server_configure(struct front *front, size_t max_body)
{
	h2o_globalconf_t *config = &front->config;

	/* Otherwise large input spills to a temporary file. */
	h2o_socket_buffer_mmap_settings.threshold = SIZE_MAX;
	h2o_config_init(config);
	/* This h2o's HTTP/2 is unmaintained. Without ALPN, TLS does not offer it either. */
	config->http1.upgrade_to_http2 = 0;
	config->http1.req_timeout = REQUEST_TIMEOUT_MS;
	config->max_request_entity_size = max_body;
	config->server_name = h2o_iovec_init(H2O_STRLIT("gatelatch"));
	h2o_hostconf_t *host =
	    h2o_config_register_host(config, h2o_iovec_init(H2O_STRLIT("default")), UINT16_MAX);
	h2o_pathconf_t *path = h2o_config_register_path(host, "/", 0);
	h2o_create_handler(path, sizeof(h2o_handler_t))->on_req = on_request;
	h2o_context_init(&front->context, loop_uv(front->child.loop), config);
	front->accept.ctx = &front->context;
	front->accept.hosts = config->hosts;
}
