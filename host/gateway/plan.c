#include "host/gateway/plan.h"

#include <pthread.h>

#include "base/file.h"
#include "base/net/url.h"
#include "base/rpc.h"
#include "host/gateway/kept.h"
#include "host/gateway/lacks.h"
#include "host/gateway/needs.h"
#include "host/gateway/survey.h"
#include "host/gateway/wire.h"
#include "jail/policy/path.h"
#include "jail/system_paths.h"

#define PLUGIN_SETTINGS "plugins.entries.gatelatch.config"
#define PRIVATE_ADDRESSES                                                                    \
	"[\"127.0.0.0/8\", \"::1\", \"10.0.0.0/8\", \"172.16.0.0/12\", \"192.168.0.0/16\", " \
	"\"100.64.0.0/10\", \"fc00::/7\"]"

static struct plan *current;
static pthread_mutex_t current_lock = PTHREAD_MUTEX_INITIALIZER;

/* Whether it is there already, in every jail or below another need. */
static bool
is_shown(json_t *needs, const char *path, bool writable)
{
	autofree char *parent = path_parent(path);

	for (size_t i = 0; !writable && system_paths[i]; i++)
		if (path_within(path, system_paths[i]))
			return true;
	return needs_cover(needs, "rw", writable ? parent : path) ||
	       (!writable && needs_cover(needs, "ro", parent));
}

static void
add_mount(json_t *mounts, json_t *needs, const char *path, bool writable, const json_t *spellings)
{
	json_auto_t *aliases = json_array();

	for (size_t i = 0; i < json_array_size(spellings); i++) {
		const char *alias = json_string_value(json_array_get(spellings, i));

		if (!is_shown(needs, alias, false) && !json_has_str(aliases, alias) &&
		    !path_within(alias, path) && !path_within(path, alias))
			json_array_append_new(aliases, json_string(alias));
	}
	if (json_array_size(aliases) > 0 || !is_shown(needs, path, writable))
		json_object_set_new(mounts, path,
		                    json_pack("{ss ss sb sO}", "source", path, "mode",
		                              needs_cover(needs, "rw", path) ? "guarded" : "ro",
		                              "optional", !writable, "aliases", aliases));
}

