#include "host/gateway/seal.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "config/openclaw.h"
#include "jail/channel.h"
#include "jail/kernel.h"

/*
 * OpenClaw watches its config by inode. It loses track if a number comes back, or if it misses the
 * second of two quick renames. Closing the old files later prevents one, and mends the other.
 */
#define LINGER_MS SECOND_MS

/* The gateway's jails could turn a folder on the way into a link. */
static int
open_parent(const char *path)
{
	autofree char *parent = path_parent(path);

	return open_exact(AT_FDCWD, parent, 0);
}

static const char *
last_name(const char *path)
{
	return strrchr(path, '/') + 1;
}

static char *
path_of_fd(int fd)
{
	return xasprintf("/proc/self/fd/%d", fd);
}

bool
seal_open(struct seal *seal, const char *draft, const char *path)
{
	autoclose int folder = open_parent(draft);

	seal->path = xstrdup(path);
	seal->draft =
	    openat(folder, last_name(draft), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fstat(seal->draft, &seal->info) == 0 && S_ISREG(seal->info.st_mode) &&
	       fd_read_all(seal->draft, OPENCLAW_MAX_FILE, &seal->content, NULL);
}

/* Beforehand, or the gateway could fill the disk to keep its draft in place. */
static bool
make_copy(struct seal *seal)
{
	struct stat model = seal->info;

	seal->folder = open_parent(seal->path);
	seal->former = open_entry(seal->folder, last_name(seal->path));
	if (fstat(seal->former, &model) < 0 || !S_ISREG(model.st_mode))
		model = seal->info;
	seal->copy = openat(seal->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	/* The daemon's user may read the config through its group. */
	(void)!fchown(seal->copy, model.st_uid, model.st_gid);
	return seal->copy >= 0 && fchmod(seal->copy, model.st_mode & 0777) == 0 &&
	       fd_write_all(seal->copy, buf_slice(&seal->content), NULL) && fsync(seal->copy) == 0;
}

/* Whether its name now leads to another file, or to none. */
static bool
is_replaced(const struct seal *seal)
{
	struct stat info;

	if (fstatat(seal->folder, last_name(seal->path), &info, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT;
	return info.st_ino != seal->info.st_ino;
}

bool
seal_place(struct seal *seal, const char *draft, bool link, unsigned flags)
{
	autoclose int from = open_parent(draft);
	const char *name = last_name(seal->path);

	if (!make_copy(seal) ||
	    (link ? linkat(from, last_name(draft), seal->folder, name, 0)
	          : renameat2(from, last_name(draft), seal->folder, name, flags)) < 0)
		return false;
	seal->swapped = is_replaced(seal);
	return true;
}

static bool
holds(int fd, struct slice content)
{
	autofree char *path = path_of_fd(fd);
	CLEANUP(buf_wipe) struct buf now = { 0 };

	return file_read(path, OPENCLAW_MAX_FILE, &now, NULL) && slice_eq(buf_slice(&now), content);
}

bool
seal_replaced(const struct seal *seal, struct slice content)
{
	return holds(seal->former, content);
}

/* No jail may open a file of such a name at a workspace's root. */
static bool
place_copy(const struct seal *seal)
{
	autofree char *copy = path_of_fd(seal->copy);
	char random[13];

	random_name(random, sizeof(random));

	autofree char *name = xasprintf(".gatelatch-%s", random);

	if (linkat(AT_FDCWD, copy, seal->folder, name, AT_SYMLINK_FOLLOW) < 0)
		return false;
	if (renameat(seal->folder, name, seal->folder, last_name(seal->path)) == 0)
		return true;
	unlinkat(seal->folder, name, 0);
	return false;
}

bool
seal_advance(struct seal *seal, bool now, struct error *err)
{
	if (seal->done)
		return true;
	/* Only its operator can have put another file there since. */
	if (seal->swapped || !is_replaced(seal)) {
		if (!now && !seal->swapped && holds(seal->draft, buf_slice(&seal->content)))
			return true;
		if (!place_copy(seal))
			return error_sys(err,
			                 "cannot take %s from the gateway; check what it holds",
			                 seal->path);
	}
	seal->done = true;
	seal->due = clock_steady() + LINGER_MS;
	return true;
}

bool
seal_is_over(const struct seal *seal)
{
	return seal->done && clock_steady() >= seal->due;
}

void
seal_close(struct seal *seal)
{
	free(seal->path);
	buf_wipe(&seal->content);
	fd_close(&seal->folder);
	fd_close(&seal->draft);
	fd_close(&seal->copy);
	fd_close(&seal->former);
}
