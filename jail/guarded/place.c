#include "jail/guarded/place.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"

/* Names and links that one path may cost. It also bounds the recursion. */
#define MAX_HOPS 200

static char *real_path(const char *path, bool follow, int *hops);

/* Without links, though it may be missing. NULL in /proc, where "self" would be the keeper. */
static char *
real_folder(const char *path, int *hops)
{
	autoclose int fd = open_exact(AT_FDCWD, path, 0);
	autofree char *real = NULL;

	if (fd >= 0 || (errno == ENOENT && !strstr(path, "/../")))
		real = path_normal("/", path);
	else if (errno == ELOOP)
		real = real_path(path, true, hops);
	return real && !path_within(real, "/proc") ? TAKE(real) : NULL;
}

/* The path with no link or dots in it, but perhaps a link at its end; or NULL. */
static char *
real_path(const char *path, bool follow, int *hops)
{
	autofree char *parent = xstrdup(path);
	char target[PATH_MAX];

	for (size_t len = strlen(parent); len > 1 && parent[len - 1] == '/'; len--)
		parent[len - 1] = '\0';

	char *slash = strrchr(parent, '/');
	autofree char *name = xstrdup(&slash[1]);

	if (--*hops < 0 || (!follow && (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)))
		return NULL;
	slash[1] = '\0';

	autofree char *folder = real_folder(parent, hops);
	autofree char *whole = folder ? path_normal(folder, name) : NULL;

	if (!whole || !follow || !link_read(whole, target))
		return TAKE(whole);
	autofree char *next = xasprintf("%s/%s", target[0] == '/' ? "" : folder, target);

	return real_path(next, true, hops);
}

static const struct source *
innermost(const struct sources *sources, const char *path, bool *holds_mount)
{
	const struct source *found = NULL;

	for (size_t i = 0; i < sources->count; i++) {
		if (path_within(path, sources->items[i].target))
			found = &sources->items[i];
		else if (path_within(sources->items[i].target, path))
			*holds_mount = true;
	}
	return found;
}

/* A filesystem that ignores case may also take a letter beyond ASCII for one within it. */
static bool
is_kept_by_another_name(const struct source *source, const char *name)
{
	const char *const *kept = source->guard->except;
	struct stat ours;
	struct stat theirs;
	bool ascii = true;

	for (const char *at = name; *at; at++)
		ascii &= (unsigned char)*at < 0x80;
	if (ascii || fstatat(source->fd, name, &ours, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	for (size_t i = 0; kept[i]; i++)
		if (fstatat(source->fd, kept[i], &theirs, AT_SYMLINK_NOFOLLOW) == 0 &&
		    theirs.st_ino == ours.st_ino && theirs.st_dev == ours.st_dev)
			return true;
	return false;
}

/* below starts at the mount's root, and is empty for that itself. */
static bool
open_place(struct place *place, const struct source *source, char *below)
{
	autofree char *first = slice_dup(slice_at(below, strcspn(below, "/")));
	char *slash = strrchr(below, '/');
	const char *name = slash ? &slash[1] : below;

	if (strlen(name) > NAME_MAX || jail_mount_keeps(source->guard, first) ||
	    is_kept_by_another_name(source, first))
		return false;
	snprintf(place->name, sizeof(place->name), "%s", name[0] ? name : ".");
	place->folder_only = !slash && jail_mount_wants_folder(source->guard, name);
	if (slash)
		*slash = '\0';
	place->folder = slash ? open_exact(source->fd, below, RESOLVE_BENEATH)
	                      : fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
	place->missing = place->folder < 0 && errno == ENOENT;
	return place->folder >= 0;
}

bool
place_find(struct place *place, const struct sources *sources, const char *path, bool follow)
{
	autofree char *real = real_path(path, follow, &(int){ MAX_HOPS });
	const struct source *source = real ? innermost(sources, real, &place->holds_mount) : NULL;

	if (!source || !source->guard || !slice_copy(slice_of(real), place->path, PATH_MAX))
		return false;
	char *below = &real[strlen(source->target)];

	return open_place(place, source, &below[below[0] == '/']);
}

void
place_demand_folder(struct place *place)
{
	size_t len = strlen(place->name);

	if (place->name[len - 1] != '/')
		memcpy(&place->name[len], "/", sizeof("/"));
}

void
place_close(struct place *place)
{
	fd_close(&place->folder);
}
