/* The files of a workspace that a model loads as instructions or memory. */
#include "base/text.h"
#include "history/state.h"

const char *const core_files[] = {
	"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md", NULL,
};

#define FITS(path, ...) text_match_any((const char *const[]){ __VA_ARGS__, NULL }, path)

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
	return text_match_any(core_files, path);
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
