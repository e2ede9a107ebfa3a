/*
 * Git repositories in the folders that an agent can write. git on the host runs what their config
 * and hooks say. The plugin keeps git at the root out of them, but a person may step inside.
 */
#include <fts.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/doctor/exam.h"
#include "host/workspaces.h"

static bool
has_entry(const char *folder, const char *name)
{
	autofree char *path = path_join(folder, name);
	struct stat info;

	return lstat(path, &info) == 0;
}

/* git also takes the folder that it is run in for a repository, if that looks like one. */
static bool
is_repository(const char *folder)
{
	return has_entry(folder, ".git") ||
	       (has_entry(folder, "HEAD") &&
	        (has_entry(folder, "objects") || has_entry(folder, "commondir")));
}

/* These are read-only in a jail, or hold its /tmp. */
static bool
is_spared(const char *name)
{
	return strcmp(name, ".git") == 0 || strcmp(name, ".openclaw") == 0 ||
	       strcmp(name, ".agents") == 0 || strcmp(name, "skills") == 0 ||
	       strcmp(name, "hooks") == 0 || strcmp(name, "users") == 0;
}

static void
search(const char *workspace, const json_t *workspaces, json_t *in_memory, json_t *elsewhere)
{
	autofree char *memory = path_join(workspace, "memory");
	FTS *tree = fts_open((char *[]){ (char *)workspace, NULL },
	                     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || entry->fts_level == FTS_ROOTLEVEL)
			continue;
		if ((entry->fts_level == 1 && is_spared(entry->fts_name)) ||
		    json_has_str(workspaces, entry->fts_path)) {
			fts_set(tree, entry, FTS_SKIP);
		} else if (is_repository(entry->fts_path)) {
			json_array_append_new(path_within(entry->fts_path, memory) ? in_memory
			                                                           : elsewhere,
			                      json_text(slice_of(entry->fts_path)));
			fts_set(tree, entry, FTS_SKIP);
		}
	}
	fts_close(tree);
}

static void
report(struct exam *exam, enum severity severity, const json_t *found, const char *fix)
{
	autobuf struct buf names = { 0 };

	list_names(&names, found);
	if (json_array_size(found) > 0)
		exam_find(
		    exam, severity, "agent-repository", fix,
		    "the agent can write the config and hooks of these git repositories, which "
		    "git on the host would run: %s",
		    buf_str(&names));
}

void
check_repositories(struct exam *exam)
{
	json_auto_t *workspaces = workspaces_find(exam->oc);
	json_auto_t *in_memory = json_array();
	json_auto_t *elsewhere = json_array();

	for (size_t i = 0; i < json_array_size(workspaces); i++)
		search(json_string_value(json_array_get(workspaces, i)), workspaces, in_memory,
		       elsewhere);
	report(exam, SERIOUS, in_memory,
	       "move them out of the workspace before you run git there; memory needs none");
	report(
	    exam, WARNING, elsewhere,
	    "run git in them only in a jail, and keep them out of the workspace's own repository");
}
