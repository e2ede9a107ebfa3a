#include "base/home.h"

#include <libgen.h>
#include <string.h>

#include "base/alloc.h"
#include "base/env.h"

static char *
absolute(const char *path, struct error *err)
{
	autofree char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && here == NULL) {
		error_sys(err, "cannot find the folder %s", path);
		return NULL;
	}
	char *full = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	for (size_t len = strlen(full); len > 1 && full[len - 1] == '/'; len--)
		full[len - 1] = '\0';
	return full;
}

char *
home_find(const char *flag, struct error *err)
{
	const char *named = flag ? flag : env_value("GATELATCH_HOME");
	const char *state = env_value("XDG_STATE_HOME");

	if (named && named[0])
		return absolute(named, err);
	if (!named && state && state[0] == '/')
		return xasprintf("%s/gatelatch", state);
	if (!named && env_value("HOME"))
		return xasprintf("%s/.local/state/gatelatch", env_value("HOME"));
	error_as(err, REASON_USAGE,
	         "no state folder is named; give --home DIR or set GATELATCH_HOME");
	return NULL;
}

char *
home_socket(const char *flag, const char *name)
{
	autofree char *home = home_find(flag, NULL);
	bool named = flag || env_value("GATELATCH_HOME");

	if (home && (named || access(home, F_OK) == 0 || access(SYSTEM_SOCKETS, F_OK) != 0))
		return xasprintf("%s/%s", home, name);
	return xasprintf("%s/%s", SYSTEM_SOCKETS, name);
}

char *
home_installed(const char *relative, struct error *err)
{
	autofree char *program = realpath("/proc/self/exe", NULL);

	if (program == NULL) {
		error_sys(err, "cannot find this program's own path; is /proc mounted?");
		return NULL;
	}
	return xasprintf("%s/%s", dirname(dirname(program)), relative);
}
