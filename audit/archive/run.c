/* Which records to archive, and the order of the steps. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "audit/archive/pack.h"
#include "audit/store/private.h"
#include "audit/store/prune.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/file.h"

#define DRAFT ".draft"
/* With more bytes of records than this, or on a low disk than that, they go at CROWDED_AGE. */
#define CROWDED_BYTES ((size_t)256 << 20)
#define CROWDED_BYTES_IF_LOW ((size_t)16 << 20)
#define CROWDED_AGE HOUR_MS

struct progress {
	uint64_t archived;
	uint64_t pruned;
	bool prunable;
	size_t bytes; /* of the records in the store */
};

static bool
read_progress(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	*(struct progress *)ctx =
	    (struct progress){ archived_end(txn), meta_number(txn, META_PRUNED), prune_is_due(txn),
		               txn_table_bytes(txn, DB_RECORDS) };
	return true;
}

/* After the last record from before that time; first, if there is none from first on. */
static bool
find_end(struct store *store, uint64_t first, int64_t before, uint64_t *end, struct error *err)
{
	struct filter older = { .until = clock_format(MAX(before - 1, 0)) };
	struct range range = { first, UINT64_MAX };

	if (!log_keep_latest(store, &older, &range, 1, err))
		return false;
	*end = range.first < range.end ? range.first + 1 : first;
	return true;
}

/*
 * A kill can leave a whole file that the store does not list. Ending where that one ends makes it
 * again under the same name, so that no record is in two files and no file need be deleted.
 */
static uint64_t
end_at_unlisted(const struct store *store, uint64_t first, uint64_t end)
{
	autofree char *prefix = xasprintf("%s-%012" PRIu64 "-", store->gateway, first);
	DIR *folder = opendir(store->archives.folder);

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		struct slice rest = slice_skip(slice_of(entry->d_name), strlen(prefix));
		struct slice digits;
		uint64_t last;

		if (slice_starts(slice_of(entry->d_name), prefix) &&
		    slice_split(&rest, '-', &digits) && slice_to_u64(digits, &last) &&
		    last >= first)
			end = MIN(end - 1, last) + 1;
	}
	if (folder)
		closedir(folder);
	return end;
}

static bool
sync_folder(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) == 0;
}

/* The draft has one name, so that a kill leaves nothing that the next run does not clear. */
static bool
write_file(const struct store *store, const struct pack *pack, struct error *err)
{
	const char *folder = store->archives.folder;
	autofree char *draft = xasprintf("%s/" DRAFT, folder);
	autofree char *path = xasprintf("%s/%s", folder, pack->archive.file);

	if (!folder_make(folder, 0700, err))
		return false;
	unlink(draft);

	autoclose int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	if (fd >= 0 && fd_write_all(fd, buf_slice(&pack->file), NULL) && fsync(fd) == 0 &&
	    rename(draft, path) == 0 && sync_folder(folder) && sync_folder(store->home))
		return true;
	if (errno == ENOSPC || errno == EDQUOT)
		error_set(err,
		          "the disk of %s has no room for an archive of %zu KiB; free that much, "
		          "perhaps by moving older archives elsewhere",
		          folder, pack->file.len / 1024 + 1);
	else
		error_sys(err, "cannot write %s", path);
	unlink(draft);
	return false;
}

/* Whether the change took is read back from the store, since callbacks are the event loop's. */
static bool
commit(struct store *store, struct change *change, struct progress *progress, struct error *err)
{
	struct progress before = *progress;

	store_commit(store, change, NULL, NULL);
	if (!store_flush(store, err) || !db_read(store->db, read_progress, progress, err))
		return false;
	return progress->archived != before.archived || progress->pruned != before.pruned ||
	       (before.prunable && !progress->prunable) ||
	       error_set(err, "the store did not take the change; nothing is lost, so try again");
}

static bool
prune(struct store *store, const struct archiving *job, struct progress *progress,
      struct error *err)
{
	while (progress->prunable && !job->stop) {
		struct change change = { 0 };

		step_add(&change.steps, &(struct step){ .type = STEP_PRUNE });
		if (!commit(store, &change, progress, err))
			return false;
	}
	return true;
}

static void
record_archive(struct change *change, const struct archive *archive, const char *user)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", EVENT_ARCHIVED);
	emit_str(&members, "user", user);
	emit_str(&members, "resource", archive->file);
	emit_int(&members, "first", (int64_t)archive->first);
	emit_int(&members, "count", (int64_t)(archive->end - archive->first));
	emit_str(&members, "sha256", archive->sha256.text);
	change_record(change, "store", buf_slice(&members));
}

static json_t *
add_archive(struct store *store, const struct archiving *job, uint64_t end,
            struct progress *progress, struct error *err)
{
	CLEANUP(pack_free) struct pack pack = { .archive.first = progress->archived };

	if (!pack_make(&pack, store, end_at_unlisted(store, progress->archived, end), job, err) ||
	    !write_file(store, &pack, err))
		return NULL;
	change_add_archive(&pack.listing, &pack.archive);
	record_archive(&pack.listing, &pack.archive, job->user);
	return commit(store, &pack.listing, progress, err) ? archive_describe(&pack.archive) : NULL;
}

json_t *
archive_run(struct store *store, struct archiving *job, struct error *err)
{
	json_auto_t *made = json_array();
	struct progress progress;
	uint64_t end;

	/* On a full disk this fails, and what follows says more. */
	store_flush(store, NULL);
	if (!db_read(store->db, read_progress, &progress, err) ||
	    !find_end(store, progress.archived, job->before, &end, err))
		return NULL;
	while (prune(store, job, &progress, err)) {
		if (progress.archived >= end)
			return TAKE(made);
		if (json_array_append_new(made, add_archive(store, job, end, &progress, err)) != 0)
			break;
	}
	return NULL;
}

static bool
is_crowded(struct store *store, const struct progress *progress)
{
	pthread_mutex_lock(&store->mutex);
	size_t limit = store->low ? CROWDED_BYTES_IF_LOW : CROWDED_BYTES;
	pthread_mutex_unlock(&store->mutex);

	/* While a reader keeps archived records in the store, more archives would free nothing. */
	return progress->bytes > limit && progress->archived - progress->pruned < FRAME_RECORDS;
}

bool
archive_is_due(struct store *store, int64_t age, int64_t *before)
{
	struct progress progress;
	struct error err;
	uint64_t end;

	*before = 0;
	if (!db_read(store->db, read_progress, &progress, &err))
		return false;
	if (progress.prunable || age == 0)
		return progress.prunable;
	if (is_crowded(store, &progress))
		age = MIN(age, CROWDED_AGE);
	*before = clock_now() - age;
	/* Waiting a quarter longer makes few, large files. */
	return find_end(store, progress.archived, *before - age / 4, &end, &err) &&
	       end > progress.archived;
}
