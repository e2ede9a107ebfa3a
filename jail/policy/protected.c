#include "jail/policy/protected.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "config/openclaw.h"
#include "jail/policy/path.h"

static const char *const openclaw_secrets[] = {
	"openclaw.json",
	"openclaw.json.*",
	".env",
	"gateway.token",
	"secrets.json",
	"credentials",
	"identity",
	"devices",
	"agents/*/agent",
	"agents/*/sessions",
	"state/openclaw.sqlite",
	"state/openclaw.sqlite-*",
};

/* Follows symlinks as far as the path exists. */
static char *
resolve(const char *path)
{
	autofree char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);
	autofree char *whole = path_normal(cwd ? cwd : "/", path);
	char *real = realpath(path, NULL);

	for (size_t len = strlen(whole); !real && len > 0; len--) {
		if (whole[len] != '/')
			continue;
		autofree char *head = slice_dup(slice_at(whole, len));
		autofree char *real_head = realpath(head, NULL);

		if (real_head)
			real = path_normal(real_head, &whole[len + 1]);
	}
	return real ? real : TAKE(whole);
}

static void
push(struct protected_set *set, char *pattern, const char *what)
{
	set->paths = xreallocarray(set->paths, set->count + 1, sizeof(*set->paths));
	set->paths[set->count].pattern = pattern;
	set->paths[set->count++].what = what;
}

void
protected_add(struct protected_set *set, const char *path, const char *what)
{
	if (path && path[0])
		push(set, resolve(path), what);
}

void
protected_add_openclaw(struct protected_set *set, const char *folder)
{
	static const char what[] = "the gateway's config and credentials";
	autofree char *real = resolve(folder);

	for (size_t i = 0; i < COUNT(openclaw_secrets); i++) {
		char *path = path_normal(real, openclaw_secrets[i]);
		struct stat info;

		if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode))
			protected_add(set, path, what);
		push(set, path, what);
	}
}

void
protected_add_openclaw_config(struct protected_set *set, const char *file)
{
	autofree char *folder = path_parent(file);
	autofree char *backups = xasprintf("%s.*", file);

	protected_add(set, file, "the gateway's config");
	protected_add(set, backups, "backups of the gateway's config");
	protected_add_openclaw(set, folder);
}

void
protected_add_openclaw_files(struct protected_set *set, const struct openclaw *oc)
{
	json_auto_t *files = openclaw_files(oc);

	for (size_t i = 0; i < json_array_size(files); i++)
		protected_add(set, json_string_value(json_array_get(files, i)),
		              "a part of the gateway's config, or its secrets");
}

void
protected_free(struct protected_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->paths[i].pattern);
	free(set->paths);
	free(set->inodes);
	*set = (struct protected_set){ 0 };
}

static bool
refuse(const struct protected_path *path, const char *source, struct error *err)
{
	return error_as(err, REASON_PROTECTED,
	                "a jail may not mount %s, which would expose %s (%s); mount a folder that "
	                "neither holds that nor lies in it",
	                source, path->what, path->pattern);
}

static bool
is_hidden(const struct protected_path *path, const char *source, const char *const *hidden)
{
	for (size_t i = 0; hidden && hidden[i]; i++) {
		autofree char *folder = xasprintf("%s/%s", source, hidden[i]);

		if (path_within(path->pattern, folder))
			return true;
	}
	return false;
}

bool
protected_check(const struct protected_set *set, const char *source, const char *const *hidden,
                struct error *err)
{
	for (size_t i = 0; i < set->count; i++)
		if (path_overlaps(set->paths[i].pattern, source) &&
		    !is_hidden(&set->paths[i], source, hidden))
			return refuse(&set->paths[i], source, err);
	return true;
}

static void
find_inodes(struct protected_set *set, size_t index)
{
	autofree char *copy = xstrdup(set->paths[index].pattern);
	struct stat info;

	for (char *at = copy; strcmp(at, "/") != 0; at = dirname(at)) {
		if (stat(at, &info) < 0)
			continue;
		set->inodes =
		    xreallocarray(set->inodes, set->inode_count + 1, sizeof(*set->inodes));
		set->inodes[set->inode_count++] =
		    (struct protected_inode){ info.st_dev, info.st_ino, index };
	}
}

bool
protected_check_aliases(struct protected_set *set, const char *source, const char *const *hidden,
                        struct error *err)
{
	bool looked = set->inode_count > 0;
	struct stat info;

	if (!protected_check(set, source, hidden, err))
		return false;
	if (stat(source, &info) < 0)
		return true;
	for (size_t i = 0; !looked && i < set->count; i++)
		find_inodes(set, i);
	for (size_t i = 0; i < set->inode_count; i++)
		if (set->inodes[i].device == info.st_dev && set->inodes[i].number == info.st_ino &&
		    !is_hidden(&set->paths[set->inodes[i].path], source, hidden))
			return refuse(&set->paths[set->inodes[i].path], source, err);
	return true;
}
