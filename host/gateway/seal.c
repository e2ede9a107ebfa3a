#include "host/gateway/seal.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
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

bool
seal_open(struct seal *seal, const char *draft, const char *path)
{
	autoclose int folder = open_parent(draft);

	seal->path = xstrdup(path);
	seal->draft =
	    openat(folder, last_name(draft), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fstat(seal->draft, &seal->info) < 0 || !S_ISREG(seal->info.st_mode))
		return false;
	return fd_read_all(seal->draft, OPENCLAW_MAX_FILE, &seal->content, NULL);
}

static bool
is_as_judged(const struct seal *seal)
{
	CLEANUP(buf_wipe) struct buf now = { 0 };

	return lseek(seal->draft, 0, SEEK_SET) == 0 &&
	       fd_read_all(seal->draft, OPENCLAW_MAX_FILE, &now, NULL) &&
	       slice_eq(buf_slice(&now), buf_slice(&seal->content));
}

static bool
is_in_place(const struct seal *seal)
{
	struct stat info;

	return lstat(seal->path, &info) == 0 && info.st_ino == seal->info.st_ino &&
	       info.st_dev == seal->info.st_dev;
}

bool
seal_place(struct seal *seal, const char *draft, bool link, unsigned flags)
{
	autoclose int from = open_parent(draft);
	autoclose int to = open_parent(seal->path);
	struct stat former;

	seal->former = open_exact(AT_FDCWD, seal->path, 0);
	if (fstat(seal->former, &former) == 0)
		seal->info.st_mode = former.st_mode;
	if ((link ? linkat(from, last_name(draft), to, last_name(seal->path), 0)
	          : renameat2(from, last_name(draft), to, last_name(seal->path), flags)) < 0)
		return false;
	seal->swapped = !is_in_place(seal);
	return true;
}

bool
seal_replaced(const struct seal *seal, struct slice content)
{
	autofree char *link = xasprintf("/proc/self/fd/%d", seal->former);
	CLEANUP(buf_wipe) struct buf former = { 0 };

	return file_read(link, OPENCLAW_MAX_FILE, &former, NULL) &&
	       slice_eq(buf_slice(&former), content);
}

bool
seal_advance(struct seal *seal, bool now, struct error *err)
{
	/* Only its operator can have put another file there. */
	bool superseded = !seal->swapped && !is_in_place(seal);

	if (seal->done || !(now || superseded || seal->swapped || !is_as_judged(seal)))
		return true;
	seal->done = true;
	seal->due = clock_steady() + LINGER_MS;
	if (superseded)
		return true;
	return file_replace(seal->path, buf_slice(&seal->content), seal->info.st_mode & 0777,
	                    err) &&
	       (lchown(seal->path, seal->info.st_uid, (gid_t)-1) == 0 ||
	        error_sys(err, "cannot give %s to its owner", seal->path));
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
	fd_close(&seal->draft);
	fd_close(&seal->former);
}
