/* The socket on which launchers hand connections over, and the end of those that may not go on. */
#include <poll.h>
#include <sys/eventfd.h>

#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/home.h"
#include "base/net/acceptor.h"
#include "gateway/control/server.h"
#include "gateway/egress/conn.h"
#include "scopes/tokens.h"

/* A key is read again for each request, so one that is missing now need not stop the daemon. */
static void
check_credentials(const struct daemon *daemon)
{
	const struct credentials *all = &daemon->config->credentials;
	struct error err;

	for (size_t i = 0; i < all->count; i++) {
		CLEANUP(buf_wipe) struct buf key = { 0 };

		if (credential_read(&all->items[i], &key, &err))
			redactor_know(daemon->redactor, buf_slice(&key));
		else
			daemon_warn("%s", err.text);
	}
}

static bool
listen_for_launchers(struct egress *egress, struct error *err)
{
	struct daemon *daemon = egress->daemon;
	autofree char *path = xasprintf("%s/%s", daemon->config->sockets, EGRESS_SOCKET);
	autoclose int fd = rpc_listen(path, err);

	if (fd < 0 || !socket_set_access(daemon->config, path, err))
		return false;
	egress->path = TAKE(path);
	egress->acceptor = acceptor_start(daemon->loop, take_fd(&fd), door_open, egress);
	egress->watch = watch_start(daemon->loop, egress->bell, conns_deliver, egress);
	return true;
}

static void
egress_close(struct daemon *daemon)
{
	autofree struct egress *egress = TAKE(daemon->egress);

	watch_stop(egress->watch);
	cleanup_close(&egress->bell);
	tls_close(&egress->tls);
	explicit_bzero(&egress->seal_key, sizeof(egress->seal_key));
	free(egress->path);
}

static bool
egress_open(struct daemon *daemon, struct error *err)
{
	struct egress *egress = daemon->egress = NEW(struct egress);
	autofree char *key = xasprintf("%s/keys/egress.key", daemon->config->home);

	egress->daemon = daemon;
	egress->connect_ms = daemon->config->egress.connect_ms;
	egress->idle_ms = daemon->config->egress.idle_ms;
	egress->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&egress->lock, NULL);
	STAILQ_INIT(&egress->mail);
	check_credentials(daemon);
	if ((egress->bell >= 0 || error_sys(err, "cannot make an eventfd")) &&
	    tls_open(&egress->tls, daemon->config->egress.trust, err) &&
	    seal_key_load(key, &egress->seal_key, err) && listen_for_launchers(egress, err))
		return true;
	egress_close(daemon);
	return false;
}

static void
egress_tick(struct daemon *daemon)
{
	bool lockdown = tokens_locked_down(daemon->tokens);
	struct conn *conn;

	LIST_FOREACH (conn, &daemon->egress->conns, link) {
		const struct outlet *outlet = conn->plea.outlet;

		/* Only at the second look, so that a refusal or a last write can arrive. */
		if (conn->doomed)
			conn_cut(conn);
		conn->doomed = lockdown || !outlet->launch ||
		               (outlet->token && !token_live(outlet->token, NULL));
	}
}

static void
egress_stop(struct daemon *daemon)
{
	struct egress *egress = daemon->egress;
	struct conn *conn;

	acceptor_stop(TAKE(egress->acceptor));
	unlink(egress->path);
	doors_close(egress);
	LIST_FOREACH (conn, &egress->conns, link)
		conn_cut(conn);
	/* Some may be waiting for their records. Once cut, none asks for another. */
	store_settle(daemon->store);
	while (egress->conn_count > 0) {
		poll(&(struct pollfd){ egress->bell, POLLIN }, 1, -1);
		conns_deliver(egress);
	}
	runners_stop(&egress->runners);
}

const struct service egress_service = {
	.open = egress_open,
	.tick = egress_tick,
	.stop = egress_stop,
	.close = egress_close,
};
