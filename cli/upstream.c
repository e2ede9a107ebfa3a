#include "cli/cli.h"

static bool
rotate(struct cli *cli, struct error *err)
{
	if (!cli_confirm(cli, "Replace the gateway's token, and disconnect all who use it?", err))
		return false;

	json_auto_t *result = cli_call(cli, "upstream.rotate",
	                               json_pack("{sb}", "insist", cli_has(cli, "insist")), err);

	if (!result)
		return false;
	json_object_set_new(result, "rotated", json_true());
	if (cli->json)
		cli_print_json(result);
	else
		cli_say("The gateway has a new token, and old copies no longer work. Paired "
		        "devices keep "
		        "their own; `gatelatch doctor` lists those with admin.");
	return true;
}

static const struct flag rotate_flags[] = {
	{ "insist", NULL, "do it even during a lockdown" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ .name = "rotate",
	  .summary = "Replace the gateway's own token, so that old copies stop working",
	  .flags = rotate_flags,
	  .run = rotate },
	{ 0 },
};

const struct command upstream_command = {
	.name = "upstream",
	.summary = "Manage the gateway behind gatelatch",
	.subcommands = subcommands,
};
