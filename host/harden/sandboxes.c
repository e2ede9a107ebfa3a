#include "host/harden/sandboxes.h"

#include "config/openclaw.h"

json_t *
sandbox_setting(const json_t *config, const json_t *agent, const char *path)
{
	return json_at(json_object_get(agent, "sandbox"), path)
	           ?: json_at(json_at(config, "agents.defaults.sandbox"), path);
}

const char *
sandbox_word(const json_t *config, const json_t *agent, const char *path, const char *otherwise)
{
	return json_string_value(sandbox_setting(config, agent, path)) ?: otherwise;
}

bool
sandbox_is_on(const json_t *config, const json_t *agent)
{
	return strcmp(sandbox_word(config, agent, "mode", "off"), "off") != 0;
}

bool
sandbox_is_on_anywhere(const json_t *config)
{
	json_auto_t *agents = openclaw_agents(config);
	const char *name;
	json_t *agent;

	json_object_foreach (agents, name, agent)
		if (sandbox_is_on(config, agent))
			return true;
	return sandbox_is_on(config, NULL);
}

bool
sandbox_is_container(const json_t *config, const json_t *agent)
{
	const char *backend = sandbox_word(config, agent, "backend", "docker");

	return sandbox_is_on(config, agent) &&
	       (strcmp(backend, "docker") == 0 || strcmp(backend, "podman") == 0);
}
