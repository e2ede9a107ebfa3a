#include "host/gateway/plan.h"

#include "base/file.h"
#include "base/net/url.h"
#include "host/gateway/accepted.h"
#include "host/gateway/needs.h"
#include "host/gateway/wire.h"
#include "jail/policy/path.h"
#include "jail/system_paths.h"

#define PLUGIN_SETTINGS "plugins.entries.gatelatch.config"
#define PRIVATE_ADDRESSES                                                                    \
	"[\"127.0.0.0/8\", \"::1\", \"10.0.0.0/8\", \"172.16.0.0/12\", \"192.168.0.0/16\", " \
	"\"100.64.0.0/10\", \"fc00::/7\"]"

/* Whether it is there already, in every jail or below another need. */
static bool
is_shown(json_t *granted, const char *path, bool writable)
{
	autofree char *parent = path_parent(path);

	for (size_t i = 0; !writable && system_paths[i]; i++)
		if (path_within(path, system_paths[i]))
			return true;
	return needs_cover(granted, "rw", writable ? parent : path) ||
	       (!writable && needs_cover(granted, "ro", parent));
}

static void
add_mount(json_t *mounts, json_t *granted, const char *path, bool writable, const json_t *spellings)
{
	json_auto_t *aliases = json_array();

	for (size_t i = 0; i < json_array_size(spellings); i++) {
		const char *alias = json_string_value(json_array_get(spellings, i));

		if (!is_shown(granted, alias, false) && !json_has_str(aliases, alias) &&
		    !path_within(alias, path) && !path_within(path, alias))
			json_array_append_new(aliases, json_string(alias));
	}
	if (json_array_size(aliases) > 0 || !is_shown(granted, path, writable))
		json_object_set_new(mounts, path,
		                    json_pack("{ss ss sb sO}", "source", path, "mode",
		                              needs_cover(granted, "rw", path) ? "rw" : "ro",
		                              "optional", !writable, "aliases", aliases));
}

static json_t *
mounts_of(const struct setting *setting, const struct plan *plan)
{
	const char *socket = setting->options->site->agent_socket;
	json_t *mounts = json_object(), *spellings;
	const char *key;

	json_object_foreach (plan->granted, key, spellings) {
		const char *path = need_of(key, "rw") ?: need_of(key, "ro");

		if (path)
			add_mount(mounts, plan->granted, path, need_of(key, "rw"), spellings);
	}
	json_object_set_new(mounts, setting->plugin,
	                    json_pack("{ss}", "source", setting->plugin_copy));
	/* Where the plugin looks for the launcher and for the daemon. */
	json_object_set_new(mounts, setting->launcher,
	                    json_pack("{ss}", "source", setting->inside));
	json_object_set_new(mounts, REQUESTS_SOCKET,
	                    json_pack("{ss s[s]}", "source", setting->requests, "aliases", socket));
	return mounts;
}

static json_t *
server_rule(const char *server, bool granted)
{
	struct destination to;

	if (!destination_parse(slice_of(server), 0, &to))
		return NULL;
	/* An approver is shown the name, and cannot tell that it leads to a private address. */
	return json_pack("{ss s[i] sb so*}", "host", to.host, "ports", to.port, "hold", !granted,
	                 "addresses",
	                 granted && !to.literal ? json_loads(PRIVATE_ADDRESSES, 0, NULL) : NULL);
}

static json_t *
rules_of(const struct plan *plan)
{
	json_t *rules = json_array(), *value;
	const char *key;

	json_object_foreach (plan->needs, key, value) {
		bool granted = json_object_get(plan->granted, key);

		if (need_of(key, "server"))
			json_array_append_new(rules, server_rule(need_of(key, "server"), granted));
		if (need_of(key, "host") && granted)
			json_array_append_new(rules, json_pack("{ss s[i]}", "host",
			                                       need_of(key, "host"), "ports", 443));
	}
	json_array_append_new(
	    rules, json_pack("{ss ss sb}", "name", "unknown-hosts", "host", "*", "hold", true));
	return rules;
}

static json_t *
policy_of(const struct setting *setting, const struct plan *plan)
{
	const char *home = plan->oc->user_home;
	json_t *mounts = mounts_of(setting, plan);
	autofree char *real_home = realpath(home, NULL);
	bool scratch = real_home && !needs_cover(plan->granted, "rw", real_home) &&
	               strcmp(real_home, "/") != 0;

	return json_pack("{s{so s[s*]} s{so} s{ss s[s] s{ss ss ss}}}", "filesystem", "mounts",
	                 mounts, "writable", scratch ? home : NULL, "network", "allow",
	                 rules_of(plan), "process", "workdir", real_home ? home : "/",
	                 "allowedEnvironment", "*", "environment", "OPENCLAW_STATE_DIR",
	                 plan->oc->state, "OPENCLAW_CONFIG_PATH", plan->oc->path,
	                 "OPENCLAW_SUPERVISOR_MODE", "external");
}

