#include "config/config.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "config/sections.h"

#define CONFIG_VERSION 1
#define MAX_CONFIG ((size_t)1 << 20)

static section_fn read_confinement, read_policy, read_audit, read_history, read_egress;

/* In the order of reading. */
static const struct {
	const char *name;
	section_fn *read;
} sections[] = {
	{ "confinement", read_confinement }, { "upstream", config_read_upstream },
	{ "listen", config_read_listen },    { "console", config_read_console },
	{ "policy", read_policy },           { "users", config_read_users },
	{ "sockets", config_read_sockets },  { "audit", read_audit },
	{ "history", read_history },         { "notifications", config_read_notifications },
	{ "egress", read_egress },           { "credentials", config_read_credentials },
};

const char *
config_declare_path(struct config *config, char *path, const char *secret)
{
	config->paths =
	    xreallocarray(config->paths, config->path_count + 1, sizeof(*config->paths));
	config->paths[config->path_count++] = (struct config_path){ path, secret };
	return path;
}

bool
config_read_path(struct config *config, const struct node *node, const char *secret,
                 const char **out, struct error *err)
{
	const char *text = NULL;

	if (!node_text(node, &text, err))
		return false;
	if (!text)
		return true;
	if (!*text)
		return node_error(node, err, "expected a path");

	bool tilde = slice_starts(slice_of(text), "~/");

	if (tilde && !getenv("HOME"))
		return node_error(node, err, "$HOME is not set; write the path in full");
	*out = config_declare_path(
	    config, tilde ? path_join(getenv("HOME"), &text[2]) : path_join(config->home, text),
	    secret);
	return true;
}

static bool
read_confinement(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "enabled", "read", NULL };
	const struct node *list = node_get(node, "read");
	const char *path;

	config->confined = true;
	if (!node_map(node, keys, err) ||
	    !node_bool(node_get(node, "enabled"), &config->confined, err))
		return false;
	for (size_t i = 0; i < node_count(list); i++)
		if (!config_read_path(config, node_item(list, i), NULL, &path, err))
			return false;
	return true;
}

static bool
read_policy(struct config *config, const struct node *node, struct error *err)
{
	static const char *const secret = "gatelatch's policy";

	if (node)
		return config_read_path(config, node, secret, &config->policy, err);
	config->policy = config_declare_path(config, path_join(config->home, POLICY_FILE), secret);
	return true;
}

static bool
read_audit(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "waitForAll", "syslog", NULL };

	return node_map(node, keys, err) &&
	       node_bool(node_get(node, "waitForAll"), &config->wait_for_all, err) &&
	       config_read_syslog(config, node_get(node, "syslog"), err);
}

static bool
read_timeout(const struct node *node, int64_t *ms, struct error *err)
{
	return node_duration(node, ms, err) &&
	       ((*ms >= SECOND_MS && *ms <= DAY_MS) ||
	        node_error(node, err, "a timeout is from 1s to 24h"));
}

static bool
read_egress(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "trust", "connectTimeout", "idleTimeout", NULL };

	config->egress.connect_ms = 15 * SECOND_MS;
	config->egress.idle_ms = 10 * MINUTE_MS;
	return node_map(node, keys, err) &&
	       read_timeout(node_get(node, "connectTimeout"), &config->egress.connect_ms, err) &&
	       read_timeout(node_get(node, "idleTimeout"), &config->egress.idle_ms, err) &&
	       config_read_path(config, node_get(node, "trust"), NULL, &config->egress.trust, err);
}

static bool
read_history(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "enabled", "checkEvery", NULL };
	const struct node *every = node_get(node, "checkEvery");
	int64_t interval = MINUTE_MS;
	bool enabled = true;

	if (!node_map(node, keys, err) || !node_bool(node_get(node, "enabled"), &enabled, err) ||
	    !node_duration(every, &interval, err))
		return false;
	if (interval < SECOND_MS)
		return node_error(every, err, "checkEvery is at least 1s");
	config->history_interval = enabled ? interval : 0;
	return true;
}

static bool
read_sections(struct config *config, struct error *err)
{
	const char *names[COUNT(sections) + 2] = { "version" };
	const struct node *written = node_get(config->root, "version");
	int64_t version = CONFIG_VERSION;

	/* First, so that a newer file is not blamed for keys that this version lacks. */
	if (!node_int(written, 1, INT32_MAX, &version, err))
		return false;
	if (version != CONFIG_VERSION)
		return node_error(written, err, "this file is for a newer gatelatch; upgrade it");

	for (size_t i = 0; i < COUNT(sections); i++)
		names[i + 1] = sections[i].name;
	if (!node_map(config->root, names, err))
		return false;
	for (size_t i = 0; i < COUNT(sections); i++)
		if (!sections[i].read(config, node_get(config->root, sections[i].name), err))
			return false;
	return true;
}

struct config *
config_parse(const char *home, struct slice text, struct error *err)
{
	CLEANUP(config_cleanup) struct config *config = NEW(struct config);

	config->home = path_absolute(home);

	autofree char *path = path_join(config->home, CONFIG_FILE);

	config->root = node_parse(path, text, err);
	return config->root && read_sections(config, err) ? TAKE(config) : NULL;
}

struct config *
config_load(const char *home, struct error *err)
{
	autofree char *path = path_join(home, CONFIG_FILE);
	autobuf struct buf text = { 0 };

	bool read = file_read_text(path, MAX_CONFIG, &text, err);

	if (read && slice_trim(buf_slice(&text)).len > 0)
		return config_parse(home, buf_slice(&text), err);
	if (read)
		error_set(err, "%s is empty; `gatelatch init --force` writes it again", path);
	else if (err->errnum == ENOENT)
		error_fill(err, "", 0, "there is no %s; run `gatelatch init` first", path)->errnum =
		    ENOENT;
	strcpy(err->reason, REASON_CONFIG);
	return NULL;
}

void
config_free(struct config *config)
{
	if (!config)
		return;
	free(config->home);
	node_free(config->root);
	free(config->upstream.secret.where);
	for (size_t i = 0; i < config->path_count; i++)
		free(config->paths[i].path);
	free(config->paths);
	listener_config_free(&config->listen);
	listener_config_free(&config->console);
	outputs_free(config);
	free(config->grants);
	credentials_free(&config->credentials);
	free(config);
}

void
config_cleanup(struct config **config)
{
	config_free(*config);
}
