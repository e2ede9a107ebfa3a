/* Starts and stops the proxy, and the socket on which launchers hand connections over. */
#include "agent/network/private.h"
#include "base/alloc.h"
#include "base/home.h"
#include "base/net/acceptor.h"
#include "control/socket.h"

const struct op_type networks_ops[] = {
	{ "egress.fetch", RIGHT_AGENT, fetch_ask },
	{ "egress.refused", RIGHT_AGENT, handover_refused },
	{ "gateway.keys", RIGHT_AGENT, swaps_list },
	{ "storage.rules", RIGHT_AGENT, storage_rules },
	{ 0 },
};

static bool
listen_for_launchers(struct networks *networks, struct error *err)
{
	const struct networks_env *env = &networks->env;
	autofree char *path = xasprintf("%s/%s", env->config->sockets, EGRESS_SOCKET);
	autoclose int fd = local_listen(networks->env.config, path, err);

	if (fd < 0)
		return false;
	networks->path = TAKE(path);
	networks->acceptor = acceptor_start(env->loop, take_fd(&fd), handover_open, networks);
	return true;
}

void
networks_close(struct networks *networks)
{
	helper_stop(networks->proxy);
	explicit_bzero(&networks->seal_key, sizeof(networks->seal_key));
	parents_close(networks);
	free(networks->path);
	free(networks);
}

struct networks *
networks_open(const struct networks_env *env, struct error *err)
{
	struct networks *networks = NEW(struct networks);
	autofree char *key = xasprintf("%s/keys/egress.key", env->config->home);

	networks->env = *env;
	credentials_follow(networks);
	parents_open(networks);
	if (seal_key_load(key, &networks->seal_key, err) && proxy_start(networks, err) &&
	    listen_for_launchers(networks, err))
		return networks;
	networks_close(networks);
	return NULL;
}

void
networks_reload(struct networks *networks)
{
	parents_resolve(networks);
}

void
networks_stop(struct networks *networks)
{
	acceptor_stop(TAKE(networks->acceptor));
	unlink(networks->path);
	handovers_close(networks);
	proxy_stop(networks);
}
