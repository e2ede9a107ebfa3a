#include "jail/policy/path.h"

#include "base/text.h"

static void
add_names(struct buf *out, const char *path)
{
	struct slice rest = slice_of(path);
	struct slice name;

	while (slice_split(&rest, '/', &name)) {
		if (slice_is(name, "..")) {
			size_t len = out->len;

			while (len > 0 && out->data[--len] != '/')
				continue;
			buf_truncate(out, len);
		} else if (name.len > 0 && !slice_is(name, ".")) {
			buf_putc(out, '/');
			buf_add(out, name);
		}
	}
}

char *
path_normal(const char *folder, const char *path)
{
	struct buf out = { 0 };

	if (path[0] != '/')
		add_names(&out, folder);
	add_names(&out, path);
	if (out.len == 0)
		buf_putc(&out, '/');
	return buf_take(&out);
}

bool
path_overlaps(const char *pattern, const char *path)
{
	struct slice patterns = slice_of(pattern);
	struct slice names = slice_of(path);
	struct slice wanted;
	struct slice name;

	if (strcmp(pattern, "/") == 0 || strcmp(path, "/") == 0)
		return true;
	while (slice_split(&patterns, '/', &wanted) && slice_split(&names, '/', &name))
		if (!text_match(wanted, name))
			return false;
	return true;
}
