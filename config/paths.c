#include "config/paths.h"

#include "base/alloc.h"
#include "base/path.h"

const char *
config_declare_path(struct config_paths *paths, char *path, const char *secret)
{
	paths->items = xreallocarray(paths->items, paths->count + 1, sizeof(*paths->items));
	paths->items[paths->count++] = (struct config_path){ path, secret };
	return path;
}

bool
config_read_path(struct config_paths *paths, const struct node *node, const char *secret,
                 const char **out, struct error *err)
{
	const char *text = NULL;

	if (!node_text(node, &text, err))
		return false;
	if (!text)
		return true;
	if (!*text)
		return node_error(node, err, "expected a path");

	bool tilde = slice_starts(slice_of(text), "~/");

	if (tilde && !getenv("HOME"))
		return node_error(node, err, "$HOME is not set; write the path in full");
	*out = config_declare_path(
	    paths, tilde ? path_join(getenv("HOME"), &text[2]) : path_join(paths->home, text),
	    secret);
	return true;
}

void
config_paths_free(struct config_paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		free(paths->items[i].path);
	free(paths->items);
}
