#include "config/release.h"

#include <ctype.h>

#include "base/embed.h"
#include "base/scan.h"

#define NAME_MAX_LEN 40

EMBED(releases_text, "plugin/releases.json")

/* Oldest first. */
static json_t *
releases(void)
{
	static json_t *all;

	return all ?: (all = json_loads(releases_text().ptr, 0, NULL));
}

const json_t *
release_find(struct slice name)
{
	autofree char *wanted = slice_dup(name);
	const char *known;
	json_t *release;

	json_object_foreach (releases(), known, release) {
		size_t line = (size_t)(strrchr(known, '.') + 1 - known);

		/* Such a line gets only fixes. */
		if (strcmp(wanted, known) == 0 ||
		    (json_is_true(json_object_get(release, "extendedStable")) &&
		     strncmp(wanted, known, line) == 0 && strverscmp(wanted, known) > 0))
			return release;
	}
	return NULL;
}

bool
release_check(struct slice name, struct error *err)
{
	const char *oldest = json_object_iter_key(json_object_iter(releases()));
	autofree char *given = slice_dup(name);

	return !isdigit((unsigned char)given[0]) || strverscmp(given, oldest) >= 0 ||
	       error_set(err,
	                 "OpenClaw %s is too old for gatelatch; update it to %s or later, with "
	                 "`openclaw update`",
	                 given, oldest);
}

const char *
release_newest(void)
{
	const char *name, *last = NULL;
	json_t *release;

	json_object_foreach (releases(), name, release)
		last = name;
	return last;
}

bool
release_has_template(const char *hash)
{
	const char *name, *file;
	json_t *release, *known;

	json_object_foreach (releases(), name, release)
		json_object_foreach (json_object_get(release, "templates"), file, known)
			if (slice_is(json_slice(known), hash))
				return true;
	return false;
}

struct slice
release_in_hello(struct slice hello)
{
	struct slice name = scan_plain(scan_get(scan_get(hello, "server"), "version"));

	for (size_t i = 0; i < name.len; i++)
		if (!isalnum((unsigned char)name.ptr[i]) && !strchr(".-+", name.ptr[i]))
			return NO_SLICE;
	return name.len <= NAME_MAX_LEN ? name : NO_SLICE;
}
