#include "host/init.h"

#include "audit/store.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "config/secret_source.h"
#include "host/init/steps.h"
#include "scopes/tokens.h"

EMBED(policy_template, "host/policy.yaml")

static struct config *
new_config(const struct init_options *options, struct found *found, struct error *err)
{
	return init_find(options, found, err) ? init_write(options, found, err) : NULL;
}

/* A secret that cannot be read is reported, and is no failure. */
static struct config *
kept_config(const struct init_options *options, struct found *found, struct error *err)
{
	struct config *config = init_keep(options, err);

	if (config && secret_read(&config->upstream.secret, &found->secret, &found->problem))
		found->problem.text[0] = '\0';
	return config;
}

static bool
create_if_missing(const char *path, struct slice text, struct error *err)
{
	return file_create(path, text, 0600, err) || err->errnum == EEXIST;
}

static json_t *
describe(const struct config *config, const struct found *found, bool created)
{
	bool usable = found->secret.value.len > 0;
	json_t *report = json_pack("{sbsb}", "created", created, "found", usable);
	autofree char *path = path_join(config->home, CONFIG_FILE);

	json_set_text(report, "home", config->home);
	json_set_text(report, "config", path);
	json_set_text(report, "policy", config->policy);
	json_set_text(report, "upstream", config->upstream.url);
	json_set_text(report, "openclawConfig", config->upstream.openclaw_config);
	json_set_text(report, "listen", config->listen.endpoint.text);
	json_set_text(report, "console", config->console.endpoint.text);
	if (usable) {
		json_set_text(report, "auth", found->secret.password ? "password" : "token");
		json_set_text(report, "secretSource", config->upstream.secret.where);
	} else {
		json_set_text(report, "problem", found->problem.text);
	}
	return report;
}

json_t *
host_init(const struct init_options *options, struct error *err)
{
	autofree char *path = path_join(options->home, CONFIG_FILE);
	bool fresh = options->force || access(path, F_OK) != 0;
	CLEANUP(found_free) struct found found = { 0 };
	CLEANUP(config_cleanup)
	struct config *config =
	    fresh ? new_config(options, &found, err) : kept_config(options, &found, err);

	if (!config)
		return NULL;
	if (!options->dry_run &&
	    !(create_if_missing(config->policy, policy_template(), err) &&
	      store_create(config->home, err) && tokens_create(config->home, err)))
		return NULL;
	return describe(config, &found, fresh && !options->dry_run);
}
