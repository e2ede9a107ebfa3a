/* What a user gives up by hardening. */
#include "base/json_path.h"
#include "host/harden/note.h"
#include "host/harden/sandbox_losses.h"
#include "host/harden/settings.h"

#define SANDBOX_TOOLS "tools.sandbox.tools"

/* `harden` denies these, or OpenClaw offers them to no sandbox. */
static const char *const managers[] = { "gateway", "openclaw", "plugins", "terminal" };

/* The tools that stay on offer, and that the default policy's rule `control` denies. */
static const char *const controls[] = {
	"computer", "portal", "screen", "sessions", "skill_workshop", "secrets", "github_publish",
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
is_denied(const json_t *config, const char *tool)
{
	return json_has_str(json_at(config, "tools.deny"), tool);
}

static void
lose_tools(json_t *losses, const json_t *config)
{
	for (size_t i = 0; i < COUNT(managers); i++)
		if (!is_denied(config, managers[i]))
			harden_note(losses, "tool", managers[i], "it could switch the jail off",
			            "manage the gateway yourself, with an operator token");
	for (size_t i = 0; i < COUNT(controls); i++)
		if (!is_denied(config, controls[i]))
			harden_note(losses, "tool", controls[i],
			            "it acts on the host, so the rule `control` denies it",
			            "allow or hold it under `tools` in the policy");
	if (!is_denied(config, "nodes"))
		harden_note(losses, "tool", "nodes", "each command for a node waits for approval",
		            "connect nodes through gatelatch; see docs/reference/nodes.md");
	if (json_array_size(json_at(config, SANDBOX_TOOLS ".allow")) > 0 ||
	    json_array_size(json_at(config, SANDBOX_TOOLS ".deny")) > 0)
		harden_note(losses, "tool", "each that " SANDBOX_TOOLS " leaves out",
		            "its lists now hold for every session", "edit them");
	if (!is_denied(config, "browser") && !json_is_false(json_at(config, "browser.enabled")))
		harden_note(losses, "feature",
		            "your browser's profiles, its window and its file transfers",
		            "the agent gets a headless browser, in a jail apart from its commands",
		            "have the agent sign in there, transfer files with curl, and open its "
		            "own servers with `chromium --headless --no-sandbox`");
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
			harden_note(
			    losses, "skill", name,
			    "its apiKey, and env that looks secret, stay outside the jail",
			    "let the daemon add a key to its requests, with `gatelatch harden "
			    "--move-key SKILL:VARIABLE=URL`; put what is no secret in "
			    "sandbox.docker.env");
	json_object_foreach (json_at(config, "mcp.servers"), name, entry)
		if (!json_is_false(json_object_get(entry, "enabled")))
			harden_note(
			    losses, "mcp", name,
			    "it runs outside the agent's jail, so each call waits for approval",
			    "allow its tools under `tools` in the policy");
}

static void
lose_host(json_t *losses)
{
	harden_note(losses, "feature", "the network and the host's files, for commands",
	            "the jail has only the workspace and the programs on PATH, and each new host "
	            "waits for approval",
	            "grant hosts and mounts in the plugin's jail policy");
	harden_note(losses, "feature", "programs' logins, and settings but git's, pip's and npm's",
	            "the jail has a home and variables of its own",
	            "add keys under `credentials`, and settings, such as uv's or conda's index, to "
	            "sandbox.docker.env");
	harden_note(losses, "feature", "installing into a folder on PATH",
	            "these are read-only, and so is an entry of the workspace that holds one",
	            "have the agent install into a venv, or under its home");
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
		lose_host(losses);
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
