#include <sys/eventfd.h>

#include "base/alloc.h"
#include "egress/proxy/conn.h"

static void
set_up(struct proxy *proxy, json_t *setup)
{
	struct error err = { .text = "cannot set up the egress proxy" };

	proxy->connect_ms = json_get_int(setup, "connectMs", 0);
	proxy->idle_ms = json_get_int(setup, "idleMs", 0);
	proxy->mail_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (proxy->mail_signal < 0 || !tls_open(&proxy->tls, json_get_str(setup, "trust"), &err) ||
	    !child_confine(&proxy->child, &(struct child_needs){ .network = true }, &err))
		child_fail(&proxy->child, &err);
	watch_start(proxy->child.loop, proxy->mail_signal, conns_send_mail, proxy);
	child_ready(&proxy->child, NULL);
}

static void
add_jail(struct proxy *proxy, const struct message *message)
{
	struct proxied_jail *jail = NEW(struct proxied_jail);
	struct slice listener = json_slice(json_object_get(message->fields, "listener"));
	struct error err;

	jail->id = json_get_int(message->fields, "jail", 0);
	jail->has_role = listener.ptr && url_parse(listener, &jail->listener);
	jail->ca = message->payload.len > 0 ? ca_import(message->payload) : NULL;
	/* The core has read the same rules. */
	if (!egress_rules_add(&jail->allowance.rules, json_object_get(message->fields, "allow"),
	                      &err))
		abort();
	if (message->fd_count > 0)
		allowance_map(&jail->allowance, message->fds[0]);
	LIST_INSERT_HEAD(&proxy->jails, jail, link);
}

static struct proxied_jail *
find_jail(const struct proxy *proxy, const struct message *message)
{
	struct proxied_jail *jail;

	LIST_FOREACH (jail, &proxy->jails, link)
		if (jail->id == json_get_int(message->fields, "jail", 0))
			return jail;
	abort();
}

static void
remove_jail(struct proxied_jail *jail)
{
	LIST_REMOVE(jail, link);
	allowance_free(&jail->allowance);
	ca_free(jail->ca);
	free(jail);
}

/* NULL for one that has just closed. */
static struct conn *
find_conn(const struct proxy *proxy, const struct message *message)
{
	int64_t id = json_get_int(message->fields, "id", 0);
	struct conn *conn = LIST_FIRST(&proxy->conns);

	while (conn && conn->id != id)
		conn = LIST_NEXT(conn, link);
	return conn;
}

static void
on_message(void *proxy, struct message *message)
{
	struct conn *conn;

	if (message->type == MSG_SETUP)
		set_up(proxy, message->fields);
	else if (message->type == MSG_JAIL)
		add_jail(proxy, message);
	else if (message->type == MSG_JAIL_ENDED)
		remove_jail(find_jail(proxy, message));
	else if (message->type == MSG_CONNECTION)
		conn_start(proxy, find_jail(proxy, message), message);
	else if ((conn = find_conn(proxy, message)) && message->type == MSG_CUT)
		conn_cut(conn);
	else if (conn)
		conn_take_answer(conn, message);
}

int
main(UNUSED int argc, char **argv)
{
	struct proxy proxy = { .child = { .message = on_message, .ctx = &proxy },
		               .mail_lock = PTHREAD_MUTEX_INITIALIZER };

	STAILQ_INIT(&proxy.mail);
	child_run(&proxy.child, argv);
}
