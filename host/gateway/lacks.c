#include "host/gateway/lacks.h"

#include <sys/stat.h>

#include "host/gateway.h"
#include "host/gateway/known.h"
#include "host/gateway/needs.h"
#include "jail/policy.h"
#include "jail/policy/path.h"

struct search {
	json_t *found;
	const struct openclaw *oc;
	json_t *needs;
	const char *file;
	const struct jail_policy *policy; /* or NULL */
};

/* Takes the three references. */
static void
add(const struct search *search, json_t *name, json_t *why, json_t *fix)
{
	json_array_append_new(search->found,
	                      json_pack("{so so so}", "name", name, "why", why, "fix", fix));
}

static void
check_folder(const struct search *search, const char *server, const char *written)
{
	autofree char *path = openclaw_expand_home(search->oc->user_home, written ?: "");
	autofree char *real = path[0] == '/' ? realpath(path, NULL) : NULL;
	struct stat info;

	if (!real || stat(real, &info) < 0 || !S_ISDIR(info.st_mode) || path_within(real, "/usr") ||
	    needs_cover(search->needs, "rw", real) || needs_cover(search->needs, "ro", real) ||
	    (search->policy && jail_policy_mount_at(search->policy, path)))
		return;

	json_auto_t *line = json_pack("{s{s{s{ss ss}}}}", "filesystem", "mounts", path, "source",
	                              real, "mode", "rw");
	autofree char *text = json_dumps(line, 0);

	add(search, json_sprintf("mcp.servers.%s", server), json_sprintf("it cannot see %s", path),
	    json_sprintf("add to %s: %s", search->file, text));
}

static void
check_servers(const struct search *search)
{
	const char *name, *variable;
	json_t *server, *value;
	size_t i;

	json_object_foreach (json_at(search->oc->config, "mcp.servers"), name, server) {
		check_folder(search, name, json_get_str(server, "cwd"));
		json_array_foreach (json_object_get(server, "args"), i, value)
			check_folder(search, name, json_string_value(value));
		json_object_foreach (json_object_get(server, "env"), variable, value)
			check_folder(search, name, json_string_value(value));
	}
}

static void
check_links(const struct search *search)
{
	const char *key;
	json_t *value;

	json_object_foreach (search->needs, key, value)
		if (need_of(key, "link") && access(need_of(key, "link"), F_OK) == 0)
			add(search, json_string(need_of(key, "link")),
			    json_string(
			        "the gateway or an agent could have made a link on the way"),
			    json_string("name the real path in OpenClaw's config"));
}

static void
check_settings(const struct search *search)
{
	CLEANUP(node_cleanup) struct node *known = known_load();
	const struct node *settings = node_get(known, "lost");

	for (size_t i = 0; i < settings->count; i++) {
		const struct node *setting = &settings->children[i];
		const json_t *value = json_at(search->oc->config, setting->key);

		if (value && !json_is_false(value) && !slice_is(json_slice(value), "off") &&
		    !json_is_false(json_object_get(value, "enabled")))
			add(search, json_string(setting->key),
			    json_string(node_item(setting, 0)->text),
			    json_string(node_item(setting, 1)->text));
	}
}

/* An entry of `webhooks` has its usual path, and perhaps the port of a listener of its own. */
static void
check_webhook(const struct search *search, const struct node *usual, const json_t *account)
{
	const char *when = node_get(usual, "when") ? node_get(usual, "when")->text : NULL;
	const char *mode = json_get_str(account, "mode") ?: json_get_str(account, "connectionMode");
	const char *path =
	    json_get_str(account, "webhookPath") ?: json_str_at(account, "webhook.path");
	int64_t port = json_get_int(json_object_get(account, "webhook"), "port", 0);

	if (!account || json_is_false(json_object_get(account, "enabled")) ||
	    (when && !json_object_get(account, when) && !slice_is(slice_of(mode), when)))
		return;
	if (!port && !node_int(node_get(usual, "port"), 1, UINT16_MAX, &port, NULL))
		return;

	autofree char *own =
	    port ? xasprintf(", port: %d", (int)json_get_int(account, "webhookPort", port)) : NULL;

	add(search, json_sprintf("channels.%s", usual->key),
	    json_string("its webhooks come only through gatelatch's listener"),
	    json_sprintf("point them there, and have in policy.yaml: catalog: {routes: [{names: "
	                 "\"POST %s\", webhook: true%s}]}",
	                 path ?: node_get(usual, "path")->text, own ?: ""));
}

static void
check_webhooks(const struct search *search)
{
	CLEANUP(node_cleanup) struct node *known = known_load();
	const struct node *channels = node_get(known, "webhooks");
	const char *id;
	json_t *account;

	for (size_t i = 0; i < channels->count; i++) {
		const struct node *usual = &channels->children[i];
		const json_t *channel =
		    json_object_get(json_at(search->oc->config, "channels"), usual->key);

		check_webhook(search, usual, channel);
		json_object_foreach (json_object_get(channel, "accounts"), id, account)
			check_webhook(search, usual, account);
	}
}

static bool
check_layout(const struct openclaw *oc, json_t *needs, struct error *err)
{
	autofree char *home = realpath(oc->user_home, NULL);
	autofree char *state = realpath(oc->state, NULL);
	autofree char *config = realpath(oc->path, NULL);
	const char *key;
	json_t *value;

	if (!config || !state || !path_within(config, state))
		return error_as(
		    err, REASON_CONFIG,
		    "a jailed gateway's config must be in its state folder; move %s into %s",
		    config ?: oc->path, oc->state);
	json_object_foreach (needs, key, value) {
		const char *path = need_of(key, "rw");

		if (path && home && !path_within(path, state) && path_within(home, path))
			return error_as(err, REASON_CONFIG,
			                "the workspace %s holds the whole home folder; give the "
			                "agent a folder of its own",
			                path);
	}
	return true;
}

json_t *
lacks_find(const struct openclaw *oc, json_t *needs, const char *policy, struct error *err)
{
	bool given = access(policy, F_OK) == 0;
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *own = given ? jail_policy_load(policy, err) : NULL;

	if ((given && !own) || !check_layout(oc, needs, err))
		return NULL;

	const struct search search = { json_array(), oc, needs, policy, own };

	check_servers(&search);
	check_links(&search);
	check_settings(&search);
	check_webhooks(&search);
	return search.found;
}

char *
gateway_usual_policy(const char *home)
{
	return path_join(home, ".config/gatelatch/gateway-jail.yaml");
}

json_t *
gateway_lacks(const struct openclaw *oc, struct error *err)
{
	json_auto_t *needs = needs_find(oc, (const char *[]){ NULL });
	autofree char *policy = gateway_usual_policy(oc->user_home);

	return lacks_find(oc, needs, policy, err);
}
