/* What OpenClaw's config leaves open. */
#include "base/alloc.h"
#include "config/release.h"
#include "host/doctor/exam.h"
#include "host/harden/settings.h"

static bool
is(const struct exam *exam, const char *path, const char *value)
{
	return slice_is(slice_of(json_str_at(exam->oc->config, path)), value);
}

static void
check_tailscale(struct exam *exam)
{
	const json_t *allowed = json_at(exam->oc->config, "gateway.auth.allowTailscale");
	bool serves = is(exam, "gateway.tailscale.mode", "serve");

	if (json_is_true(allowed) || (serves && !allowed))
		exam_find(exam, SERIOUS, "tailscale-sign-in",
		          "set gateway.auth.allowTailscale to false",
		          "people on the tailnet can sign in to the gateway without a token");
	if (serves || is(exam, "gateway.tailscale.mode", "funnel"))
		exam_find(exam, SERIOUS, "tailscale-exposed",
		          "set gateway.tailscale.mode to \"off\", and point `tailscale serve` at "
		          "gatelatch's listener",
		          "Tailscale publishes the gateway itself");
}

static void
check_commands(struct exam *exam)
{
	static const char *const commands[] = { "config", "mcp", "plugins", "debug", "bash" };
	const json_t *config = exam->oc->config, *block = json_object_get(config, "commands");

	/* It puts each of them to the tool rules. */
	if (json_is_true(json_object_get(exam->facts, "pluginActive")))
		return;
	for (size_t i = 0; i < COUNT(commands); i++) {
		autofree char *fix = xasprintf("set commands.%s to false", commands[i]);

		if (json_is_true(json_object_get(block, commands[i])))
			exam_find(exam, SERIOUS, "chat-commands", fix,
			          "/%s in a chat channel acts on the gateway with no approval",
			          commands[i]);
	}
	if (json_object_size(json_object_get(config, "channels")) > 0 &&
	    !json_is_false(json_object_get(block, "restart")))
		exam_find(exam, WARNING, "chat-restart", "set commands.restart to false",
		          "an owner in a chat channel can restart or update the gateway");
}

void
check_access(struct exam *exam)
{
	const char *bind = json_str_at(exam->oc->config, "gateway.bind");

	if (bind && strcmp(bind, "loopback") != 0 && !exam_is_jailed(exam))
		exam_find(exam, SERIOUS, "gateway-exposed",
		          "set gateway.bind to \"loopback\", and let gatelatch face the network",
		          "gateway.bind is \"%s\", so the gateway listens beyond loopback", bind);
	if (is(exam, "gateway.auth.mode", "none") || is(exam, "gateway.auth.mode", "trusted-proxy"))
		exam_find(exam, SERIOUS, "gateway-auth", "set gateway.auth.mode to \"token\"",
		          "gateway.auth.mode is \"%s\", which lets clients in without the token",
		          json_str_at(exam->oc->config, "gateway.auth.mode"));
	if (json_is_true(json_at(exam->oc->config, "hooks.enabled")))
		exam_find(exam, WARNING, "webhooks",
		          "set hooks.enabled to false, or guard hooks.token",
		          "webhooks start agent turns with a token of their own");
	check_tailscale(exam);
	check_commands(exam);
}

/* Moves the paths that end so out of loose, and says whether there were any. */
static bool
take_paths(json_t *loose, const char *suffix, struct buf *names)
{
	json_auto_t *taken = json_array();

	for (size_t i = json_array_size(loose); i-- > 0;)
		if (slice_ends(json_slice(json_array_get(loose, i)), suffix)) {
			json_array_insert(taken, 0, json_array_get(loose, i));
			json_array_remove(loose, i);
		}
	buf_truncate(names, 0);
	list_names(names, taken);
	return names->len > 0;
}

static void
check_settings(struct exam *exam)
{
	const json_t *release = release_find(json_slice(json_object_get(exam->facts, "release")));
	json_auto_t *scratch = json_deep_copy(exam->oc->config);
	json_auto_t *loose = harden_settings(exam->oc->config, scratch, release, NULL);
	autobuf struct buf names = { 0 };

	if (take_paths(loose, "gateway.terminal.enabled", &names))
		exam_find(exam, SERIOUS, "terminal", "gatelatch harden",
		          "the gateway's terminal, a shell on the host, is on");
	if (take_paths(loose, "tools.elevated.enabled", &names))
		exam_find(exam, SERIOUS, "elevated-exec", "gatelatch harden",
		          "elevated exec, which leaves the sandbox, is on: %s", buf_str(&names));
	if (take_paths(loose, "", &names))
		exam_find(exam, SERIOUS, "tools-unjailed", "gatelatch harden",
		          "these settings let the agent's tools reach the host: %s",
		          buf_str(&names));
}

static void
check_mcp(struct exam *exam)
{
	const json_t *config = exam->oc->config;
	bool unruled = !is(exam, "agents.defaults.sandbox.mode", "all");
	const char *name;
	json_t *server;

	json_object_foreach (json_at(config, "mcp.servers"), name, server)
		if (!json_is_false(json_object_get(server, "enabled")))
			exam_find(exam,
			          unruled && json_object_get(server, "command") ? SERIOUS : WARNING,
			          "mcp-server", "remove or disable it under mcp.servers",
			          "the MCP server %s runs outside the jail", name);
}

void
check_tools(struct exam *exam)
{
	json_auto_t *blockers = harden_blockers(exam->oc->config);
	json_t *each;
	size_t i;

	check_settings(exam);
	if (!exam_is_jailed(exam))
		check_mcp(exam);
	json_array_foreach (blockers, i, each)
		exam_find(exam, SERIOUS,
		          strcmp(json_get_str(each, "kind"), "runtime") == 0 ? "runtime-unjailed"
		                                                             : "plugin-inactive",
		          json_get_str(each, "fix"), "%s: %s", json_get_str(each, "name"),
		          json_get_str(each, "why"));
}
