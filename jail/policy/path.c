#include "jail/policy/path.h"

#include <ctype.h>

#include "base/alloc.h"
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

/* The letters that Unicode's case folding turns into ASCII. None gets longer. */
static const struct {
	const char *letter;
	const char *folded;
} foldings[] = {
	{ "\u017f", "s" },   { "\u212a", "k" },  { "\u00df", "ss" }, { "\u1e9e", "ss" },
	{ "\ufb00", "ff" },  { "\ufb01", "fi" }, { "\ufb02", "fl" }, { "\ufb03", "ffi" },
	{ "\ufb04", "ffl" }, { "\ufb05", "st" }, { "\ufb06", "st" },
};

/* Moves *text past its first letter, if that is one of them. */
static const char *
take_folding(const char **text)
{
	for (size_t i = 0; (unsigned char)**text >= 0x80 && i < COUNT(foldings); i++) {
		size_t len = strlen(foldings[i].letter);

		if (strncmp(*text, foldings[i].letter, len) == 0) {
			*text += len;
			return foldings[i].folded;
		}
	}
	return NULL;
}

char *
path_folded(const char *text)
{
	char *copy = xstrdup(text);
	char *end = copy;

	while (*text) {
		const char *folded = take_folding(&text);

		if (folded)
			end = stpcpy(end, folded);
		else
			*end++ = (char)tolower((unsigned char)*text++);
	}
	*end = '\0';
	return copy;
}
