#include "base/path.h"

#include <libgen.h>

#include "base/buf.h"

char *
path_join(const char *folder, const char *name)
{
	autofree char *whole = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	struct slice rest = slice_of(whole), step;
	struct buf out = { 0 };

	if (whole[0] == '/')
		buf_putc(&out, '/');
	while (slice_split(&rest, '/', &step)) {
		if (step.len == 0 || slice_is(step, "."))
			continue;
		if (out.len > 0 && !slice_ends(buf_slice(&out), "/"))
			buf_putc(&out, '/');
		buf_add(&out, step);
	}
	return out.len ? buf_take(&out) : xstrdup(".");
}

char *
path_absolute(const char *name)
{
	autofree char *here = getcwd(NULL, 0);

	return path_join(here ? here : ".", name);
}

char *
path_parent(const char *path)
{
	autofree char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

bool
path_within(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	if (strncmp(path, folder, len) != 0)
		return false;
	return path[len] == '\0' || path[len] == '/' || strcmp(folder, "/") == 0;
}
