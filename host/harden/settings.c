#include "host/harden/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "config/openclaw.h"
#include "host/harden/sandboxes.h"

#define SANDBOX_TOOLS "tools.sandbox.tools"
#define CODE_MODE "tools.codeMode"
#define MODEL_SCOPE "agents.defaults.modelSelectionScope"
#define SEARCH "tools.web.search"
#define OPENAI_TOOLS "tools.byProvider.openai"
#define SLACK_PREVIEWS "channels.slack.unfurlMedia"
#define PROFILES "browser.profiles."
/* OpenClaw derives the ports below this from the gateway's. */
#define BROWSER_PORTS 111
#define PLUGIN_PATHS "plugins.load.paths"
#define PLUGIN_ENTRY "plugins.entries." PLUGIN_ID

/* A subtree of the config, as it takes effect and as the file spells it. */
struct target {
	const json_t *config;
	json_t *own;
	const char *agent; /* if not NULL, the subtree is this agent's entry */
	json_t *changed;
	const json_t *release;
};

/* Each value is JSON. An agent's own setting, if it has one, would override the common one. */
static const struct {
	const char *path;
	const char *per_agent;
	const char *value;
} settings[] = {
	{ "agents.defaults.sandbox.mode", "sandbox.mode", "\"all\"" },
	{ "agents.defaults.sandbox.backend", "sandbox.backend", "\"" PLUGIN_ID "\"" },
	{ PLUGIN_ENTRY ".enabled", NULL, "true" },
	{ PLUGIN_ENTRY ".hooks.allowConversationAccess", NULL, "true" },
	{ "tools.exec.host", "tools.exec.host", "\"sandbox\"" },
	{ "tools.elevated.enabled", "tools.elevated.enabled", "false" },
	{ CODE_MODE ".executor", CODE_MODE ".executor", "\"quickjs\"" },
	/* Otherwise a reply's attachment can be any host file that the agent links to. */
	{ "tools.fs.workspaceOnly", "tools.fs.workspaceOnly", "true" },
	/* It reads and writes through links in memory/, where the agent can plant them. */
	{ DREAMING, NULL, "false" },
	{ "cron.triggers.enabled", NULL, "false" },
	{ "gateway.terminal.enabled", NULL, "false" },
	{ "skills.workshop.autonomous.mode", NULL, "\"off\"" },
};

/* These could switch the plugin off. */
static const char *const denied_tools[] = { "plugins", "gateway", "openclaw", NULL };

static json_t *
object_in(json_t *parent, struct slice key)
{
	if (!json_is_object(json_object_getn(parent, key.ptr, key.len)))
		json_object_setn_new(parent, key.ptr, key.len, json_object());
	return json_object_getn(parent, key.ptr, key.len);
}

static json_t *
agent_in(json_t *own, const char *agent)
{
	json_auto_t *agents = openclaw_agents(own);

	return json_object_get(agents, agent)
	           ?: object_in(object_in(object_in(own, SLICE("agents")), SLICE("entries")),
	                        slice_of(agent));
}

/* Makes the objects that lead to path, notes the change, and gives its last key. */
static json_t *
open_path(const struct target *t, const char *path, const char **last)
{
	const char *section = json_at(t->own, "agents.list") ? "list" : "entries";
	autofree char *whole =
	    t->agent ? xasprintf("agents.%s.%s.%s", section, t->agent, path) : xstrdup(path);
	struct slice rest = slice_of(path), key;
	json_t *parent = t->own;

	if (!json_has_str(t->changed, whole))
		json_array_append_new(t->changed, json_string(whole));
	if (t->agent)
		parent = agent_in(t->own, t->agent);
	while (slice_has(rest, SLICE(".")) && slice_split(&rest, '.', &key))
		parent = object_in(parent, key);
	*last = rest.ptr;
	return parent;
}

static bool
is_rejected(const struct target *t, const char *path)
{
	const json_t *rejected;
	size_t i;

	json_array_foreach (json_object_get(t->release, "rejects"), i, rejected)
		if (slice_starts(slice_of(path), json_string_value(rejected)))
			return true;
	return false;
}

/* Takes the reference to value. */
static void
set(const struct target *t, const char *path, json_t *value)
{
	const char *key;

	if (!is_rejected(t, path) && !json_equal(json_at(t->config, path), value)) {
		json_t *parent = open_path(t, path, &key);

		json_object_set(parent, key, value);
	}
	json_decref(value);
}

