#include "host/workspaces.h"

#include "base/alloc.h"
#include "base/json_path.h"

static void
add_workspace(json_t *workspaces, const struct openclaw *oc, const char *written)
{
	autofree char *path = openclaw_path(oc, written);

	if (!json_has_str(workspaces, path))
		json_array_append_new(workspaces, json_string_nocheck(path));
}

json_t *
workspaces_find(const struct openclaw *oc)
{
	const char *shared = json_str_at(oc->config, "agents.defaults.workspace"), *agent;
	json_auto_t *agents = openclaw_agents(oc->config);
	json_t *workspaces = json_array(), *entry;

	add_workspace(workspaces, oc, shared ?: "workspace");
	json_object_foreach (agents, agent, entry) {
		autofree char *usual =
		    shared ? xasprintf("%s/%s", shared, agent) : xasprintf("workspace-%s", agent);

		add_workspace(workspaces, oc, json_get_str(entry, "workspace") ?: usual);
	}
	return workspaces;
}
