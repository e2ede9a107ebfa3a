#include "host/harden/sandbox_losses.h"

#include "base/alloc.h"
#include "config/openclaw.h"
#include "host/harden/note.h"
#include "host/harden/sandboxes.h"
#include "host/harden/settings.h"

#define JAIL_POLICY "the plugin's jail policy"

/* What a container may have had, and the jail cannot take from the config. */
static const struct {
	const char *path;
	const char *why;
	const char *fix;
} container_only[] = {
	{ "docker.setupCommand",
	  "it runs in the jail, where only the home, /tmp and the workspace "
	  "are writable",
	  "install its system packages on the host" },
	{ "docker.user", "the jail's files belong to the gateway's user",
	  "set workspaceAccess to \"ro\" if that user may write too much" },
	{ "docker.seccompProfile", "the jail has its own list of system calls",
	  "compare the two; `gatelatch jail probe` shows what the jail refuses" },
	{ "docker.apparmorProfile", "the jail uses Landlock",
	  "say the same with the mounts of " JAIL_POLICY },
	{ "docker.ulimits", "the jail has its own limits", "set resources in " JAIL_POLICY },
	{ "docker.dns", "the daemon resolves the jail's names", "list its hosts in " JAIL_POLICY },
	{ "docker.extraHosts", "the daemon resolves the jail's names",
	  "list its hosts in " JAIL_POLICY },
};

/* Agents that share a setting share its note. */
static void
note_once(json_t *losses, const char *kind, const char *name, const char *why, const char *fix)
{
	json_t *loss;
	size_t i;

	json_array_foreach (losses, i, loss)
		if (strcmp(json_get_str(loss, "name"), name) == 0)
			return;
	harden_note(losses, kind, name, why, fix);
}

static void
lose_container(json_t *losses, const json_t *config, const json_t *agent)
{
	const char *network = sandbox_word(config, agent, "docker.network", "none");

	for (size_t i = 0; i < COUNT(container_only); i++) {
		autofree char *name = xasprintf("sandbox.%s", container_only[i].path);

		if (sandbox_setting(config, agent, container_only[i].path))
			note_once(losses, "guard", name, container_only[i].why,
			          container_only[i].fix);
	}
	if (strcmp(network, "none") == 0)
		note_once(losses, "feature", "web_fetch, where a container had no network",
		          "its jail has none either, and web_fetch follows the jail's rules",
		          "set sandbox.docker.network to \"bridge\"; each new host then waits for "
		          "approval");
	else if (strcmp(network, "bridge") != 0)
		note_once(losses, "guard", "sandbox.docker.network",
		          "the jail is not on that network; each new host waits for approval",
		          "list its hosts in " JAIL_POLICY);
}

static void
lose_sandbox(json_t *losses, const json_t *config, const json_t *agent)
{
	const char *backend = sandbox_word(config, agent, "backend", "docker");

	if (slice_is(slice_of(json_str_at(agent ?: config, "tools.exec.host")), "node"))
		note_once(losses, "guard", "tools.exec.host",
		          "commands run in a jail on this machine, and no longer on the node",
		          "to keep them off this machine, set tools.exec.mode to \"deny\"");
	if (!sandbox_is_on(config, agent) || strcmp(backend, PLUGIN_ID) == 0)
		return;
	note_once(losses, "runtime", backend, "the jail, on this machine, replaces this backend",
	          "install its programs on the host; the jail has those on the gateway's PATH");
	if (sandbox_is_container(config, agent))
		lose_container(losses, config, agent);
	if (strcmp(sandbox_word(config, agent, "workspaceAccess", "none"), "none") == 0)
		note_once(
		    losses, "feature", "a writable /workspace, where workspaceAccess is none",
		    "the real one stays hidden, and only the jail's home and /tmp are writable",
		    "set sandbox.workspaceAccess to \"rw\"");
	if (strcmp(sandbox_word(config, agent, "mode", "off"), "non-main") == 0)
		note_once(losses, "feature", "the main session's freedom from a non-main sandbox",
		          "it gets the other sessions' tools, workspace access and network",
		          "route the others to a second agent, and widen this one's sandbox");
}

void
sandbox_losses(json_t *losses, const json_t *config)
{
	json_auto_t *agents = openclaw_agents(config);
	const char *name;
	json_t *agent;

	lose_sandbox(losses, config, NULL);
	json_object_foreach (agents, name, agent)
		lose_sandbox(losses, config, agent);
}
