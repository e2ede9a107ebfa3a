#include "base/home.h"
#include "cli/cli.h"
#include "gateway/daemon.h"

static bool
serve(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);

	if (home && daemon_serve(home, err))
		return true;
	daemon_rank_error();
	return false;
}

const struct command serve_command = {
	.name = "serve",
	.summary = "Run the daemon, until SIGTERM; SIGHUP reloads the policy",
	.run = serve,
};
