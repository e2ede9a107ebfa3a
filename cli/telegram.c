#include "config/telegram.h"
#include "base/home.h"
#include "base/user.h"
#include "cli/cli.h"

/* A program of its own does the work, since libcurl would slow the start of every command. */
static bool
setup(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	autofree char *program = home ? home_installed("libexec/gatelatch-enrol", err) : NULL;
	autofree char *user = user_name(getuid());

	if (!program)
		return false;
	execl(program, program, home, cli->operands[0] ?: user,
	      cli_value(cli, "api-root") ?: TELEGRAM_API_ROOT, (char *)NULL);
	return error_sys(err, "cannot run %s", program);
}

static const struct flag setup_flags[] = {
	{ "api-root", "URL", "a Bot API server of your own" },
	{ 0 },
};

static const struct command subcommands[] = {
	{ "setup", "[NAME]", "Connect a new bot, and learn the id of the approver NAME",
	  setup_flags, setup },
	{ 0 },
};

const struct command telegram_command = {
	.name = "telegram",
	.summary = "Approve from a phone, through gatelatch's own bot",
	.subcommands = subcommands,
};
