#include "host/harden/release.h"

#define MAX_SKIPS 7

/* Oldest first. A later release that is not listed gets every setting, if it accepts them. */
static const struct {
	const char *name;
	const char *skips[MAX_SKIPS + 1];
} releases[] = {
	/* Its Code Mode has no executor but QuickJS. */
	{ "2026.9.1", { "tools.codeMode" } },
};

bool
release_check(const char *release, struct error *err)
{
	return strverscmp(release, releases[0].name) >= 0 ||
	       error_set(err,
	                 "gatelatch cannot harden OpenClaw %s; update it to %s or later, with "
	                 "`openclaw update`",
	                 release, releases[0].name);
}

const char *const *
release_skips(const char *release)
{
	static const char *const none[] = { NULL };

	for (size_t i = 0; i < COUNT(releases); i++)
		if (slice_is(slice_of(release), releases[i].name))
			return releases[i].skips;
	return none;
}
