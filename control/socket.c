#include "control/socket.h"

#include <sys/stat.h>

#include "base/rpc.h"

static bool
set_access(const struct config *config, const char *path, struct error *err)
{
	bool grouped = config->socket_group != NO_GROUP;
	bool shared = strcmp(config->sockets, config->home) != 0;

	if (grouped && chown(path, (uid_t)-1, config->socket_group) != 0)
		return error_sys(
		    err, "cannot give %s to sockets.group; is the daemon's user in it?", path);
	return chmod(path, grouped  ? 0660
	                   : shared ? 0666
	                            : 0600) == 0 ||
	       error_sys(err, "cannot set the mode of %s", path);
}

int
local_listen(const struct config *config, const char *path, struct error *err)
{
	autoclose int fd = rpc_listen(path, err);

	return fd >= 0 && set_access(config, path, err) ? take_fd(&fd) : -1;
}
