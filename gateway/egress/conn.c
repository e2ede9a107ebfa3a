/* A connection's life, and its thread's dealings with the loop. */
#include "gateway/egress/conn.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/net/reserve.h"
#include "base/text.h"
#include "gateway/listener.h"

#define MAX_CONNS 1024
#define MAX_PER_JAIL 256
#define LINGER_MS 1000

static void
post(struct conn *conn, step_fn *step)
{
	struct egress *egress = conn->egress;

	conn->step = step;
	pthread_mutex_lock(&egress->lock);
	STAILQ_INSERT_TAIL(&egress->mail, conn, queued);
	pthread_mutex_unlock(&egress->lock);
	eventfd_write(egress->bell, 1);
}

static void
on_loop(struct conn *conn, step_fn *step)
{
	post(conn, step);
	while (sem_wait(&conn->resumed) < 0)
		continue;
}

static void
conn_resume(struct conn *conn)
{
	sem_post(&conn->resumed);
}

void
conns_deliver(void *ctx)
{
	struct egress *egress = ctx;
	eventfd_t rung;

	eventfd_read(egress->bell, &rung);
	pthread_mutex_lock(&egress->lock);

	struct conn *next = STAILQ_FIRST(&egress->mail);

	STAILQ_INIT(&egress->mail);
	pthread_mutex_unlock(&egress->lock);
	for (struct conn *conn; (conn = next);) {
		next = STAILQ_NEXT(conn, queued);
		conn->step(conn);
	}
}

bool
conn_wait(struct conn *conn, int64_t ms)
{
	struct pollfd fds[] = {
		{ conn->alarm, POLLIN },
		{ conn->client.wants ? conn->client.fd : -1, conn->client.wants },
		{ conn->server.wants ? conn->server.fd : -1, conn->server.wants },
	};
	int ready = poll(fds, COUNT(fds), (int)ms);

	conn->client.wants = conn->server.wants = 0;
	errno = ready == 0 ? ETIMEDOUT : ECANCELED;
	return ready != 0 && !conn->cut;
}

bool
conn_send(struct conn *conn, struct slice bytes)
{
	while (bytes.len > 0) {
		enum io io = wire_write(&conn->client, &bytes);

		if (io == IO_FAILED || (io == IO_WAIT && !conn_wait(conn, conn->egress->idle_ms)))
			return false;
	}
	return true;
}

bool
conn_handshake(struct conn *conn, struct wire *wire)
{
	enum io io = IO_FAILED;

	while (wire->ssl && (io = wire_handshake(wire)) == IO_WAIT)
		if (!conn_wait(conn, conn->egress->connect_ms))
			return false;
	errno = 0;
	return io == IO_MOVED;
}

static void
on_admitted(struct plea *plea)
{
	conn_resume(CONTAINER(plea, struct conn, plea));
}

static void
admit(struct conn *conn)
{
	conn->plea.answered = on_admitted;
	if (conn->cut)
		conn_resume(conn);
	else
		plea_admit(&conn->plea);
}

bool
conn_admit(struct conn *conn, const char *event)
{
	conn->plea.event = event;
	on_loop(conn, admit);
	return conn->plea.status == 0 && !conn->cut;
}

static void
record_leg(struct conn *conn)
{
	autobuf struct buf members = { 0 };

	if (!conn->dialled_at)
		return;
	plea_emit(&conn->leg, &members, "close");
	emit_str(&members, "decision", "allow");
	emit_str(&members, "address", ip_format(conn->address).text);
	emit_int(&members, "sent", conn->sent);
	emit_int(&members, "received", conn->received);
	emit_int(&members, "wallMs", clock_steady() - conn->dialled_at);
	outlet_append(conn->leg.outlet, &members);
	conn->dialled_at = conn->sent = conn->received = 0;
}

static void
end_leg(struct conn *conn)
{
	record_leg(conn);
	conn_resume(conn);
}

void
conn_hang_up(struct conn *conn)
{
	wire_close(&conn->server);
	if (conn->dialled_at)
		on_loop(conn, end_leg);
}

static void
report(struct conn *conn)
{
	if (plea_record_refusal(&conn->plea))
		outlet_tell(conn->plea.outlet, conn->plea.why.text);
	conn_resume(conn);
}

