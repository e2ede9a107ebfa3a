#include "agent/plugin/writes.h"

#include "agent/plugin/state.h"
#include "base/clock.h"
#include "base/json_input.h"
#include "base/json_path.h"
#include "base/path.h"
#include "base/text.h"
#include "gateway/upstream.h"
#include "policies/call/config.h"
#include "policies/merge.h"

/* What OpenClaw stamps on a config as it saves it, and what it pins when an agent comes or goes. */
static const char *const stamped[] = { "meta.*", "wizard.*", "agents.defaults.modelPolicy*", NULL };
static const char *const pinned[] = { "agents.ownership",
	                              "agents.defaults.*.agentId",
	                              "agents.entries.*.default",
	                              "talk.agentId",
	                              "bindings",
	                              NULL };
static const char *const plugin_lists[] = { "plugins.allow", "plugins.deny", "plugins.load*",
	                                    NULL };

/* A call that is under way. */
struct cause {
	struct slice method;
	const char *effects;
	const json_t *params;
};

/* A patch of the theme has the effect prefs, and changes the config all the same. */
static bool
has(const struct cause *cause, const char *effect)
{
	return effects_name(cause->effects, effect) ||
	       (strcmp(effect, "config") == 0 && slice_is(cause->method, "config.patch"));
}

/* A client is shown no secret, and sends a list back with a mark in the place of each. */
static bool
is_wanted(json_t *wanted, const json_t *value)
{
	const char *key;
	json_t *inner;
	size_t i;

	if (json_is_number(wanted) && json_is_number(value))
		return json_number_value(wanted) == json_number_value(value);
	if (!json_is_object(wanted) && !json_is_array(wanted))
		return wanted == value || json_equal(wanted, value) ||
		       (json_is_string(value) && slice_is(json_slice(wanted), CONFIG_REDACTED));
	json_object_foreach (wanted, key, inner)
		if (!is_wanted(inner, json_object_get(value, key)))
			return false;
	json_array_foreach (wanted, i, inner)
		if (!is_wanted(inner, json_array_get(value, i)))
			return false;
	return value && json_typeof(wanted) == json_typeof(value) &&
	       json_object_size(wanted) == json_object_size(value) &&
	       json_array_size(wanted) == json_array_size(value);
}

static bool
is_asked_for(const json_t *asked, const json_t *change)
{
	const json_t *each;
	size_t i;

	json_array_foreach (asked, i, each) {
		json_t *wanted = json_object_get(each, "after");

		if (json_equal(json_object_get(each, "path"), json_object_get(change, "path")))
			return !slice_is(json_slice(wanted), CONFIG_REDACTED) &&
			       is_wanted(wanted, json_object_get(change, "after"));
	}
	return false;
}

static bool
changes_agents(const json_t *asked)
{
	for (size_t i = 0; i < json_array_size(asked); i++)
		if (slice_starts(slice_of(json_get_str(json_array_get(asked, i), "path")),
		                 "agents.entries."))
			return true;
	return false;
}

/* A call that carries a config accounts for the values that it gives. */
static bool
spells_config(const struct cause *cause, const json_t *write, const json_t *changes,
              struct error *err)
{
	const json_t *before = json_object_get(write, "before"), *change;
	json_auto_t *wanted = config_after(before, cause->method, cause->params, err);
	json_auto_t *asked = config_changes(before, wanted);
	size_t i;

	json_array_foreach (changes, i, change) {
		const char *path = json_get_str(change, "path");

		if (!is_asked_for(asked, change) && !text_match_any(stamped, slice_of(path)) &&
		    !(text_match_any(pinned, slice_of(path)) && changes_agents(asked)))
			return error_set(err, "%.*s did not ask for this value of %s",
			                 SLICE_ARG(cause->method), path);
	}
	return wanted != NULL;
}

/* What the methods on agents do to an agent's own entry. */
static bool
is_agents_own(const struct cause *cause, const json_t *write, const json_t *change)
{
	struct slice rest = slice_of(json_get_str(change, "path")), id, key;

	if (!slice_starts(rest, "agents.entries."))
		return false;
	rest = slice_skip(rest, strlen("agents.entries."));
	if (!slice_split(&rest, '.', &id) || !slice_split(&rest, '.', &key))
		return false;

	autofree char *agent = slice_dup(id);
	bool named = slice_is_nocase(
	    slice_trim(json_slice(json_object_get(cause->params, "agentId"))), agent);
	bool placed = slice_is(key, "workspace");

	if (slice_is(cause->method, "agents.delete"))
		return named && !json_object_get(change, "after");
	if (slice_is(cause->method, "agents.update"))
		return named && (slice_is(key, "identity") ||
		                 (placed && json_object_get(cause->params, "workspace")));
	return slice_is(cause->method, "agents.create") && strcmp(agent, "main") != 0 &&
	       !json_object_get(json_at(write, "before.agents.entries"), agent) &&
	       (placed || slice_is(key, "identity") || slice_is(key, "agentDir"));
}

