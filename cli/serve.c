#include "base/home.h"
#include "cli/cli.h"
#include "gateway/daemon.h"

static bool
serve(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);

	return home && daemon_serve(home, err);
}

const struct command serve_command = {
	.name = "serve",
	.summary = "Run the daemon, until SIGTERM; SIGHUP reloads the policy",
	.run = serve,
};
