#include "gateway/hardened.h"

#include "base/file.h"
#include "base/path.h"
#include "gateway/plugin.h"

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
