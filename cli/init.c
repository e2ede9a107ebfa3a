#include "host/init.h"
#include "base/home.h"
#include "cli/cli.h"

static void
tell(const json_t *report, bool dry_run)
{
	if (!dry_run)
		cli_say("%s %s",
		        json_is_true(json_object_get(report, "created")) ? "Wrote" : "Kept",
		        json_get_str(report, "config"));
	if (json_get_str(report, "problem")) {
		cli_say("No gateway yet: %s", json_get_str(report, "problem"));
		cli_say("Name one with: gatelatch init --force --openclaw-config FILE");
		return;
	}
	cli_say("The gateway is %s; its %s is read from %s", json_get_str(report, "upstream"),
	        json_get_str(report, "auth"), json_get_str(report, "secretSource"));
	if (!dry_run)
		cli_say("Next: gatelatch serve, and gatelatch harden");
}

static bool
run(struct cli *cli, struct error *err)
{
	if (cli_has(cli, "upstream-token-file") && cli_has(cli, "upstream-password-file"))
		return error_as(err, REASON_USAGE,
		                "give a token file or a password file, not both");

	autofree char *home = home_find(cli->home, err);
	struct init_options options = {
		.home = home,
		.upstream = cli_value(cli, "upstream"),
		.secret_file = cli_value(cli, "upstream-token-file")
		                   ?: cli_value(cli, "upstream-password-file"),
		.password = cli_has(cli, "upstream-password-file"),
		.openclaw_config = cli_value(cli, "openclaw-config"),
		.listen = cli_value(cli, "listen"),
		.console = cli_value(cli, "console"),
		.sockets = cli_value(cli, "sockets"),
		.gateway_user = cli_value(cli, "gateway-user"),
		.approvers = cli_values(cli, "approver"),
		.force = cli_has(cli, "force"),
		.dry_run = cli_has(cli, "dry-run"),
	};
	json_auto_t *report = home ? host_init(&options, err) : NULL;

	if (!report)
		return false;
	if (cli->json)
		cli_print_json(report);
	else
		tell(report, options.dry_run);
	return true;
}

static const struct flag flags[] = {
	{ "openclaw-config", "FILE", "OpenClaw's config, if it is not in the usual place" },
	{ "upstream", "URL", "the gateway, if not the one in that config" },
	{ "upstream-token-file", "FILE", "a file that holds the gateway's token; - for stdin" },
	{ "upstream-password-file", "FILE", "a file that holds the gateway's password" },
	{ "listen", "HOST:PORT", "where clients connect; port 0 picks a free one" },
	{ "console", "HOST:PORT", "where the approvers' console is served" },
	{ "approver", "USER", "a Unix user who may approve, besides you", .repeats = true },
	{ "gateway-user", "USER", "the Unix user who runs the gateway, if not you" },
	{ "sockets", "DIR", "the sockets' folder; " SYSTEM_SOCKETS " with --gateway-user" },
	{ "force", NULL, "write " CONFIG_FILE " again; keys, policy and log are kept" },
	{ "dry-run", NULL, "say what was found, and write nothing" },
	{ 0 },
};

const struct command init_command = {
	.name = "init",
	.summary = "Find the gateway, and make the config, keys and log",
	.flags = flags,
	.run = run,
};
