#include "config/config.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/home.h"
#include "base/path.h"
#include "config/parent_proxy.h"

#define CONFIG_VERSION 1
#define MAX_CONFIG ((size_t)1 << 20)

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
		if (!config_read_path(&config->paths, node_item(list, i), NULL, &path, err))
			return false;
	return true;
}

static bool
read_policy(struct config *config, const struct node *node, struct error *err)
{
	static const char *const secret = "gatelatch's policy";

	if (node)
		return config_read_path(&config->paths, node, secret, &config->policy, err);
	config->policy =
	    config_declare_path(&config->paths, path_join(config->home, POLICY_FILE), secret);
	return true;
}

static bool
read_audit(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "waitForAll", "archiveAfter", "syslog", NULL };
	const struct node *after = node_get(node, "archiveAfter");
	bool never = after && slice_is(slice_of(after->text), "never");

	config->archive_age = never ? 0 : 90 * DAY_MS;
	if (!never && !node_duration(after, &config->archive_age, err))
		return false;
	if (!never && config->archive_age < HOUR_MS)
		return node_error(after, err, "archiveAfter is at least 1h, or never");
	return node_map(node, keys, err) &&
	       node_bool(node_get(node, "waitForAll"), &config->wait_for_all, err) &&
	       config_read_syslog(&config->syslog, &config->paths, node_get(node, "syslog"), err);
}

static bool
read_timeout(const struct node *node, int64_t *ms, struct error *err)
{
	return node_duration(node, ms, err) &&
	       ((*ms >= SECOND_MS && *ms <= DAY_MS) ||
	        node_error(node, err, "a timeout is from 1s to 24h"));
}

static bool
read_proxy(const struct node *node, const char **out, struct error *err)
{
	CLEANUP(parent_proxy_free) struct parent_proxy parsed = { 0 };

	return node_text(node, out, err) && (!*out || strcmp(*out, NO_PARENT_PROXY) == 0 ||
	                                     parent_proxy_parse(slice_of(*out), &parsed, err) ||
	                                     node_error(node, err, "%s", err->text));
}

static bool
read_egress(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "trust",          "proxy",       "noProxy",
		                            "connectTimeout", "idleTimeout", NULL };

	config->egress.connect_ms = 15 * SECOND_MS;
	config->egress.idle_ms = 10 * MINUTE_MS;
	return node_map(node, keys, err) &&
	       read_proxy(node_get(node, "proxy"), &config->egress.proxy, err) &&
	       node_text(node_get(node, "noProxy"), &config->egress.no_proxy, err) &&
	       read_timeout(node_get(node, "connectTimeout"), &config->egress.connect_ms, err) &&
	       read_timeout(node_get(node, "idleTimeout"), &config->egress.idle_ms, err) &&
	       config_read_path(&config->paths, node_get(node, "trust"), NULL,
	                        &config->egress.trust, err);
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
read_upstream(struct config *config, const struct node *node, struct error *err)
{
	return config_read_upstream(&config->upstream, &config->paths, node, err);
}

static bool
read_listen(struct config *config, const struct node *node, struct error *err)
{
	if (!config_read_listener(&config->listen, &config->paths, node, DEFAULT_LISTEN, err))
		return false;
	if (strcmp(config->listen.endpoint.text, config->upstream.endpoint.text) == 0)
		return node_error(node ?: config->root, err,
		                  "`listen` has the gateway's own address; choose another port");
	return true;
}

static bool
read_console(struct config *config, const struct node *node, struct error *err)
{
	const struct endpoint *console = &config->console.endpoint;

	if (!config_read_listener(&config->console, &config->paths, node, DEFAULT_CONSOLE, err))
		return false;
	if (console->port != 0 && strcmp(console->text, config->listen.endpoint.text) == 0)
		return node_error(node ?: config->root, err,
		                  "`console` and `listen` share a port; give each its own");
	return true;
}

static bool
read_sockets(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "folder", "group", NULL };
	const char *group = NULL;

	config->sockets = config->home;
	config->socket_group = NO_GROUP;
	return node_map(node, keys, err) &&
	       config_read_path(&config->paths, node_get(node, "folder"), "gatelatch's sockets",
	                        &config->sockets, err) &&
	       node_text(node_get(node, "group"), &group, err) &&
	       (!group ||
	        config_find_group(node_get(node, "group"), group, &config->socket_group, err));
}