static json_t *
mounts_of(const struct setting *setting, const struct plan *plan)
{
	const char *socket = setting->options->site->agent_socket;
	json_t *mounts = json_object(), *spellings, *source;
	const char *key;

	json_object_foreach (plan->needs, key, spellings) {
		const char *path = need_of(key, "rw") ?: need_of(key, "ro");

		if (path)
			add_mount(mounts, plan->needs, path, need_of(key, "rw"), spellings);
	}
	json_object_foreach (json_object_get(plan->survey, "covers"), key, source)
		if (!needs_cover(plan->needs, "rw", key))
			json_object_set_new(mounts, key, json_pack("{sO}", "source", source));
	json_object_foreach (json_object_get(plan->survey, "settings"), key, source)
		json_object_set_new(mounts, key, json_pack("{sO}", "source", source));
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
server_rule(const char *server)
{
	struct destination to;

	if (!destination_parse(slice_of(server), 0, &to))
		return NULL;
	return json_pack("{ss s[i] so*}", "host", to.host, "ports", to.port, "addresses",
	                 to.literal ? NULL : json_loads(PRIVATE_ADDRESSES, 0, NULL));
}

/* Without a daemon, the last plan's. */
static json_t *
key_rules(const struct setting *setting)
{
	CLEANUP(rpc_close) struct rpc daemon = RPC_CLOSED;
	struct error ignored;
	json_auto_t *answer = rpc_open(&daemon, setting->options->site->agent_socket, &ignored)
	                          ? rpc_call(&daemon, "gateway.keys", NULL, &ignored)
	                          : NULL;

	return json_incref(json_object_get(answer, "rules")
	                       ?: current ? json_object_get(current->fixed, "keys")
	                                  : NULL);
}

static json_t *
rules_of(const struct plan *plan)
{
	json_t *rules = json_deep_copy(json_object_get(plan->fixed, "keys")) ?: json_array(),
	       *value;
	const char *key;
	size_t i;

	json_array_foreach (rules, i, value) {
		json_int_t port =
		    json_integer_value(json_array_get(json_object_get(value, "ports"), 0));
		autofree char *server =
		    xasprintf("server %s:%d", json_get_str(value, "host"), (int)port);

		if (json_object_get(plan->needs, server))
			json_object_update_new(value, server_rule(need_of(server, "server")));
	}
	json_object_foreach (plan->needs, key, value) {
		if (need_of(key, "server"))
			json_array_append_new(rules, server_rule(need_of(key, "server")));
		if (need_of(key, "host"))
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
	bool scratch =
	    real_home && !needs_cover(plan->needs, "rw", real_home) && strcmp(real_home, "/") != 0;

	json_t *policy = json_pack(
	    "{s{so s[s*]} s{so} s{ss s[s] s{ss ss ss ss}}}", "filesystem", "mounts", mounts,
	    "writable", scratch ? home : NULL, "network", "allow", rules_of(plan), "process",
	    "workdir", real_home ? home : "/", "allowedEnvironment", "*", "environment",
	    "OPENCLAW_STATE_DIR", plan->oc->state, "OPENCLAW_CONFIG_PATH", plan->oc->path,
	    "OPENCLAW_SUPERVISOR_MODE", "external", "OPENCLAW_CHILD_OOM_SCORE_ADJ", "0");

	json_object_update(json_at(policy, "process.environment"),
	                   json_object_get(plan->survey, "environment"));
	return policy;
}

const char *
plan_tool_policy(const struct plan *plan)
{
	return json_str_at(plan->oc->config, PLUGIN_SETTINGS ".policy") ?: "agent";
}

/* Each folder on the way counts, since a link in one could be turned. */
static bool
check_beyond_reach(const struct plan *plan, const char *path, struct error *err)
{
	if (!path || path[0] != '/' || strcmp(path, "/") == 0)
		return true;

	autofree char *real = realpath(path, NULL);
	autofree char *parent = path_parent(path);

	if (real && needs_cover(plan->needs, "rw", real))
		return error_as(err, REASON_CONFIG,
		                "the gateway could change %s, which decides what its jails have; "
		                "move that out of its state folder and workspaces",
		                path);
	return check_beyond_reach(plan, parent, err);
}

static bool
make_workspaces(const struct plan *plan, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach (plan->needs, key, value) {
		const char *path = need_of(key, "rw");

		if (path && !is_shown(plan->needs, path, true) && !folder_make(path, 0700, err))
			return false;
	}
	return true;
}

static bool
check_hardened(const struct setting *setting, const struct plan *plan, struct error *err)
{
	const char *launcher = json_str_at(plan->oc->config, PLUGIN_SETTINGS ".launcher");
	const char *socket = json_str_at(plan->oc->config, PLUGIN_SETTINGS ".socket");

	if (!slice_is(slice_of(launcher), setting->launcher) ||
	    !slice_is(slice_of(socket), setting->options->site->agent_socket))
		return error_as(err, REASON_CONFIG,
		                "%s is not hardened by this gatelatch; run `gatelatch harden`",
		                plan->oc->path);
	return true;
}

static bool
fill(struct plan *plan, const struct setting *setting, struct error *err)
{
	const char *policy = setting->options->policy;
	autobuf struct buf own = { 0 };

	plan->oc = openclaw_load(setting->options->config, err);
	if (!plan->oc)
		return false;
	plan->state = realpath(plan->oc->state, NULL);
	if (!plan->state)
		return error_false(
		    error_fill(err, REASON_CONFIG, errno, "cannot open %s", plan->oc->state));
	plan->needs = needs_find(plan->oc, setting->options->command);
	plan->lacks = lacks_find(plan->oc, plan->needs, policy, err);
	if (!plan->lacks || (!current && !check_hardened(setting, plan, err)) ||
	    !make_workspaces(plan, err))
		return false;

	const char *const trusted[] = { setting->plugin,
		                        setting->launcher,
		                        setting->inside,
		                        setting->requests,
		                        setting->options->site->agent_socket,
		                        plan_tool_policy(plan) };

	for (size_t i = 0; i < COUNT(trusted); i++)
		if (!check_beyond_reach(plan, trusted[i], err))
			return false;
	plan->survey = survey_take(setting, plan->oc, plan->state, plan->needs,
	                           current ? current->survey : NULL, err);
	if (!plan->survey)
		return false;
	needs_add_readable(plan->needs, plan->oc, json_object_get(plan->survey, "places"));
	plan->kept = kept_find(plan->oc, plan->state, plan->needs, policy);
	plan->fixed = json_pack(
	    "{so* so*}", "keys", key_rules(setting), "own",
	    file_read(policy, OPENCLAW_MAX_FILE, &own, NULL) ? json_text(buf_slice(&own)) : NULL);
	plan->policy = policy_of(setting, plan);
	json_object_update(plan->fixed, plan->policy);
	json_object_del(plan->fixed, "network");
	return true;
}

bool
plan_renew(const struct setting *setting, struct error *err)
{
	CLEANUP(plan_cleanup) struct plan *plan = NEW(struct plan);

	plan->holds = 1;
	if (!fill(plan, setting, err))
		return false;

	struct plan *last = current;

	pthread_mutex_lock(&current_lock);
	current = plan;
	pthread_mutex_unlock(&current_lock);
	plan = last;
	return true;
}

struct plan *
plan_current(void)
{
	pthread_mutex_lock(&current_lock);
	struct plan *plan = current;

	plan->holds++;
	pthread_mutex_unlock(&current_lock);
	return plan;
}

void
plan_cleanup(struct plan **held)
{
	struct plan *plan = TAKE(*held);

	if (!plan || --plan->holds > 0)
		return;
	openclaw_cleanup(&plan->oc);
	free(plan->state);
	json_decref(plan->needs);
	json_decref(plan->survey);
	json_decref(plan->kept);
	json_decref(plan->lacks);
	json_decref(plan->policy);
	json_decref(plan->fixed);
	free(plan);
}
