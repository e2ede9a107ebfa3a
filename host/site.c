#include "host/site.h"

#include "base/home.h"
#include "base/path.h"
#include "base/rpc.h"
#include "base/user.h"
#include "config/hardened.h"
#include "config/openclaw.h"

bool
site_open(struct site *site, const char *home, struct error *err)
{
	autofree char *folder = home_find(home, err);

	site->config = folder ? config_load(folder, err) : NULL;
	if (site->config) {
		site->agent_socket = path_join(site->config->sockets, AGENT_SOCKET);
		site->control_socket = path_join(site->config->sockets, CONTROL_SOCKET);
		return true;
	}
	site->agent_socket = home_socket(home, AGENT_SOCKET);
	site->control_socket = home_socket(home, CONTROL_SOCKET);
	if (access(site->agent_socket, F_OK) == 0 && (!folder || err->errnum == ENOENT))
		return true;
	if (err->errnum == ENOENT && slice_starts(slice_of(site->agent_socket), SYSTEM_SOCKETS))
		return true;
	if (err->errnum == EACCES)
		error_wrap(err, "for another user's daemon, give the sockets' folder as --home");
	return false;
}

void
site_close(struct site *site)
{
	config_free(site->config);
	free(site->agent_socket);
	free(site->control_socket);
}

char *
site_openclaw_config(const struct site *site, const char *flag)
{
	return openclaw_find(flag || !site->config ? flag : site->config->upstream.openclaw_config);
}

static bool
mark_through_daemon(const struct site *site, struct error *err)
{
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;
	json_auto_t *result = rpc_open(&rpc, site->agent_socket, err)
	                          ? rpc_call(&rpc, "harden.mark", NULL, err)
	                          : NULL;

	return result ||
	       error_wrap(err, "as the daemon's user, run `gatelatch harden --mark-only`");
}

bool
site_mark(const struct site *site, bool hardened, struct error *err)
{
	if (site->config)
		return hardened_mark(site->config->home, hardened, err);
	if (hardened)
		return mark_through_daemon(site, err);
	/* The gateway's user may tighten the daemon, and never loosen it. */
	return error_set(err, "the daemon still refuses agent turns without its plugin; as the "
	                      "daemon's user, run `gatelatch harden --undo --mark-only`");
}

char *
site_user(void)
{
	return user_name(geteuid());
}
