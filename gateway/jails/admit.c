/* Whether a jail may start. The launcher has checked the paths that it can know of itself. */
#include "gateway/jails/jail.h"
#include "policies/config/openclaw.h"
#include "policies/config/sections.h"
#include "policies/jail/protected.h"
#include "scopes/tokens.h"

/*
 * The config is read for each launch, since it may have come to name other files. One that only the
 * gateway's user can read is left to that user's launcher.
 */
static void
protect_openclaw(struct protected_set *set, const char *path)
{
	struct error ignored;
	CLEANUP(openclaw_cleanup) struct openclaw *oc = openclaw_load(path, &ignored);

	protected_add_openclaw_config(set, path);
	if (oc)
		protected_add_openclaw_files(set, oc);
}

static void
protect(struct protected_set *set, const struct config *config)
{
	const struct secret_source *secret = &config->upstream.secret;
	const struct node *syslog = node_get(node_get(config->root, "audit"), "syslog");
	autofree char *syslog_key = NULL;
	struct error ignored;

	protected_add(set, config->home, "gatelatch's state");
	protected_add(set, config->sockets, "gatelatch's sockets");
	protected_add(set, config->policy, "gatelatch's policy");
	protected_add(set, config->listen.key, "gatelatch's TLS key");
	protected_add(set, config->console.key, "gatelatch's TLS key");
	if (config_read_path(config, node_get(syslog, "key"), &syslog_key, &ignored))
		protected_add(set, syslog_key, "gatelatch's TLS key");
	for (size_t i = 0; i < config->credentials.count; i++)
		protected_add(set, config->credentials.items[i].file, "a credential");
	if (secret->origin == SECRET_FILE)
		protected_add(set, secret->where, "the gateway's token");
	if (secret->origin == SECRET_OPENCLAW)
		protect_openclaw(set, secret->where);
	else if (config->upstream.openclaw_config)
		protect_openclaw(set, config->upstream.openclaw_config);
}

bool
jail_admit(const struct op *launch, struct error *err)
{
	CLEANUP(protected_free) struct protected_set set = { 0 };
	const json_t *mounts = json_object_get(launch->params, "mounts");

	if (tokens_locked_down(launch->daemon->tokens))
		return error_as(err, "lockdown",
		                "gatelatch is in lockdown, and starts no jail until an "
		                "administrator lifts it");
	if (launch->crowded)
		return error_as(err, REASON_RATE_LIMITED,
		                "gatelatch has no room for another jail or background command; end "
		                "some of those that are running");
	if (json_array_size(mounts) > 0)
		protect(&set, launch->daemon->config);
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		const char *source = json_get_str(json_array_get(mounts, i), "source");

		if (!source || source[0] != '/')
			return error_as(err, "bad_request", "each mount needs an absolute source");
		if (!protected_check(&set, source, err))
			return false;
	}
	return true;
}
