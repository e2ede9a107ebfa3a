/* Carries a WebSocket over TLS for its whole life, since the core has no TLS. */
#include <poll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/net/stream.h"
#include "gateway/front/front.h"

#define HIGH_WATER ((size_t)256 << 10)
#define STALL_CHECK_MS (3 * SECOND_MS)

struct bridge {
	struct loop *loop;
	h2o_socket_t *client;
	struct stream *core; /* NULL once either side has ended */
	struct timer stall_check;
};

/* h2o calls back for a write even after a close, so the end waits for that. */
static void
end(struct bridge *bridge)
{
	if (bridge->core)
		stream_close(TAKE(bridge->core));
	h2o_socket_read_stop(bridge->client);
	if (h2o_socket_is_writing(bridge->client)) {
		shutdown(h2o_socket_get_fd(bridge->client), SHUT_RDWR);
		return;
	}
	timer_stop(&bridge->stall_check);
	h2o_socket_close(bridge->client);
	free(bridge);
}

static void
on_client_input(h2o_socket_t *client, const char *fault)
{
	struct bridge *bridge = client->data;

	stream_write(bridge->core, slice_at(client->input->bytes, client->input->size));
	h2o_buffer_consume(&client->input, client->input->size);
	if (fault)
		end(bridge);
	else if (stream_backlog(bridge->core) > HIGH_WATER)
		h2o_socket_read_stop(client);
}

static void
on_core_drained(void *ctx)
{
	struct bridge *bridge = ctx;

	if (!h2o_socket_is_reading(bridge->client))
		h2o_socket_read_start(bridge->client, on_client_input);
}

static void
on_written(h2o_socket_t *client, const char *fault)
{
	struct bridge *bridge = client->data;

	if (fault || bridge->core == NULL)
		end(bridge);
	else
		stream_pause(bridge->core, false);
}

/* The core is not read while the client is slow, so its leaving would go unseen. */
static void
check_stall(void *ctx)
{
	struct bridge *bridge = ctx;

	if (bridge->core == NULL || !h2o_socket_is_writing(bridge->client))
		return;
	if (poll(&(struct pollfd){ stream_fd(bridge->core) }, 1, 0) > 0)
		end(bridge);
	else
		timer_start(&bridge->stall_check, bridge->loop, STALL_CHECK_MS, check_stall,
		            bridge);
}

static size_t
on_core_input(void *ctx, char *data, size_t len)
{
	struct bridge *bridge = ctx;
	h2o_iovec_t piece = h2o_iovec_init(data, len);

	if (h2o_socket_is_writing(bridge->client)) {
		stream_pause(bridge->core, true);
		timer_start(&bridge->stall_check, bridge->loop, STALL_CHECK_MS, check_stall,
		            bridge);
		return 0;
	}
	/* It is encrypted at once, into a buffer of h2o's. */
	h2o_socket_write(bridge->client, &piece, 1, on_written);
	return len;
}

static void
on_last_write_late(void *bridge)
{
	end(bridge);
}

static void
on_core_ended(void *ctx, UNUSED const char *why)
{
	struct bridge *bridge = ctx;

	bridge->core = NULL;
	h2o_socket_read_stop(bridge->client);
	timer_start(&bridge->stall_check, bridge->loop,
	            h2o_socket_is_writing(bridge->client) ? STALL_CHECK_MS : 0, on_last_write_late,
	            bridge);
}

int
bridge_start(struct loop *loop, h2o_socket_t *sock)
{
	static const struct stream_handler handler = { on_core_input, on_core_drained,
		                                       on_core_ended };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
		h2o_socket_close(sock);
		return -1;
	}

	struct bridge *bridge = NEW(struct bridge);

	*bridge = (struct bridge){ loop, sock, stream_open(loop, pair[0], NO_SLICE) };
	sock->data = bridge;
	stream_handle(bridge->core, &handler, bridge);
	on_client_input(sock, NULL);
	return pair[1];
}
