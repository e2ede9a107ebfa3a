/* A connection's life, and its thread's messages to the core. */
#include "egress/proxy/conn.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/net/reserve.h"
#include "base/text.h"

#define LINGER_MS 1000

static void
post(struct conn *conn, enum message_type type, json_t *fields, struct slice payload)
{
	struct proxy *proxy = conn->proxy;

	conn->question = (struct message){ type, fields, payload };
	pthread_mutex_lock(&proxy->mail_lock);
	STAILQ_INSERT_TAIL(&proxy->mail, conn, queued);
	pthread_mutex_unlock(&proxy->mail_lock);
	eventfd_write(proxy->mail_signal, 1);
}

void
conn_ask(struct conn *conn, enum message_type type, json_t *fields)
{
	bool has_path = (type == MSG_ADMIT || type == MSG_REFUSAL) && conn->asked.attempt.path;

	post(conn, type, fields, has_path ? buf_slice(&conn->path) : NO_SLICE);
	while (sem_wait(&conn->answered) < 0)
		continue;
}

void
conn_take_answer(struct conn *conn, struct message *message)
{
	json_decref(conn->answer);
	/* A copy, so that the two threads share no value. */
	conn->answer = json_deep_copy(message->fields);
	buf_add(&conn->key, message->payload);
	conn->answer_fd = message->fd_count > 0 ? take_fd(message->fds) : -1;
	sem_post(&conn->answered);
}

static void
send_question(struct conn *conn, struct message question)
{
	json_object_set_new(question.fields, "id", json_integer(conn->id));
	ipc_send(conn->proxy->child.core, question);
}

static json_t *
take_counts(struct conn *conn)
{
	json_t *counts = json_pack("{sI sI}", "sent", (json_int_t)conn->sent, "received",
	                           (json_int_t)conn->received);

	conn->dialled = false;
	conn->sent = conn->received = 0;
	return counts;
}

static void
conn_free(struct conn *conn)
{
	if (conn->dialled)
		send_question(conn, (struct message){ MSG_HUNG_UP, take_counts(conn) });
	send_question(conn, (struct message){ MSG_CLOSED, json_object() });
	if (conn->thread)
		thread_pool_release(&conn->proxy->threads, conn->thread);
	LIST_REMOVE(conn, link);
	json_decref(conn->programs);
	json_decref(conn->providers);
	json_decref(conn->answer);
	json_decref(conn->parent);
	sem_destroy(&conn->answered);
	cleanup_close(&conn->cut_signal);
	wire_close(&conn->client);
	buf_free(&conn->path);
	buf_wipe(&conn->key);
	free(conn);
}

void
conns_send_mail(void *ctx)
{
	struct proxy *proxy = ctx;
	eventfd_t count;

	eventfd_read(proxy->mail_signal, &count);
	pthread_mutex_lock(&proxy->mail_lock);

	struct conn *next = STAILQ_FIRST(&proxy->mail);

	STAILQ_INIT(&proxy->mail);
	pthread_mutex_unlock(&proxy->mail_lock);
	for (struct conn *conn; (conn = next);) {
		next = STAILQ_NEXT(conn, queued);
		if (conn->question.type == MSG_CLOSED) {
			conn_free(conn);
			continue;
		}
		send_question(conn, conn->question);
		/* The only one that the core does not answer. */
		if (conn->question.type == MSG_HUNG_UP)
			sem_post(&conn->answered);
	}
}

bool
conn_wait(struct conn *conn, int64_t ms)
{
	struct pollfd fds[] = {
		{ conn->cut_signal, POLLIN },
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

		if (io == IO_FAILED || (io == IO_WAIT && !conn_wait(conn, conn->proxy->idle_ms)))
			return false;
	}
	return true;
}

bool
conn_handshake(struct conn *conn, struct wire *wire)
{
	enum io io = IO_FAILED;

	while (wire->ssl && (io = wire_handshake(wire)) == IO_WAIT)
		if (!conn_wait(conn, conn->proxy->connect_ms))
			return false;
	errno = 0;
	return io == IO_MOVED;
}