const char *
plan_tool_policy(const struct plan *plan)
{
	const char *key;
	json_t *value;

	json_object_foreach (plan->granted, key, value)
		if (need_of(key, "policy"))
			return need_of(key, "policy");
	return NULL;
}

/* Each folder on the way counts, since a link in one could be turned. */
static bool
check_beyond_reach(const struct plan *plan, const char *path, struct error *err)
{
	if (!path || path[0] != '/' || strcmp(path, "/") == 0)
		return true;

	autofree char *real = realpath(path, NULL);
	autofree char *parent = path_parent(path);

	if (real && needs_cover(plan->granted, "rw", real))
		return error_as(err, REASON_CONFIG,
		                "the gateway could change %s, which decides what its jails have; "
		                "move that out of its state folder and workspaces",
		                path);
	return check_beyond_reach(plan, parent, err);
}

static bool
check_workspaces(const struct plan *plan, struct error *err)
{
	autofree char *home = realpath(plan->oc->user_home, NULL);
	const char *key;
	json_t *value;

	json_object_foreach (plan->granted, key, value) {
		const char *path = need_of(key, "rw");

		if (!path || is_shown(plan->granted, path, true) || strcmp(path, plan->state) == 0)
			continue;
		if (home && path_within(home, path))
			return error_as(err, REASON_CONFIG,
			                "the workspace %s holds the whole home folder; give the "
			                "agent a folder of its own",
			                path);
		if (!folder_make(path, 0700, err))
			return false;
	}
	return true;
}

static bool
check_first(const struct setting *setting, const struct plan *plan, struct error *err)
{
	const char *launcher = json_str_at(plan->oc->config, PLUGIN_SETTINGS ".launcher");
	const char *socket = json_str_at(plan->oc->config, PLUGIN_SETTINGS ".socket");
	autofree char *config = realpath(plan->oc->path, NULL);

	if (!slice_is(slice_of(launcher), setting->launcher) ||
	    !slice_is(slice_of(socket), setting->options->site->agent_socket))
		return error_as(err, REASON_CONFIG,
		                "%s is not hardened by this gatelatch; run `gatelatch harden`",
		                plan->oc->path);
	return (config && path_within(config, plan->state)) ||
	       error_as(err, REASON_CONFIG,
	                "a jailed gateway's config must be in its state folder; move %s into %s",
	                config ?: plan->oc->path, plan->state);
}

struct plan *
plan_make(const struct setting *setting, bool first, struct error *err)
{
	CLEANUP(plan_cleanup) struct plan *plan = NEW(struct plan);

	plan->oc = openclaw_load(setting->options->config, err);
	if (!plan->oc)
		return NULL;
	plan->state = realpath(plan->oc->state, NULL);
	if (!plan->state) {
		error_fill(err, REASON_CONFIG, errno, "cannot open %s", plan->oc->state);
		return NULL;
	}
	plan->needs = needs_find(plan->oc, setting->options->command);
	if (first && !check_first(setting, plan, err))
		return NULL;

	bool unspoilt = first && !accepted_exist(setting->accepted);

	plan->granted = unspoilt ? json_incref(plan->needs)
	                         : accepted_among(setting->accepted, plan->needs, err);
	if (!plan->granted || !check_workspaces(plan, err))
		return NULL;

	const char *const trusted[] = { setting->plugin,       setting->launcher,
		                        setting->inside,       setting->accepted,
		                        setting->requests,     setting->options->policy,
		                        plan_tool_policy(plan) };

	for (size_t i = 0; i < COUNT(trusted); i++)
		if (!check_beyond_reach(plan, trusted[i], err))
			return NULL;
	if (unspoilt && !accepted_begin(setting->accepted, plan->needs, err))
		return NULL;
	plan->policy = policy_of(setting, plan);
	return TAKE(plan);
}

void
plan_cleanup(struct plan **plan)
{
	if (!*plan)
		return;
	openclaw_cleanup(&(*plan)->oc);
	free((*plan)->state);
	json_decref((*plan)->needs);
	json_decref((*plan)->granted);
	json_decref((*plan)->policy);
	free(TAKE(*plan));
}