/* Any other accounts for the keys that have no further effect than its own, and not the persona. */
static bool
reaches_config(const struct policy *policy, const struct cause *cause, const json_t *write,
               const json_t *changes, struct error *err)
{
	const json_t *widens = json_object_get(write, "widens"), *change;
	bool installs = has(cause, "install") && has(cause, "config");
	autofree char *effects =
	    xasprintf("%s %s %s", installs ? "install" : "", has(cause, "access") ? "access" : "",
	              has(cause, "unguard") ? "unguard" : "");
	size_t i;

	json_array_foreach (changes, i, change) {
		const char *path = json_get_str(change, "path");
		const char *beyond = config_effect_beyond(policy, change, effects);

		if (beyond && !text_match_any(pinned, slice_of(path)) &&
		    !is_agents_own(cause, write, change) &&
		    !(installs && text_match_any(plugin_lists, slice_of(path))))
			return error_set(err, "%.*s does not reach %s, which has the effect %s",
			                 SLICE_ARG(cause->method), path, beyond);
	}
	if (json_has_str(widens, "files") ||
	    (json_has_str(widens, "servers") && !installs && !has(cause, "accounts")))
		return error_set(
		    err, "it would widen the jail, which %.*s does not show; use config.patch",
		    SLICE_ARG(cause->method));
	return true;
}

static bool
explains_config(const struct policy *policy, const struct cause *cause, const json_t *write,
                struct error *err)
{
	if (!json_member_is(write, "change", "put") ||
	    !(has(cause, "config") || has(cause, "accounts") || has(cause, "install")))
		return false;

	json_auto_t *changes =
	    config_changes(json_object_get(write, "before"), json_object_get(write, "after"));

	return slice_starts(cause->method, "config.")
	           ? spells_config(cause, write, changes, err)
	           : reaches_config(policy, cause, write, changes, err);
}

static bool
spells_file(const json_t *file, const json_t *write)
{
	const char *wanted = json_get_str(file, "name") ?: json_get_str(file, "path");
	const char *name = json_get_str(write, "name");
	const json_t *content = json_object_get(file, "content");

	if (!wanted || !name)
		return false;
	if (json_member_is(write, "change", "folder"))
		return path_within(wanted, name);
	if (strcmp(wanted, name) != 0 && !json_member_is(write, "path", wanted))
		return false;
	return json_member_is(write, "change", "remove")
	           ? json_is_null(content)
	           : json_equal(content, json_object_get(write, "content"));
}

static bool
spells_any_file(const struct cause *cause, const json_t *write)
{
	const json_t *files = json_object_get(cause->params, "files");

	if (!files || !slice_is(cause->method, "workspace.files.set"))
		return spells_file(cause->params, write);
	for (size_t i = 0; i < json_array_size(files); i++)
		if (spells_file(json_array_get(files, i), write))
			return true;
	return false;
}

static bool
is_own_agent(const struct cause *cause, const json_t *write)
{
	const json_t *agent;
	size_t i;

	json_array_foreach (json_object_get(write, "agents"), i, agent)
		if (slice_is_nocase(
		        slice_trim(json_slice(json_object_get(cause->params, "agentId"))),
		        json_string_value(agent) ?: ""))
			return true;
	/* It may name only a session. */
	return slice_is(cause->method, "sessions.files.set") &&
	       !json_object_get(cause->params, "agentId");
}

static bool
explains_file(const struct cause *cause, const json_t *write)
{
	if (!has(cause, "persona") && !has(cause, "memory") && !has(cause, "install"))
		return false;
	if (slice_ends(cause->method, ".files.set"))
		return is_own_agent(cause, write) && spells_any_file(cause, write);
	if (slice_is(cause->method, "agents.delete"))
		return is_own_agent(cause, write) && json_member_is(write, "change", "remove") &&
		       json_array_size(json_object_get(write, "agents")) == 1;
	if (slice_starts(cause->method, "agents."))
		return is_own_agent(cause, write) && json_member_is(write, "name", "IDENTITY.md") &&
		       json_member_is(write, "change", "put");
	/* What these install is not in the call. */
	return json_member_is(write, "kind", "code") && !slice_starts(cause->method, "config.") &&
	       (has(cause, "install") || slice_starts(cause->method, "skills."));
}

static bool
is_explained(const struct plugin *plugin, const json_t *write, struct error *err)
{
	static const struct cause command = { SLICE("a chat command"), "config access" };
	const struct policy *policy = plugin->gate->policy;
	bool config = json_member_is(write, "kind", "config");
	const struct underway *call;

	error_set(err, "no approved request is changing it");
	LIST_FOREACH (call, upstream_underway(plugin->gate->upstream), link) {
		json_auto_t *params = json_parse_input(buf_slice(&call->params), NULL);
		const struct cause cause = { slice_of(call->method), call->effects, params };

		if (config ? explains_config(policy, &cause, write, err)
		           : explains_file(&cause, write))
			return true;
	}
	return config && clock_steady() < plugin->command_until &&
	       explains_config(policy, &command, write, err);
}

void
writes_judge(struct op *op)
{
	const struct plugin *plugin = op->module;
	struct error err;

	if (is_explained(plugin, op->params, &err)) {
		op_done(op, NULL);
		return;
	}
	error_prefix(&err, "the gateway may not change %s", json_get_str(op->params, "path") ?: "");
	gate_refuse(plugin->gate, NULL, "gateway", REASON_DENIED, err.text);
	op_fail(op, &err);
}

void
writes_expected(struct op *op)
{
	static const char *const writing[] = { "config", "accounts", "install", "persona",
		                               "memory" };
	const struct plugin *plugin = op->module;
	bool expected = clock_steady() < plugin->command_until;
	const struct underway *call;
	struct error err;

	LIST_FOREACH (call, upstream_underway(plugin->gate->upstream), link)
		for (size_t i = 0; i < COUNT(writing); i++)
			expected |= has(&(struct cause){ slice_of(call->method), call->effects },
			                writing[i]);
	if (expected)
		op_done(op, NULL);
	else
		op_fail(op, error_fill(&err, "", 0, "no call that may write is under way"));
}