/* Takes fields, and returns them. */
static json_t *
with_attempt(const struct conn *conn, json_t *fields)
{
	const struct attempt *attempt = &conn->asked.attempt;

	json_object_update_new(
	    fields, json_pack("{ss* ss*}", "to",
	                      attempt->to.port ? destination_format(&attempt->to, 0).text : NULL,
	                      "method", attempt->method));
	return fields;
}

bool
conn_admit(struct conn *conn, bool tls, bool plain, struct slice link)
{
	if (conn->cut)
		return false;
	conn_ask(conn, MSG_ADMIT,
	         with_attempt(conn, json_pack("{sb sb sb so*}", "tls", tls, "plain", plain,
	                                      "listener", conn->asked.rule == NULL, "link",
	                                      link.ptr ? json_text(link) : NULL)));
	conn->admitted = egress_take_refusal(&conn->asked, conn->answer);
	conn->recorded = !conn->admitted;
	return conn->admitted && !conn->cut;
}

void
conn_hang_up(struct conn *conn)
{
	wire_close(&conn->server);
	if (conn->dialled)
		conn_ask(conn, MSG_HUNG_UP, take_counts(conn));
}

/* Before the client hears of it, so that the record is there when its command ends. */
static void
report_refusal(struct conn *conn)
{
	json_t *fields = with_attempt(conn, egress_refusal_fields(&conn->asked));

	json_object_set_new(fields, "admitted", json_boolean(conn->admitted));
	conn_ask(conn, MSG_REFUSAL, fields);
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
	const struct error *why = &conn->asked.why;
	autobuf struct buf message = { 0 };
	autobuf struct buf out = { 0 };

	buf_puts(&message, "gatelatch: ");
	text_show(&message, slice_of(why->text));
	buf_printf(&out, "HTTP/1.1 %d %s\r\nGatelatch-Reason: %s\r\n", conn->asked.status,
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

static void
run(void *ctx)
{
	struct conn *conn = ctx;

	conn_serve(conn);
	wire_close(&conn->server);
	if (conn->asked.status && !conn->recorded)
		report_refusal(conn);
	if (conn->asked.status && conn->speaks_http && !conn->answering)
		answer_refusal(conn);
	else if (conn->unread)
		linger(conn);
	/* Not after a failure, or a body that ends with its connection would pass for whole. */
	else if (conn->client.ssl && !conn->answering)
		wire_finish(&conn->client);
	wire_close(&conn->client);
	post(conn, MSG_CLOSED, NULL, NO_SLICE);
}

void
conn_start(struct proxy *proxy, const struct proxied_jail *jail, struct message *message)
{
	struct conn *conn = NEW(struct conn);

	conn->proxy = proxy;
	conn->jail = jail;
	conn->id = json_get_int(message->fields, "id", 0);
	conn->programs = json_deep_copy(json_object_get(message->fields, "programs"));
	conn->providers = json_deep_copy(json_object_get(message->fields, "providers"));
	(void)!slice_copy(json_slice(json_object_get(message->fields, "name")), conn->name,
	                  sizeof(conn->name));
	conn->asked = (struct egress_request){ &jail->allowance, { conn->programs } };
	conn->recorded = !egress_take_refusal(&conn->asked, message->fields);
	conn->client = conn->server = WIRE_CLOSED;
	conn->client.fd = take_fd(message->fds);
	conn->cut_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sem_init(&conn->answered, 0, 0);
	LIST_INSERT_HEAD(&proxy->conns, conn, link);
	/* Some descriptors must stay for the servers of those that are open. */
	if (conn->client.fd >= 0 && conn->cut_signal >= 0 &&
	    reserve_allows(conn->cut_signal, RANK_OTHER))
		conn->thread = thread_pool_run(&proxy->threads, run, conn);
	if (!conn->thread)
		conn_free(conn);
}

void
conn_cut(struct conn *conn)
{
	conn->cut = true;
	eventfd_write(conn->cut_signal, 1);
}
