#include "audit/store/anchor.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define PREFIX "anchor."
#define BIRTH_SIZE 48

struct anchor_path {
	char text[PATH_MAX];
};

/* What the store says of its anchor, and what its folder holds. */
struct anchor_check {
	char birth[BIRTH_SIZE]; /* empty until the store is first served */
	bool backup;
	bool found; /* an anchor of that birth */
	bool ahead; /* an anchor of a longer log */
};

static struct anchor_path
path_of(const struct anchor *anchor, uint64_t size)
{
	struct anchor_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/" PREFIX "%" PRIu64, anchor->folder, size);
	return path;
}

/* Not the device's number or the time of change, which a remount or a chown would alter. */
static bool
read_birth(const struct anchor *anchor, uint64_t size, char birth[BIRTH_SIZE], struct error *err)
{
	struct anchor_path path = path_of(anchor, size);
	struct statx status;

	if (statx(AT_FDCWD, path.text, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_INO, &status) != 0)
		return error_sys(err, "cannot read %s", path.text);
	if (status.stx_mask & STATX_BTIME)
		(void)snprintf(birth, BIRTH_SIZE, "%lld.%09u", (long long)status.stx_btime.tv_sec,
		               status.stx_btime.tv_nsec);
	else
		(void)snprintf(birth, BIRTH_SIZE, "inode %llu", (unsigned long long)status.stx_ino);
	return true;
}

static bool
next_anchor(DIR *folder, uint64_t *size)
{
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct slice name = slice_of(entry->d_name);

		if (slice_starts(name, PREFIX) &&
		    slice_to_u64(slice_skip(name, strlen(PREFIX)), size))
			return true;
	}
	return false;
}

static void
close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static bool
read_meta(struct txn *txn, void *ctx, struct error *err)
{
	struct anchor_check *check = ctx;

	check->backup = txn_get(txn, DB_META, META_BACKUP).ptr != NULL;
	return slice_copy(txn_get(txn, DB_META, META_ANCHOR), check->birth, BIRTH_SIZE) ||
	       error_damaged(err, "its anchor's birth is unreadable");
}

/* In one transaction, so that a crash cannot leave a copy anchored and unmarked. */
static bool
write_meta(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	const struct anchor_check *check = ctx;
	bool had_anchor = txn_get(txn, DB_META, META_ANCHOR).ptr != NULL;

	if (check->ahead)
		txn_put(txn, DB_META, META_BACKUP, slice_of(clock_format(clock_now()).text));
	else if (had_anchor && !check->backup)
		txn_put(txn, DB_META, META_BACKUP, SLICE(BACKUP_COPY));
	txn_put(txn, DB_META, META_ANCHOR, slice_of(check->birth));
	return true;
}

bool
anchor_open(struct anchor *anchor, struct db *db, uint64_t size, struct error *err)
{
	CLEANUP(close_folder) DIR *folder = opendir(db_folder(db));
	struct anchor_check check = { 0 };
	char birth[BIRTH_SIZE];

	anchor->folder = db_folder(db);
	if (!folder)
		return error_sys(err, "cannot read %s", anchor->folder);
	if (!db_read(db, read_meta, &check, err))
		return false;
	/* One that is behind is no sign of a copy: a crash can lose its last renaming. */
	for (uint64_t each; next_anchor(folder, &each);) {
		if (!read_birth(anchor, each, birth, err))
			return false;
		check.ahead |= each > size;
		if (strcmp(birth, check.birth) == 0) {
			check.found = true;
			anchor->size = each;
		}
	}
	if (check.ahead || !check.found) {
		anchor->size = size;
		if (!file_replace(path_of(anchor, size).text, SLICE(""), 0600, err) ||
		    !read_birth(anchor, size, check.birth, err) ||
		    !db_write(db, write_meta, &check, err))
			return false;
	}
	rewinddir(folder);
	for (uint64_t each; next_anchor(folder, &each);) {
		if (each != anchor->size && unlink(path_of(anchor, each).text) != 0)
			return error_sys(err, "cannot remove %s", path_of(anchor, each).text);
	}
	anchor_advance(anchor, size);
	return true;
}

/* After a failure the next commit tries again. */
void
anchor_advance(struct anchor *anchor, uint64_t size)
{
	if (size != anchor->size &&
	    rename(path_of(anchor, anchor->size).text, path_of(anchor, size).text) == 0)
		anchor->size = size;
}