static bool
read_users(struct config *config, const struct node *node, struct error *err)
{
	return config_read_users(&config->users, node, err);
}

static bool
read_notifications(struct config *config, const struct node *node, struct error *err)
{
	return config_read_notifications(&config->notifications, &config->paths, node, err);
}

static bool
read_telegram(struct config *config, const struct node *node, struct error *err)
{
	return config_read_telegram(&config->telegram, &config->paths, node, err);
}

static bool
read_credentials(struct config *config, const struct node *node, struct error *err)
{
	return config_read_credentials(&config->credentials, &config->paths, node, err);
}

static bool
read_storage(struct config *config, const struct node *node, struct error *err)
{
	return config_read_storages(&config->storages, &config->paths, node, err);
}

/* In the order of reading. node is NULL where the file lacks the section. */
static const struct {
	const char *name;
	bool (*read)(struct config *config, const struct node *node, struct error *err);
} sections[] = {
	{ "confinement", read_confinement }, { "upstream", read_upstream },
	{ "listen", read_listen },           { "console", read_console },
	{ "policy", read_policy },           { "users", read_users },
	{ "sockets", read_sockets },         { "audit", read_audit },
	{ "history", read_history },         { "notifications", read_notifications },
	{ "egress", read_egress },           { "credentials", read_credentials },
	{ "telegram", read_telegram },       { "storage", read_storage },
};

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
	config->paths.home = config->home;

	autofree char *path = path_join(config->home, CONFIG_FILE);

	config->root = node_parse(path, text, err);
	return config->root && read_sections(config, err) ? TAKE(config) : NULL;
}

bool
config_text(const char *home, struct buf *out, struct error *err)
{
	autofree char *path = path_join(home, CONFIG_FILE);

	return file_read_text(path, MAX_CONFIG, out, err);
}

bool
config_save(const char *home, struct slice text, struct error *err)
{
	CLEANUP(config_cleanup) struct config *trial = config_parse(home, text, err);
	autofree char *path = path_join(home, CONFIG_FILE);
	autofree char *real = realpath(path, NULL);
	struct stat status;

	if (!trial)
		return false;
	if (!real || stat(real, &status) < 0)
		return error_sys(err, "cannot find %s", path);
	return file_replace(real, text, status.st_mode & 0777, err);
}

struct config *
config_load(const char *home, struct error *err)
{
	autofree char *path = path_join(home, CONFIG_FILE);
	autobuf struct buf text = { 0 };

	bool read = config_text(home, &text, err);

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

/* The files of old credentials stay declared, so that no jail mounts them. */
bool
config_reload_credentials(struct config *config, struct error *err)
{
	autofree char *path = path_join(config->home, CONFIG_FILE);
	CLEANUP(credentials_free) struct credentials other = { .root = node_load(path, err) };
	CLEANUP(storages_free) struct storages stores = { 0 };

	if (other.root && other.root->count == 0)
		return error_as(err, REASON_CONFIG, "%s is empty", path);
	if (!other.root || !node_map(other.root, NULL, err) ||
	    !config_read_credentials(&other, &config->paths, node_get(other.root, "credentials"),
	                             err) ||
	    !config_read_storages(&stores, &config->paths, node_get(other.root, "storage"), err))
		return false;

	struct credentials old = config->credentials;
	struct storages old_stores = config->storages;

	config->credentials = other;
	config->storages = stores;
	other = old;
	stores = old_stores;
	return true;
}

void
config_free(struct config *config)
{
	if (!config)
		return;
	free(config->home);
	node_free(config->root);
	free(config->upstream.secret.where);
	config_paths_free(&config->paths);
	listener_config_free(&config->listen);
	listener_config_free(&config->console);
	free(config->syslog.host);
	notifications_config_free(&config->notifications);
	free(config->users.grants);
	credentials_free(&config->credentials);
	storages_free(&config->storages);
	free(config);
}

void
config_cleanup(struct config **config)
{
	config_free(*config);
}

unsigned
config_rights(const struct config *config, uid_t uid, gid_t gid)
{
	return users_rights(&config->users, uid, gid);
}
