/* What hardening cannot jail, and so stops at. */
#include "base/alloc.h"
#include "base/json_path.h"
#include "host/harden/note.h"
#include "host/harden/settings.h"

/* Codex runs its commands through the sandbox backend. A runtime unknown to us may not. */
static bool
runtime_is_jailed(const char *id)
{
	struct slice name = slice_trim(slice_of(id));

	return slice_is_nocase(name, "openclaw") || slice_is_nocase(name, "auto") ||
	       slice_is_nocase(name, "pi") || slice_is_nocase(name, "codex");
}

static void
block_runtime(json_t *blockers, const char *runtime, const char *path)
{
	autofree char *why = xasprintf("%s runs tools on the host, past any sandbox", path);

	harden_note(blockers, "runtime", runtime, why,
	            "use a model whose agentRuntime.id is \"openclaw\"; that takes an API key");
}

/* The older way to choose a CLI backend is a model named after it. */
static void
check_model_name(json_t *blockers, const char *model, const char *path)
{
	struct slice rest = slice_of(model), provider;

	if (slice_has(rest, SLICE("/")) && slice_split(&rest, '/', &provider) &&
	    slice_ends(provider, "-cli")) {
		autofree char *runtime = slice_dup(provider);

		block_runtime(blockers, runtime, path);
	}
}

static void
find_runtimes(json_t *blockers, const json_t *value, const char *path)
{
	const char *id = json_str_at(value, "agentRuntime.id"), *key;
	json_t *member;
	size_t i;

	if (id && !runtime_is_jailed(id))
		block_runtime(blockers, id, path);
	if (slice_is(slice_of(json_str_at(value, "runtime.type")), "acp"))
		block_runtime(blockers, "acp", path);
	if (json_is_string(value) && (strstr(path, ".model") || strstr(path, "Model")))
		check_model_name(blockers, json_string_value(value), path);
	json_object_foreach ((json_t *)value, key, member) {
		autofree char *below = xasprintf("%s.%s", path, key);

		if (slice_ends(slice_of(path), ".models"))
			check_model_name(blockers, key, below);
		find_runtimes(blockers, member, below);
	}
	json_array_foreach (value, i, member) {
		autofree char *below = xasprintf("%s[%zu]", path, i);

		find_runtimes(blockers, member, below);
	}
}

json_t *
harden_blockers(const json_t *config)
{
	json_t *blockers = json_array();

	find_runtimes(blockers, json_object_get(config, "agents"), "agents");
	find_runtimes(blockers, json_object_get(config, "models"), "models");
	if (json_is_false(json_at(config, "plugins.enabled")))
		harden_note(blockers, "setting", "plugins.enabled", "no plugin can load",
		            "remove it, and set plugins.allow to [\"" PLUGIN_ID "\"]");
	if (json_has_str(json_at(config, "plugins.deny"), PLUGIN_ID))
		harden_note(blockers, "setting", "plugins.deny", "it keeps the plugin from loading",
		            "take \"" PLUGIN_ID "\" out of it");
	return blockers;
}