/* Closing on unread input would reset the connection, and the client might lose the answer. */
static void
linger(struct conn *conn)
{
	int64_t deadline = clock_steady() + LINGER_MS;

	wire_finish(&conn->client);
	for (int64_t left; (left = deadline - clock_steady()) > 0;) {
		enum io io = wire_read(&conn->client);

		buf_truncate(&conn->client.in, 0);
		if (io != IO_MOVED && (io != IO_WAIT || !conn_wait(conn, left)))
			return;
	}
}

/* Of a refused CONNECT, most clients show only the status line; so the message is there too. */
static void
answer_refusal(struct conn *conn)
{
	const struct error *why = &conn->plea.why;
	autobuf struct buf message = { 0 };
	autobuf struct buf out = { 0 };

	buf_puts(&message, "gatelatch: ");
	text_show(&message, slice_of(why->text));
	buf_printf(&out, "HTTP/1.1 %d %s\r\nGatelatch-Reason: %s\r\n", conn->plea.status,
	           message.data, why->reason);
	if (why->retry_ms > 0)
		buf_printf(&out, "Retry-After: %lld\r\n", (long long)why->retry_ms / SECOND_MS + 1);
	buf_printf(&out,
	           "Content-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
	           "Connection: close\r\n\r\n%s\n",
	           message.len + 1, message.data);
	if (conn_send(conn, buf_slice(&out)))
		linger(conn);
}

static struct destination
front_of(const struct daemon *daemon)
{
	struct ip ip = ip_of_socket(&daemon->config->listen.endpoint.address, NULL);
	const char *port = strrchr(listener_url(daemon->listener), ':');
	uint64_t number = 0;

	/* One that listens everywhere is reached on loopback. */
	if (ip_classify(ip) == IP_RESERVED &&
	    !ip_parse(slice_of(ip_is_v4(ip) ? "127.0.0.1" : "::1"), &ip))
		abort();
	return destination_of(ip, slice_to_u64(slice_of(&port[1]), &number) ? (uint16_t)number : 0);
}

static void
conn_free(struct conn *conn)
{
	conn->plea.outlet->conn_count--;
	outlet_release(conn->plea.outlet);
	conn->egress->conn_count--;
	LIST_REMOVE(conn, link);
	json_decref(conn->programs);
	sem_destroy(&conn->resumed);
	cleanup_close(&conn->alarm);
	wire_close(&conn->client);
	buf_free(&conn->path);
	free(conn);
}

static void
finish(struct conn *conn)
{
	runner_release(&conn->egress->runners, conn->runner);
	record_leg(conn);
	conn_free(conn);
}

static void
run(void *ctx)
{
	struct conn *conn = ctx;

	conn_serve(conn);
	wire_close(&conn->server);
	if (conn->plea.status)
		on_loop(conn, report);
	if (conn->plea.status && conn->speaks_http && !conn->answering)
		answer_refusal(conn);
	else if (conn->unread)
		linger(conn);
	/* Not after a failure, or a body that ends with its connection would pass for whole. */
	else if (conn->client.ssl && !conn->answering)
		wire_finish(&conn->client);
	wire_close(&conn->client);
	post(conn, finish);
}

void
conn_start(struct outlet *outlet, int fd, json_t *programs)
{
	struct egress *egress = outlet->egress;
	struct conn *conn = NEW(struct conn);

	conn->egress = egress;
	conn->plea.outlet = outlet_hold(outlet);
	conn->plea.attempt.programs = conn->programs = json_incref(programs);
	conn->front = front_of(egress->daemon);
	conn->client = conn->server = WIRE_CLOSED;
	conn->client.fd = fd;
	conn->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sem_init(&conn->resumed, 0, 0);
	LIST_INSERT_HEAD(&egress->conns, conn, link);
	if (++outlet->conn_count > MAX_PER_JAIL)
		plea_refuse(&conn->plea, 503, "too_many_connections",
		            "a jail may have %d connections at once; close some", MAX_PER_JAIL);
	if (++egress->conn_count <= MAX_CONNS && reserve_allows(fd, RANK_OTHER) &&
	    reserve_allows(conn->alarm, RANK_OTHER))
		conn->runner = runner_start(&egress->runners, run, conn);
	if (!conn->runner)
		conn_free(conn);
}

void
conn_cut(struct conn *conn)
{
	if (!atomic_exchange(&conn->cut, true))
		eventfd_write(conn->alarm, 1);
	plea_hurry(&conn->plea);
}
