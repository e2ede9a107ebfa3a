/* Whether a jail may start. The launcher has checked the paths that it can know of itself. */
#include "agent/jails/jail.h"
#include "base/alloc.h"
#include "config/openclaw.h"
#include "jail/policy/protected.h"
#include "scopes/lockdown.h"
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
protect(struct protected_set *set, const struct config *config, bool gateway)
{
	const struct secret_source *secret = &config->upstream.secret;

	protected_add(set, config->home, "gatelatch's state");
	for (size_t i = 0; i < config->paths.count; i++) {
		if (gateway && slice_is(slice_of(secret->where), config->paths.items[i].path))
			continue;
		if (config->paths.items[i].secret)
			protected_add(set, config->paths.items[i].path,
			              config->paths.items[i].secret);
	}
	if (gateway)
		return;
	if (secret->origin == SECRET_OPENCLAW)
		protect_openclaw(set, secret->where);
	else if (config->upstream.openclaw_config)
		protect_openclaw(set, config->upstream.openclaw_config);
}

static bool
admit_mount(const struct protected_set *set, const json_t *mount, struct error *err)
{
	const char *source = json_get_str(mount, "source");
	const json_t *names = json_object_get(mount, "hidden");
	autofree const char **hidden = xcalloc(json_array_size(names) + 1, sizeof(*hidden));

	if (!source || source[0] != '/')
		return error_as(err, "bad_request", "each mount needs an absolute source");
	for (size_t i = 0; i < json_array_size(names); i++)
		hidden[i] = json_string_value(json_array_get(names, i));
	return protected_check(set, source, hidden, err);
}

bool
jail_admit(const struct op *launch, struct error *err)
{
	CLEANUP(protected_free) struct protected_set set = { 0 };
	const json_t *mounts = json_object_get(launch->params, "mounts");
	bool gateway = json_member_is(launch->params, "serves", "gateway");

	/* The gateway starts without a network then, since lifting a lockdown takes calls to it. */
	if (!gateway && tokens_locked_down(jails_of(launch)->env.tokens))
		return error_as(err, "lockdown",
		                "gatelatch is in lockdown, and starts no jail until an "
		                "administrator lifts it");
	if (launch->crowded)
		return error_as(err, REASON_RATE_LIMITED,
		                "gatelatch has no room for another jail or background command; end "
		                "some of those that are running");
	if (json_array_size(mounts) > 0)
		protect(&set, jails_of(launch)->env.config, gateway);
	for (size_t i = 0; i < json_array_size(mounts); i++)
		if (!admit_mount(&set, json_array_get(mounts, i), err))
			return false;
	return true;
}