static void
append(json_t *parent, const char *key, const char *item)
{
	if (!json_is_array(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_array());
	json_array_append_new(json_object_get(parent, key), json_text(slice_of(item)));
}

static void
add(const struct target *t, const char *path, const char *item)
{
	const char *key;

	if (json_has_str(json_at(t->config, path), item))
		return;

	json_t *parent = open_path(t, path, &key);

	append(parent, key, item);
}

static void
add_all(const struct target *t, const char *path, const char *const *items)
{
	for (size_t i = 0; items[i]; i++)
		add(t, path, items[i]);
}

static void
apply_table(const struct target *t)
{
	for (size_t i = 0; i < COUNT(settings); i++) {
		const char *path = t->agent ? settings[i].per_agent : settings[i].path;

		if (path && (!t->agent || json_at(t->config, path)))
			set(t, path, json_loads(settings[i].value, JSON_DECODE_ANY, NULL));
	}
}

/* Only the long form names an executor, and it is off unless it says otherwise. */
static void
spell_out_code_mode(const struct target *t)
{
	const json_t *mode = json_at(t->config, CODE_MODE);

	if (!json_is_object(mode))
		set(t, CODE_MODE,
		    json_pack("{s:o}", "enabled",
		              mode ? json_deep_copy(mode) : json_string("auto")));
}

/* These take the whole config too, since an agent inherits from it. */

static void
set_sandbox(const struct target *t, const char *path, const char *value)
{
	autofree char *whole = xasprintf("%ssandbox.%s", t->agent ? "" : "agents.defaults.", path);

	set(t, whole, json_string(value));
}

/* One jail for each session is narrower than one for each agent, and stands. */
static void
keep_agents_apart(const struct target *t, const json_t *config)
{
	const json_t *scope =
	    t->agent ? json_at(t->config, "sandbox.scope") : sandbox_setting(config, NULL, "scope");

	if (scope ? !slice_is(json_slice(scope), "session") : !t->agent)
		set_sandbox(t, "scope", "agent");
}

/*
 * Spells out a default of OpenClaw's that confined the agent, and frees one that it did not.
 * `open` is the value for those; the defaults need it only if `always`.
 */
static void
keep_default(const struct target *t, const json_t *config, const char *path, const char *open,
             bool (*confined)(const json_t *config, const json_t *agent), bool always)
{
	const json_t *agent = t->agent ? t->config : NULL;
	bool narrow = confined(config, agent);

	if (!sandbox_setting(config, agent, path) &&
	    (agent ? narrow != confined(config, NULL) : narrow || always))
		set_sandbox(t, path, narrow ? "none" : open);
}

/*
 * An agent that had no sandbox keeps its tools, and one that had gains none. A list under `allow`
 * is the user's whole choice, and OpenClaw refuses `alsoAllow` beside it.
 */
static void
keep_tools(const struct target *t, const json_t *config)
{
	const json_t *common = json_at(config, SANDBOX_TOOLS), *item;
	const json_t *allow =
	    json_at(t->config, SANDBOX_TOOLS ".allow") ?: json_object_get(common, "allow");
	bool inherits = t->agent && !json_at(t->config, SANDBOX_TOOLS ".alsoAllow");
	bool by_agent = sandbox_is_on_anywhere(config);
	size_t i;

	if (json_array_size(allow) > 0 ||
	    (by_agent ? !t->agent || sandbox_is_on(config, t->config) : inherits))
		return;
	if (inherits)
		json_array_foreach (json_object_get(common, "alsoAllow"), i, item)
			add(t, SANDBOX_TOOLS ".alsoAllow", json_string_value(item) ?: "");
	/* This lifts only the sandbox's own list. Each call still passes the tool rules. */
	add(t, SANDBOX_TOOLS ".alsoAllow", "*");
}

static bool
has_browser(const json_t *config, const json_t *agent)
{
	const json_t *plugins = json_at(config, "plugins.allow");

	/* A `browser` section would load that plugin, whatever the list says. */
	if (json_is_false(json_at(config, "browser.enabled")) ||
	    (json_array_size(plugins) > 0 && !json_has_str(plugins, "browser") &&
	     !json_at(config, "browser")))
		return false;
	return !sandbox_is_on(config, agent) ||
	       json_is_true(sandbox_setting(config, agent, "browser.enabled")) ||
	       json_is_true(sandbox_setting(config, agent, "browser.allowHostControl"));
}

static bool
has_profile_at(const json_t *config, const json_t *url)
{
	const char *name;
	json_t *profile;

	json_object_foreach (json_at(config, "browser.profiles"), name, profile)
		if (json_equal(json_object_get(profile, "cdpUrl"), url))
			return true;
	return false;
}

/* A profile by which OpenClaw attaches to the browser that plugin/browser.js runs in the jail. */
static void
keep_browser(const struct target *all, const char *agent, const json_t *entry)
{
	autofree char *path = xasprintf(PROFILES PLUGIN_ID "-%s", agent);
	json_int_t port = json_integer_value(json_at(all->config, "gateway.port")) ?: OPENCLAW_PORT;
	json_t *url = NULL;

	for (char *at = &path[strlen(PROFILES)]; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-';
	if (!has_browser(all->config, entry) || json_at(all->config, path))
		return;
	for (port += BROWSER_PORTS;
	     !url || has_profile_at(all->config, url) || has_profile_at(all->own, url); port++) {
		json_decref(url);
		url = json_sprintf("http://127.0.0.1:%lld", port);
	}

	json_t *profile = json_pack("{sosb}", "cdpUrl", url, "attachOnly", true);

	json_object_update(profile, json_object_get(all->release, "browserProfile"));
	set(all, path, profile);
	/* Not in the defaults, if an agent that had a sandbox would gain a browser by them. */
	if (entry && (sandbox_is_on_anywhere(all->config) || json_at(entry, "sandbox.browser")))
		set(&(struct target){ entry, all->own, agent, all->changed, all->release },
		    "sandbox.browser.allowHostControl", json_true());
	else
		set(all, "agents.defaults.sandbox.browser.allowHostControl", json_true());
}

static void
keep_reach(const struct target *t, const json_t *config)
{
	const char *in_docker =
	    t->agent ? "sandbox.browser.enabled" : "agents.defaults.sandbox.browser.enabled";

	/* With it, OpenClaw starts no turn on another backend. */
	if (json_is_true(json_at(t->config, in_docker)))
		set(t, in_docker, json_false());
	keep_default(t, config, "workspaceAccess", "rw", sandbox_is_on, true);
	keep_default(t, config, "docker.network", "bridge", sandbox_is_container, false);
	keep_tools(t, config);
}

/* Otherwise choosing a session's model, as the agent can, also writes the config. */
static void
keep_model_choice_local(const struct target *t)
{
	if (json_at(t->config, MODEL_SCOPE))
		set(t, MODEL_SCOPE, json_string("session"));
}

/* Unless told otherwise, Slack's servers fetch each link to an image, past the network rules. */
static void
refuse_slack_previews(const struct target *t)
{
	if (json_at(t->config, "channels.slack") && !json_at(t->config, SLACK_PREVIEWS))
		set(t, SLACK_PREVIEWS, json_false());
}

static bool
has_own_search_provider(const json_t *config)
{
	char name[16] = "";
	const char *chosen = json_string_value(json_at(config, SEARCH ".provider"));

	return chosen && sscanf(chosen, "%15s", name) == 1 && strcasecmp(name, "auto") != 0 &&
	       strcasecmp(name, "openai") != 0 && strcasecmp(name, "codex") != 0;
}

/* Unless another provider is chosen, OpenAI's models search on its servers, past every hook. */
static void
refuse_hosted_search(const struct target *t)
{
	const char *model, *last;
	json_t *rules;

	if (has_own_search_provider(t->config) ||
	    json_is_false(json_at(t->config, SEARCH ".enabled")))
		return;
	set(t, SEARCH ".openaiCodex.enabled", json_false());
	add(t, OPENAI_TOOLS ".deny", "web_search");
	/* A model's own entry takes the place of its provider's. Its name may hold dots. */
	json_object_foreach (json_at(t->config, "tools.byProvider"), model, rules)
		if (slice_starts(slice_of(model), "openai/") &&
		    !json_has_str(json_object_get(rules, "deny"), "web_search"))
			append(object_in(open_path(t, OPENAI_TOOLS, &last), slice_of(model)),
			       "deny", "web_search");
}

static void
load_plugin(const struct target *t, const struct plugin_paths *paths)
{
	json_t *loaded = json_at(t->own, PLUGIN_PATHS);
	const char *key;

	/* OpenClaw would go on loading the copy of an earlier install, which comes first. */
	for (size_t i = json_array_size(loaded); i-- > 0;) {
		struct slice each = json_slice(json_array_get(loaded, i));

		if (slice_ends(each, "/share/gatelatch/plugin") && !slice_is(each, paths->plugin) &&
		    open_path(t, PLUGIN_PATHS, &key))
			json_array_remove(loaded, i);
	}
	add(t, PLUGIN_PATHS, paths->plugin);
	set(t, PLUGIN_ENTRY ".config.launcher", json_text(slice_of(paths->launcher)));
	set(t, PLUGIN_ENTRY ".config.socket", json_text(slice_of(paths->socket)));
}

json_t *
harden_settings(const json_t *config, json_t *own, const json_t *release,
                const struct plugin_paths *paths)
{
	struct target all = { config, own, NULL, json_array(), release };
	json_auto_t *agents = openclaw_agents(config);
	const char *agent, *path;
	json_t *entry, *value;

	spell_out_code_mode(&all);
	apply_table(&all);
	json_object_foreach (json_object_get(release, "sets"), path, value)
		set(&all, path, json_deep_copy(value));
	keep_model_choice_local(&all);
	refuse_hosted_search(&all);
	refuse_slack_previews(&all);
	add_all(&all, "tools.deny", denied_tools);
	if (json_array_size(json_at(config, "plugins.allow")) > 0)
		add(&all, "plugins.allow", PLUGIN_ID);
	if (paths) {
		load_plugin(&all, paths);
		keep_reach(&all, config);
		if (json_object_size(agents) == 0)
			keep_browser(&all, "main", NULL);
	}
	keep_agents_apart(&all, config);
	json_object_foreach (agents, agent, entry) {
		struct target one = { entry, own, agent, all.changed, release };

		apply_table(&one);
		keep_agents_apart(&one, config);
		if (paths) {
			keep_reach(&one, config);
			keep_browser(&all, agent, entry);
		}
	}
	return all.changed;
}
