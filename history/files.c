/* The files of a workspace that a model loads as instructions or memory. */
#include "base/text.h"
#include "history/state.h"

const char *const core_files[] = {
	"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md", NULL,
};

static bool
fits(struct slice path, const char *const *patterns)
{
	for (size_t i = 0; patterns[i]; i++)
		if (text_match(slice_of(patterns[i]), path))
			return true;
	return false;
}

#define FITS(path, ...) fits(path, (const char *const[]){ __VA_ARGS__, NULL })

/* What other programs keep for themselves, in thousands of files. But a note can have any name. */
static bool
is_left_out(struct slice path)
{
	return !FITS(path, "memory/*") && FITS(path, "*/.*", "*/node_modules", "*/node_modules/*",
	                                       "*/__pycache__", "*/__pycache__/*", "users/*/*/*");
}

bool
path_is_core(struct slice path)
{
	return fits(path, core_files);
}

bool
path_is_note(struct slice path)
{
	return FITS(path, "memory/*.md");
}

bool
path_is_skill(struct slice path)
{
	return FITS(path, "skills/*", ".agents/skills/*");
}

bool
path_is_listed(struct slice path)
{
	return !is_left_out(path) &&
	       (path_is_note(path) || path_is_skill(path) ||
	        FITS(path, "TOOLS.md", "HEARTBEAT.md", "BOOT.md", "users/*/USER.md"));
}

bool
folder_is_listed(struct slice path)
{
	return !is_left_out(path) && !FITS(path, "users/*/*") &&
	       (path_is_skill(path) || FITS(path, "memory", "memory/*", "skills", ".agents",
	                                    ".agents/skills", "users", "users/*"));
}
