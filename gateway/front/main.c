#include "gateway/front/front.h"

static void
set_up(struct front *front, const json_t *setup)
{
	bool tls = json_is_true(json_object_get(setup, "tls"));
	struct error err;

	front->socket_count = (int)json_get_int(setup, "sockets", 0);
	front->max_connections = json_get_int(setup, "maxConnections", 0);
	server_configure(front, json_get_int(setup, "maxBody", 0));
	if (tls)
		OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL);
	if (!child_confine(&front->child, &(struct child_needs){ 0 }, &err))
		child_fail(&front->child, &err);
	/* With TLS, it is ready once it has its certificate. */
	if (!tls) {
		server_accept(front);
		child_ready(&front->child, NULL);
	}
}

static void
use_certificate(struct front *front, const struct message *message)
{
	struct error err;
	SSL_CTX *tls = certificate_load(message, &err);

	if (tls) {
		/* Each open connection has a reference of its own. */
		SSL_CTX_free(front->accept.ssl_ctx);
		front->accept.ssl_ctx = tls;
		server_accept(front);
	} else if (front->accepting) {
		error_prefix(&err, "the old certificate stays in use");
	} else {
		/* It has none to serve with, and its successor is sent the files anew. */
		child_fail(&front->child, &err);
	}
	child_ready(&front->child, tls ? NULL : &err);
}

static void
on_message(void *front, struct message *message)
{
	if (message->type == MSG_SETUP)
		set_up(front, message->fields);
	else if (message->type == MSG_CERTIFICATE)
		use_certificate(front, message);
	else
		request_answer(front, message);
}

int
main(UNUSED int argc, char **argv)
{
	struct front front = { .child = { .message = on_message, .ctx = &front } };

	TAILQ_INIT(&front.connections);
	TAILQ_INIT(&front.strangers);
	child_run(&front.child, argv);
}
