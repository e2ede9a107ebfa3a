#include "config/hardened.h"

#include "base/file.h"
#include "base/path.h"

#define HARDENED_FILE "hardened"

bool
hardened_mark(const char *home, bool hardened, struct error *err)
{
	autofree char *path = path_join(home, HARDENED_FILE);

	if (hardened)
		return file_replace(
		    path, SLICE("While this file exists, agent turns need gatelatch's plugin.\n"),
		    0600, err);
	return unlink(path) == 0 || errno == ENOENT || error_sys(err, "cannot remove %s", path);
}

bool
is_hardened(const struct config *config)
{
	autofree char *path = path_join(config->home, HARDENED_FILE);

	/* When in doubt it is hardened, which is the stricter answer. */
	return access(path, F_OK) == 0 || errno != ENOENT;
}

const char *
hardened_warning(const struct config *config)
{
	if (is_hardened(config))
		return NULL;
	if (config->upstream.allow_unjailed_turns)
		return "upstream.allowUnjailedTurns is set, so a token that can chat can reach the "
		       "host and the gateway's own token until you run `gatelatch harden`";
	return "agent turns are refused until you run `gatelatch harden`, which jails their tools";
}
