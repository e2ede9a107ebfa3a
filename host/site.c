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

static json_t *
call_on(const char *path, const char *op, json_t *params, struct error *err)
{
	CLEANUP(rpc_close) struct rpc rpc = RPC_CLOSED;

	return rpc_open(&rpc, path, err) ? rpc_call(&rpc, op, json_incref(params), err) : NULL;
}

/* The gateway's user is let in at one socket, and an admin at the other. */
json_t *
site_call(const struct site *site, const char *op, json_t *params, struct error *err)
{
	return call_on(site->control_socket, op, params, err)
	           ?: call_on(site->agent_socket, op, params, err);
}

static bool
mark_through_daemon(const struct site *site, struct error *err)
{
	json_auto_t *result = call_on(site->agent_socket, "harden.mark", NULL, err);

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
