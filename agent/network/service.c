/* Starts and stops the proxy, and the socket on which launchers hand connections over. */
#include "agent/network/private.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/home.h"
#include "base/net/acceptor.h"
#include "daemon/control/server.h"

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
listen_for_launchers(struct networks *networks, struct error *err)
{
	struct daemon *daemon = networks->daemon;
	autofree char *path = xasprintf("%s/%s", daemon->config->sockets, EGRESS_SOCKET);
	autoclose int fd = rpc_listen(path, err);

	if (fd < 0 || !socket_set_access(daemon->config, path, err))
		return false;
	networks->path = TAKE(path);
	networks->acceptor = acceptor_start(daemon->loop, take_fd(&fd), handover_open, networks);
	return true;
}

static void
networks_close(struct daemon *daemon)
{
	autofree struct networks *networks = TAKE(daemon->networks);

	helper_stop(networks->proxy);
	explicit_bzero(&networks->seal_key, sizeof(networks->seal_key));
	free(networks->path);
}

static bool
networks_open(struct daemon *daemon, struct error *err)
{
	struct networks *networks = daemon->networks = NEW(struct networks);
	autofree char *key = xasprintf("%s/keys/egress.key", daemon->config->home);

	networks->daemon = daemon;
	check_credentials(daemon);
	if (seal_key_load(key, &networks->seal_key, err) && proxy_start(networks, err) &&
	    listen_for_launchers(networks, err))
		return true;
	networks_close(daemon);
	return false;
}

static void
networks_tick(struct daemon *daemon)
{
	proxy_tick(daemon->networks);
}

static void
networks_stop(struct daemon *daemon)
{
	struct networks *networks = daemon->networks;

	acceptor_stop(TAKE(networks->acceptor));
	unlink(networks->path);
	handovers_close(networks);
	proxy_stop(networks);
}

const struct service networks_service = {
	.open = networks_open,
	.tick = networks_tick,
	.stop = networks_stop,
	.close = networks_close,
};
