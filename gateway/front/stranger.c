/* A WebSocket until its first message, with which the core gets its socket. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/net/ws.h"
#include "gateway/exchange.h"
#include "gateway/front/front.h"

#define PATIENCE_MS (15 * SECOND_MS)

struct stranger {
	struct front *front;
	int64_t id; /* of the request that it was upgraded by */
	struct ws *ws;
	struct timer timer;
	struct buf first; /* its message, once that has come */
	TAILQ_ENTRY(stranger) link;
};

static void
stranger_free(struct stranger *stranger)
{
	TAILQ_REMOVE(&stranger->front->strangers, stranger, link);
	stranger->front->stranger_count--;
	timer_stop(&stranger->timer);
	buf_wipe(&stranger->first);
	free(stranger);
}

static void
hand_over(void *ctx)
{
	struct stranger *stranger = ctx;
	size_t length = stranger->first.len;
	int fd = ws_release(stranger->ws, &stranger->first);

	if (fd < 0) {
		request_gone(stranger->front, stranger->id, NULL);
	} else {
		json_t *fields = json_pack("{sI sI}", "id", (json_int_t)stranger->id, "length",
		                           (json_int_t)length);

		ipc_send(stranger->front->child.core,
		         (struct message){
		             MSG_CONNECT, fields, buf_slice(&stranger->first), { fd }, 1 });
	}
	stranger_free(stranger);
}

static void
on_message(void *ctx, char *data, size_t len)
{
	struct stranger *stranger = ctx;

	buf_add(&stranger->first, slice_at(data, len));
	ws_pause(stranger->ws, true);
	timer_start(&stranger->timer, stranger->front->child.loop, 0, hand_over, stranger);
}

static void
on_drained(UNUSED void *ctx)
{
}

static void
on_ended(void *ctx, const struct ws_end *end)
{
	struct stranger *stranger = ctx;
	autofree char *fault = end->fault ? slice_dup(end->reason) : NULL;

	request_gone(stranger->front, stranger->id, fault);
	stranger_free(stranger);
}

static void
on_silent(void *ctx)
{
	struct stranger *stranger = ctx;

	ws_close(stranger->ws, CLOSE_POLICY, SLICE("gatelatch: no connect request came in time"));
	request_gone(stranger->front, stranger->id, "no connect request came in time");
	stranger_free(stranger);
}

/* NULL without a descriptor for it. */
static struct stream *
take_from_h2o(struct loop *loop, h2o_socket_t *sock)
{
	if (sock->ssl) {
		int fd = bridge_start(loop, sock);

		return fd < 0 ? NULL : stream_open(loop, fd, NO_SLICE);
	}

	int fd = fcntl(h2o_socket_get_fd(sock), F_DUPFD_CLOEXEC, 0);
	struct stream *stream =
	    fd < 0 ? NULL : stream_open(loop, fd, slice_at(sock->input->bytes, sock->input->size));

	h2o_socket_close(sock);
	return stream;
}

void
stranger_start(struct front *front, int64_t id, h2o_socket_t *sock, struct slice greeting)
{
	static const struct ws_handler handler = { on_message, on_drained, on_ended };

	/* Those who say nothing must not keep out those who will. */
	if (front->stranger_count >= reserve_portion(MAX_STRANGERS))
		on_silent(TAILQ_FIRST(&front->strangers));

	struct stream *stream = take_from_h2o(front->child.loop, sock);

	if (stream == NULL) {
		request_gone(front, id, NULL);
		return;
	}

	struct stranger *stranger = NEW(struct stranger);

	*stranger = (struct stranger){ front, id };
	TAILQ_INSERT_TAIL(&front->strangers, stranger, link);
	front->stranger_count++;
	stranger->ws = ws_open(stream, false, MAX_FIRST_MESSAGE, &handler, stranger);
	ws_send(stranger->ws, &greeting, 1, NULL);
	timer_start(&stranger->timer, front->child.loop, PATIENCE_MS, on_silent, stranger);
}
