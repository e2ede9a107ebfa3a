#include "host/gateway.h"
#include "base/env.h"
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
	autofree char *policy =
	    given ? path_absolute(given) : gateway_usual_policy(env_value("HOME") ?: "/");
	autofree char *config = site_openclaw_config(&site, cli_value(cli, "openclaw-config"));
	const struct gateway_options options = {
		.site = &site,
		.config = config,
		.policy = policy,
		.command = cli->operands[0] ? (const char *const *)cli->operands : usual,
		.waits = cli_has(cli, "wait"),
		.say = cli_say,
	};

	if (given && access(policy, R_OK) != 0)
		return error_false(error_fill(err, REASON_USAGE, errno, "cannot open %s", policy));
	return gateway_run(&options, &cli->status, err);
}

static const struct flag run_flags[] = {
	{ "policy", "FILE",
	  "further folders and hosts; else ~/.config/gatelatch/gateway-jail.yaml" },
	{ "wait", NULL, "wait for the daemon, as a service should" },
	{ "openclaw-config", "FILE", "OpenClaw's config; else the one that `init` found" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ .name = "run",
	  .operands = "[-- COMMAND ...]",
	  .summary = "Run the gateway in a jail; by default `openclaw gateway`",
	  .flags = run_flags,
	  .run = run },
	{ 0 },
};

const struct command gateway_command = {
	.name = "gateway",
	.summary = "Run the gateway itself in a jail",
	.subcommands = subcommands,
};
