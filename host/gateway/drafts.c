#include "host/gateway/drafts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

#define DRAFT_LIFE_MS (30 * SECOND_MS)
#define MAX_OWN 4096

/* OpenClaw's CLI and the gateway both write these, and neither renames one to the config. */
static const char *const shared[] = { "*.bak", "*.bak.*", "*.last-good", "*.lock", "*.log", NULL };

struct drafts
drafts_new(void)
{
	return (struct drafts){ clock_now(), json_object() };
}

bool
drafts_claim(struct drafts *drafts, const char *path)
{
	struct statx info;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_BTIME, &info) < 0) {
		if (json_object_size(drafts->own) >= MAX_OWN)
			json_object_clear(drafts->own);
		json_object_set_new_nocheck(drafts->own, path, json_true());
		return true;
	}
	if (text_match_any(shared, slice_of(path)))
		return true;

	int64_t born = info.stx_btime.tv_sec * SECOND_MS + info.stx_btime.tv_nsec / 1000000;

	return !S_ISREG(info.stx_mode) || born < drafts->since ||
	       born < clock_now() - DRAFT_LIFE_MS || json_object_get(drafts->own, path);
}
