#include "host/gateway.h"
#include "base/path.h"
#include "cli/cli.h"

static bool
run(struct cli *cli, struct error *err)
{
	static const char *const usual[] = { "openclaw", "gateway", NULL };
	CLEANUP(site_close) struct site site = { 0 };

	if (!site_open(&site, cli->home, err))
		return false;

	const char *given = cli_value(cli, "policy");
	autofree char *policy = given ? path_absolute(given) : NULL;
	autofree char *config = site_openclaw_config(&site, cli_value(cli, "openclaw-config"));
	const struct gateway_options options = {
		.site = &site,
		.config = config,
		.policy = policy,
		.command = cli->operands[0] ? (const char *const *)cli->operands : usual,
		.say = cli_say,
	};

	return gateway_run(&options, &cli->status, err);
}

static bool
accept_asked(struct cli *cli, struct error *err)
{
	CLEANUP(site_close) struct site site = { 0 };
	json_auto_t *asked = site_open(&site, cli->home, err) ? gateway_asked(&site, err) : NULL;
	size_t count = json_array_size(asked);

	if (!asked)
		return false;
	for (size_t i = 0; i < count && !cli->json; i++)
		cli_print("%s", json_string_value(json_array_get(asked, i)));
	if (count > 0 && !(cli_confirm(cli, "Let the gateway's jail have these?", err) &&
	                   gateway_accept(&site, asked, err)))
		return false;

	json_auto_t *result = json_pack("{sO}", "accepted", asked);

	if (cli->json)
		cli_print_json(result);
	else
		cli_say(count > 0 ? "Accepted. A running gateway restarts with them."
		                  : "The gateway's jail has all that its config names.");
	return true;
}

static const struct flag run_flags[] = {
	{ "policy", "FILE", "a jail policy with further folders and hosts for it" },
	{ "openclaw-config", "FILE", "OpenClaw's config; else the one that `init` found" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ .name = "run",
	  .operands = "[-- COMMAND ...]",
	  .summary = "Run the gateway in a jail; by default `openclaw gateway`",
	  .flags = run_flags,
	  .run = run },
	{ .name = "accept",
	  .summary = "Give its jail the folders and hosts that its config has come to name",
	  .run = accept_asked },
	{ 0 },
};

const struct command gateway_command = {
	.name = "gateway",
	.summary = "Run the gateway itself in a jail",
	.subcommands = subcommands,
};
