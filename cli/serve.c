#include "audit/store.h"
#include "base/home.h"
#include "base/say.h"
#include "cli/cli.h"
#include "config/config.h"
#include "daemon/supervisor/start.h"

/* A cut store would crash the core, which could then not say why. */
static bool
store_opens(const char *home, struct error *err)
{
	struct store *store = store_open_reader(home, err);
	bool opened = store != NULL;

	store_close(store);
	return opened;
}

static bool
serve(struct cli *cli, struct error *err)
{
	autofree char *home = home_find(cli->home, err);
	CLEANUP(config_cleanup) struct config *config = home ? config_load(home, err) : NULL;

	if (config && store_opens(home, err))
		start_supervisor(home, config->confined, err);
	daemon_rank_error();
	return false;
}

const struct command serve_command = {
	.name = "serve",
	.summary = "Run the daemon, until SIGTERM; SIGHUP reloads the policy",
	.run = serve,
};
