/* What a user gives up by hardening. */
#include "base/json_path.h"
#include "host/harden/note.h"
#include "host/harden/sandbox_losses.h"
#include "host/harden/sandboxes.h"
#include "host/harden/settings.h"

#define ALSO_ALLOW "tools.sandbox.tools.alsoAllow"
#define NOT_OFFERED "OpenClaw does not offer it in a sandbox"
#define UNJAILED ", and allow it under `tools` in the policy; it then runs outside the jail"

/* The tools of a stock install that neither OpenClaw's sandbox nor settings.c lets through. */
static const struct {
	const char *name;
	const char *group;
	const char *profiles; /* those besides "full" that offer it */
} tools[] = {
	{ "browser", "group:ui", "" },
	{ "canvas", "group:ui", "" },
	{ "dashboard", "group:ui", "" },
	{ "portal", "group:ui", "" },
	{ "screen", "group:ui", "" },
	{ "show_widget", "group:ui", "" },
	{ "theme", "group:ui", "coding messaging" },
	{ "computer", "group:nodes", "" },
	{ "nodes", "group:nodes", "" },
	{ "code_execution", "group:runtime", "coding" },
	{ "conversations_list", "group:sessions", "coding messaging" },
	{ "conversations_send", "group:sessions", "coding messaging" },
	{ "conversations_turn", "group:sessions", "coding messaging" },
	{ "sessions", "group:sessions", "coding messaging" },
	{ "suggest_task", "group:sessions", "coding" },
	{ "dismiss_task", "group:sessions", "coding" },
	{ "agents_list", "group:agents", "" },
	{ "create_goal", "group:agents", "coding" },
	{ "get_goal", "group:agents", "coding" },
	{ "update_goal", "group:agents", "coding" },
	{ "skill_workshop", "group:agents", "coding" },
	{ "image_generate", "group:media", "coding" },
	{ "music_generate", "group:media", "coding" },
	{ "video_generate", "group:media", "coding" },
	{ "pdf", "group:media", "" },
	{ "agents_wait", NULL, "" },
	{ "dir_fetch", NULL, "" },
	{ "dir_list", NULL, "" },
	{ "file_fetch", NULL, "" },
	{ "file_write", NULL, "" },
	{ "github_identity_status", NULL, "" },
	{ "intent", NULL, "" },
	{ "mobile_ui", NULL, "" },
	{ "node_inference", NULL, "" },
	{ "secrets", NULL, "" },
	{ "talk_voice", NULL, "" },
	{ "transcripts", NULL, "" },
};

static const struct {
	const char *path; /* on unless it is false */
	const char *name;
	const char *fix;
} features[] = {
	{ "gateway.terminal.enabled", "the Control UI's terminal", "use SSH" },
	{ "tools.elevated.enabled", "elevated exec",
	  "grant what the command needs in the plugin's jail policy" },
	{ "cron.triggers.enabled", "jobs that a host command triggers",
	  "use a timed job, or a systemd unit that calls the gateway with a token" },
};

static bool
lists(const json_t *list, const char *tool, const char *group)
{
	return json_has_str(list, tool) || (group && json_has_str(list, group)) ||
	       json_has_str(list, "*");
}

bool
sandbox_allows(const json_t *config, const char *tool, const char *group)
{
	const json_t *allow = json_at(config, "tools.sandbox.tools.allow");

	if (lists(json_at(config, "tools.sandbox.tools.deny"), tool, group))
		return false;
	/* To OpenClaw an empty list allows everything. */
	return (allow && json_array_size(allow) == 0) || lists(allow, tool, group) ||
	       lists(json_at(config, ALSO_ALLOW), tool, group);
}

static bool
is_offered(const json_t *config, const char *tool, const char *group, const char *profiles)
{
	const char *profile = json_str_at(config, "tools.profile");
	const json_t *allow = json_at(config, "tools.allow");

	if (lists(json_at(config, "tools.deny"), tool, group))
		return false;
	if (json_array_size(allow) > 0)
		return lists(allow, tool, group);
	return !profile || strcmp(profile, "full") == 0 || strstr(profiles, profile) ||
	       lists(json_at(config, "tools.alsoAllow"), tool, group);
}

static void
lose_tools(json_t *losses, const json_t *config)
{
	static const char *const managers[] = { "gateway", "openclaw", "plugins", "terminal" };

	for (size_t i = 0; i < COUNT(tools); i++)
		if (is_offered(config, tools[i].name, tools[i].group, tools[i].profiles) &&
		    !sandbox_allows(config, tools[i].name, tools[i].group))
			harden_note(
			    losses, "tool", tools[i].name, NOT_OFFERED,
			    strcmp(tools[i].name, "browser") == 0
			        ? "add it to " ALSO_ALLOW ", set "
			          "agents.defaults.sandbox.browser.allowHostControl" UNJAILED
			        : "add it to " ALSO_ALLOW UNJAILED);
	for (size_t i = 0; i < COUNT(managers); i++)
		if (is_offered(config, managers[i], NULL, ""))
			harden_note(losses, "tool", managers[i], "it could switch the jail off",
			            "manage the gateway yourself, with an operator token");
}

static void
lose_extensions(json_t *losses, const json_t *config)
{
	const char *name;
	json_t *entry;

	json_object_foreach (json_at(config, "skills.entries"), name, entry)
		if (!json_is_false(json_object_get(entry, "enabled")) &&
		    (json_object_get(entry, "apiKey") ||
		     json_object_size(json_object_get(entry, "env")) > 0))
			harden_note(losses, "skill", name, "its keys stay outside the jail",
			            "let the daemon add the key to its requests, with `gatelatch "
			            "harden --move-key SKILL:VARIABLE=URL`");
	json_object_foreach (json_at(config, "mcp.servers"), name, entry)
		if (!json_is_false(json_object_get(entry, "enabled")) &&
		    !sandbox_allows(config, "bundle-mcp", "group:plugins"))
			harden_note(losses, "mcp", name, NOT_OFFERED,
			            "add \"bundle-mcp\" to " ALSO_ALLOW UNJAILED);
}

json_t *
harden_losses(const json_t *config)
{
	bool sandboxed =
	    slice_is(slice_of(json_str_at(config, "agents.defaults.sandbox.mode")), "all");
	json_t *losses = json_array();

	if (!sandboxed) {
		lose_tools(losses, config);
		lose_extensions(losses, config);
		harden_note(
		    losses, "feature", "the network and the host's files, for commands",
		    "the jail has only the workspace and the system's programs, and each new "
		    "host waits for approval",
		    "grant hosts and mounts in the plugin's jail policy");
		harden_note(losses, "guard", "a message's own `/exec security=allowlist` or `ask=`",
		            "OpenClaw shows it to no plugin, and skips it in a sandbox",
		            "set the session's permission mode or tools.exec.mode, which are kept");
	}
	sandbox_losses(losses, config);
	for (size_t i = 0; i < COUNT(features); i++)
		if (!json_is_false(json_at(config, features[i].path)))
			harden_note(losses, "feature", features[i].name,
			            "it is a shell on the host", features[i].fix);
	if (!json_is_false(json_at(config, DREAMING)))
		harden_note(losses, "feature", "memory's nightly dreaming",
		            "it follows the agent's links to the host's files",
		            "use a timed job that has the agent tidy MEMORY.md");
	return losses;
}
