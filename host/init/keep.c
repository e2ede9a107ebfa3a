/* A second run, whose flags must agree with the gatelatch.yaml that is there. */
#include "host/init/steps.h"

#include <grp.h>

#include "base/home.h"
#include "base/path.h"
#include "config/secret_source.h"

static bool
same_path(const char *given, const char *kept)
{
	autofree char *path = given ? path_absolute(given) : NULL;

	return !path || (kept && strcmp(path, kept) == 0);
}

/* One that came through a pipe was copied, so its path says nothing. */
static bool
same_secret(const struct init_options *options, const struct config *config)
{
	CLEANUP(secret_wipe) struct secret given = { 0 };
	CLEANUP(secret_wipe) struct secret kept = { 0 };
	struct error ignored;

	if (same_path(options->secret_file, config->upstream.secret.where))
		return true;
	return slice_ends(slice_of(config->upstream.secret.where), "/" SECRET_COPY) &&
	       init_read_secret(options, &given, &ignored) &&
	       secret_read(&config->upstream.secret, &kept, &ignored) &&
	       slice_eq(buf_slice(&given.value), buf_slice(&kept.value));
}

static bool
has_right(const struct config *config, const char *name, enum right right)
{
	const struct group *group = name && name[0] == '%' ? getgrnam(&name[1]) : NULL;
	uid_t uid;

	if (group)
		return config_rights(config, (uid_t)-1, group->gr_gid) & right;
	return !name ||
	       (config_find_user(name, &uid) && config_rights(config, uid, NO_GROUP) & right);
}

/* The first flag that asks for something other than the file has, or NULL. */
static const char *
contradiction(const struct init_options *options, const struct config *config)
{
	if (options->upstream && strcmp(options->upstream, config->upstream.url) != 0)
		return "--upstream";
	if (!same_secret(options, config))
		return options->password ? "--upstream-password-file" : "--upstream-token-file";
	if (!same_path(options->openclaw_config, config->upstream.openclaw_config))
		return "--openclaw-config";
	if (options->listen && strcmp(options->listen, config->listen.endpoint.text) != 0)
		return "--listen";
	if (options->console && strcmp(options->console, config->console.endpoint.text) != 0)
		return "--console";
	if (!same_path(options->sockets, config->sockets))
		return "--sockets";
	if (!has_right(config, options->gateway_user, RIGHT_AGENT))
		return "--gateway-user";
	for (size_t i = 0; i < json_array_size(options->approvers); i++)
		if (!has_right(config, json_string_value(json_array_get(options->approvers, i)),
		               RIGHT_APPROVE))
			return "--approver";
	return NULL;
}

struct config *
init_keep(const struct init_options *options, struct error *err)
{
	CLEANUP(config_cleanup) struct config *config = config_load(options->home, err);
	const char *flag = config ? contradiction(options, config) : NULL;

	if (flag)
		error_as(err, REASON_USAGE,
		         "%s/" CONFIG_FILE " exists, and differs from %s; edit it, or add --force "
		         "to write it again",
		         config->home, flag);
	return flag ? NULL : TAKE(config);
}
