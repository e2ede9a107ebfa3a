#include "jail/vm/host/nodes.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "jail/channel.h"

struct known {
	uint64_t id;
	uint64_t folder;
	char *name;
	uint64_t lookups; /* that the guest has yet to forget */
	unsigned opens;
	int fd; /* while it is open, so that it can be found without a name; else -1 */
};

static void *tree;

static int
by_id(const void *a, const void *b)
{
	uint64_t one = ((const struct known *)a)->id, other = ((const struct known *)b)->id;

	return (one > other) - (one < other);
}

static struct known *
known_as(uint64_t id)
{
	struct known **slot = tfind(&(struct known){ id }, &tree, by_id);

	return slot ? *slot : NULL;
}

/* A file in another mount has other rights, and an inode's number is used again. */
static uint64_t
identify(const char *path, int flags, struct statx *info)
{
	uint64_t id = 0;

	if (statx(AT_FDCWD, path, flags, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, info) < 0)
		return 0;

	const uint64_t parts[] = { info->stx_mnt_id,        info->stx_dev_minor,
		                   info->stx_mode & S_IFMT, (uint64_t)info->stx_btime.tv_sec,
		                   info->stx_btime.tv_nsec, info->stx_ino };

	for (size_t i = 0; i < COUNT(parts); i++)
		id = id * 0x9e3779b97f4a7c15 + parts[i];
	return id;
}

/* Built from its end, which also ends a walk through folders that have come to hold each other. */
static bool
spell(uint64_t folder, const char *name, char out[PATH_MAX])
{
	size_t start = PATH_MAX - 1;

	for (out[start] = '\0';;) {
		const struct known *above = known_as(folder);
		size_t len = strlen(name);

		errno = len >= start ? ENAMETOOLONG : ESTALE;
		if (len >= start || (!above && folder != FUSE_ROOT_ID))
			return false;
		start -= len + 1;
		out[start] = '/';
		memcpy(&out[start + 1], name, len);
		if (!above)
			break;
		name = above->name;
		folder = above->folder;
	}
	memmove(out, &out[start], PATH_MAX - start);
	return true;
}

static bool
is_in_place(const struct known *known, char path[PATH_MAX], struct statx *info)
{
	return spell(known->folder, known->name, path) &&
	       identify(path, AT_SYMLINK_NOFOLLOW, info) == known->id;
}

/* The host may have moved the folder, and put another in its place. */
bool
nodes_path(uint64_t folder, const char *name, char out[PATH_MAX])
{
	const struct known *known = known_as(folder);
	struct statx info;

	if (!known || is_in_place(known, out, &info))
		return spell(folder, name, out);
	errno = ESTALE;
	return false;
}

bool
nodes_find(uint64_t id, struct found *found)
{
	const struct known *known = known_as(id);

	*found = (struct found){ "/", AT_SYMLINK_NOFOLLOW };
	if (id == FUSE_ROOT_ID)
		return identify(found->path, found->flags, &found->info) != 0;
	if (known && is_in_place(known, found->path, &found->info))
		return true;
	errno = ESTALE;
	if (!known || known->fd < 0)
		return false;
	snprintf(found->path, sizeof(found->path), "/proc/self/fd/%d", known->fd);
	found->flags = 0;
	return identify(found->path, found->flags, &found->info) != 0;
}

uint64_t
nodes_learn(uint64_t folder, const char *name, uint64_t lookups, struct statx *info)
{
	char path[PATH_MAX];
	uint64_t id =
	    nodes_path(folder, name, path) ? identify(path, AT_SYMLINK_NOFOLLOW, info) : 0;
	struct known *known = known_as(id);

	if (id == 0 || (!known && lookups == 0))
		return id;
	if (!known) {
		known = NEW(struct known);
		*known = (struct known){ id, .fd = -1 };
		if (!tsearch(known, &tree, by_id))
			abort();
	}
	free(known->name);
	known->name = xstrdup(name);
	known->folder = folder;
	known->lookups += lookups;
	return id;
}

void
nodes_release(uint64_t id, uint64_t lookups)
{
	struct known *known = known_as(id);

	if (!known || (known->lookups -= lookups) > 0)
		return;
	tdelete(known, &tree, by_id);
	fd_close(&known->fd);
	free(known->name);
	free(known);
}

void
nodes_opened(uint64_t id, int fd)
{
	struct known *known = known_as(id);

	if (known && known->opens++ == 0)
		known->fd = dup(fd);
}

void
nodes_closed(uint64_t id)
{
	struct known *known = known_as(id);

	if (known && --known->opens == 0)
		fd_close(&known->fd);
}
