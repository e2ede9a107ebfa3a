/* Copying a state folder while its daemon runs, and serving from a copy. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/home.h"

static bool
copy_file(const char *from, const char *to, const char *name, struct error *err)
{
	autofree char *source = xasprintf("%s/%s", from, name);
	autofree char *target = xasprintf("%s/%s", to, name);
	CLEANUP(buf_wipe) struct buf bytes = { 0 };
	struct stat status;

	if (stat(source, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > (off_t)ARCHIVE_MAX_BYTES)
		return true;
	buf_reserve(&bytes, 2 * (size_t)status.st_size + BUFSIZ);
	return file_read(source, ARCHIVE_MAX_BYTES, &bytes, err) &&
	       file_create(target, buf_slice(&bytes), status.st_mode & 0600, err);
}

/* The plain files of one folder; not its sockets, nor its subfolders. */
static bool
copy_files(const char *from, const char *to, struct error *err)
{
	DIR *folder = opendir(from);

	if (!folder)
		return error_sys(err, "cannot read %s", from);

	bool ok = folder_make(to, 0700, err);

	for (struct dirent *entry; ok && (entry = readdir(folder));)
		ok = copy_file(from, to, entry->d_name, err);
	closedir(folder);
	return ok;
}

static bool
copy_data(struct store *store, const char *folder, struct error *err)
{
	autofree char *path = xasprintf("%s/" DATA_FILE, folder);

	if (!folder_make(folder, 0700, err))
		return false;

	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_sys(err, "cannot write %s", path);
	return db_copy(store->db, fd, err) &&
	       (fsync(fd) == 0 || error_sys(err, "cannot write %s", path));
}

static bool
mark(struct txn *txn, UNUSED void *ctx, UNUSED struct error *err)
{
	txn_put(txn, DB_META, META_BACKUP, slice_of(clock_format(clock_now()).text));
	return true;
}

static bool
fill(struct store *store, const char *draft, struct error *err)
{
	autofree char *keys_from = xasprintf("%s/" KEYS_FOLDER, store->home);
	autofree char *keys_to = xasprintf("%s/" KEYS_FOLDER, draft);
	autofree char *moved_from = xasprintf("%s/" CREDENTIALS_FOLDER, store->home);
	autofree char *moved_to = xasprintf("%s/" CREDENTIALS_FOLDER, draft);
	autofree char *unmarked = xasprintf("%s/" STORE_FOLDER ".new", draft);
	autofree char *marked = xasprintf("%s/" STORE_FOLDER, draft);
	autofree char *archives = xasprintf("%s/" ARCHIVE_FOLDER, draft);

	if (!copy_data(store, unmarked, err) || !copy_files(store->home, draft, err) ||
	    !copy_files(keys_from, keys_to, err))
		return false;
	if (access(moved_from, F_OK) == 0 && !copy_files(moved_from, moved_to, err))
		return false;
	/* After the data, so that every archive which that lists is there. */
	if (access(store->archives.folder, F_OK) == 0 &&
	    !copy_files(store->archives.folder, archives, err))
		return false;

	struct db *copy = db_open(unmarked, DB_WRITE, err);
	bool ok = copy && db_write(copy, mark, NULL, err);

	db_close(copy);
	return ok && folder_publish(unmarked, marked, err);
}

static int
remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
             UNUSED struct FTW *where)
{
	return remove(path);
}

bool
store_backup(struct store *store, const char *path, struct error *err)
{
	struct slice name = slice_of(path);

	while (name.len > 1 && slice_ends(name, "/"))
		name.len--;

	autofree char *draft = xasprintf("%.*s.XXXXXX", SLICE_ARG(name));

	if (access(path, F_OK) == 0)
		return error_set(err, "%s exists; name a new folder for the backup", path);
	if (!mkdtemp(draft))
		return error_sys(err, "cannot make %s", path);
	if (fill(store, draft, err) && folder_publish(draft, path, err))
		return true;
	nftw(draft, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return false;
}

bool
store_is_backup(const struct store *store)
{
	return store->backup;
}

static void
unmark(struct store *store, const char *event, const char *user)
{
	struct change change = { .persist = true };
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "user", user);
	change_record(&change, "store", buf_slice(&members));
	step_add(&change.steps, &(struct step){ .type = STEP_ADOPT });
	store_commit(store, &change, NULL, NULL);
	store->backup = store->copy = false;
}

void
store_adopt_backup(struct store *store)
{
	unmark(store, "restored", NULL);
	pthread_mutex_lock(&store->mutex);
	queue_notice(store,
	             "the state folder is a backup or a copy, and may lack later revocations. Its "
	             "tokens, open requests and grants have ended, and a lockdown has begun. Check "
	             "`gatelatch approvers list`, then run `gatelatch lockdown --lift`");
	pthread_mutex_unlock(&store->mutex);
}

bool
store_adopt_move(struct store *store, const char *user, bool *moved, struct error *err)
{
	*moved = store->copy;
	if (store->backup && !store->copy)
		return error_set(
		    err,
		    "the store in %s is a backup, or is older than one that was served "
		    "there. To move, stop the daemon and copy its whole state folder to an "
		    "empty place; or serve this one, which ends its tokens and requests",
		    store->home);
	if (*moved)
		unmark(store, "moved", user);
	return store_flush(store, err);
}
