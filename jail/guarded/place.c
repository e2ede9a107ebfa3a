#include "jail/guarded/place.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"

#define MAX_HOPS 40

/* Without links. NULL if it is missing, or in /proc, where "self" would be the keeper. */
static char *
real_folder(const char *path)
{
	autoclose int fd = open_exact(AT_FDCWD, path, 0);
	autofree char *real = fd >= 0 ? path_normal("/", path) : NULL;

	if (fd < 0 && errno == ELOOP && (fd = open_without_magic(path)) >= 0) {
		autofree char *link = xasprintf("self/fd/%d", fd);
		char text[PATH_MAX];

		real = link_read(link, text) ? xstrdup(text) : NULL;
	}
	return real && !path_within(real, "/proc") ? TAKE(real) : NULL;
}

/* The path with no link or dots in it, but perhaps a link at its end; or NULL. */
static char *
real_path(const char *path, bool follow, int hops)
{
	autofree char *parent = xstrdup(path);
	char target[PATH_MAX];

	for (size_t len = strlen(parent); len > 1 && parent[len - 1] == '/'; len--)
		parent[len - 1] = '\0';

	char *slash = strrchr(parent, '/');
	autofree char *name = xstrdup(&slash[1]);

	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return follow ? real_folder(parent) : NULL;
	slash[1] = '\0';

	autofree char *folder = real_folder(parent);
	autofree char *whole = folder ? path_normal(folder, name) : NULL;

	if (!whole || !follow || !link_read(whole, target))
		return TAKE(whole);
	autofree char *next = xasprintf("%s/%s", target[0] == '/' ? "" : folder, target);

	return hops < MAX_HOPS ? real_path(next, true, hops + 1) : NULL;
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
	return place->folder >= 0;
}

bool
place_find(struct place *place, const struct sources *sources, const char *path, bool follow)
{
	autofree char *real = real_path(path, follow, 0);
	const struct source *source = real ? innermost(sources, real, &place->holds_mount) : NULL;

	if (!source || !source->guard)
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
