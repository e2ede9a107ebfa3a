#include "audit/store/db.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>

#include "audit/store/trap.h"
#include "base/alloc.h"

#define FIRST_MAP ((size_t)16 << 20)
#define AHEAD_BYTES ((size_t)1 << 20)
#define LOCK_FILE_SIZE 8192

static const char *const table_names[DB_TABLES] = {
	"meta", "records", "tree", "index", "checkpoints", "state",
};

struct db {
	char *folder;
	enum db_mode mode;
	/* Shared by transactions; exclusive to move or replace the map. */
	pthread_rwlock_t map;
	MDB_env *env; /* NULL after it failed to reopen */
	MDB_dbi tables[DB_TABLES];
	bool wrecked; /* a write met a damaged page, so no other may follow */
};

/* One try at a transaction. */
struct attempt {
	struct txn txn;
	bool write;
	txn_fn *work;
	void *ctx;
	struct error *err;
	bool ok;
};

static bool
explain(const struct db *db, int code, struct error *err)
{
	/* LMDB reports a short write, which is how a disk fills, as EIO. */
	if (code == EIO)
		return error_false(
		    error_fill(err, "", code, "the disk of %s is full or failing", db->folder));
	if (code > 0)
		return error_false(error_fill(err, "", code, "%s", db->folder));
	if (code == MDB_READERS_FULL)
		return error_set(err, "%s has too many readers; try again", db->folder);
	return error_damaged(err, "%s/" DATA_FILE ": %s", db->folder, mdb_strerror(code));
}

static void
close_cursors(struct txn *txn)
{
	for (size_t i = 0; i < DB_TABLES; i++)
		if (txn->cursors[i])
			mdb_cursor_close(TAKE(txn->cursors[i]));
}

static void
run_attempt(void *ctx)
{
	struct attempt *try = ctx;
	struct txn *txn = &try->txn;

	txn->failure = mdb_txn_begin(txn->db->env, NULL, try->write ? 0 : MDB_RDONLY, &txn->mdb);
	if (txn->failure)
		return;
	try->ok = try->work(txn, try->ctx, try->err);
	close_cursors(txn);
	if (try->ok && !txn->failure) {
		txn->failure = mdb_txn_commit(txn->mdb);
		txn->mdb = NULL;
	}
}

/* LMDB's code; with 0, try->ok says how the work went. */
static int
attempt(struct db *db, struct attempt *try)
{
	try->txn = (struct txn){ .db = db };
	if (!db->env)
		return MDB_PANIC;
	if (!trap_run(run_attempt, try)) {
		try->txn.failure = MDB_CORRUPTED;
		if (try->write)
			db->wrecked = true;
		else
			close_cursors(&try->txn);
	}
	if (try->txn.mdb)
		mdb_txn_abort(try->txn.mdb);
	return try->txn.failure;
}

static bool
check_format(struct txn *txn, struct error *err)
{
	uint64_t format;

	if (!slice_to_u64(txn_get(txn, DB_META, META_FORMAT), &format) || format == 0)
		return error_damaged(err, "%s names no format", txn->db->folder);
	if (format > STORE_FORMAT)
		return error_set(err,
		                 "the store in %s has format %" PRIu64
		                 ", and this gatelatch reads up "
		                 "to %d; use the newer gatelatch that wrote it",
		                 txn->db->folder, format, STORE_FORMAT);
	return true;
}

static bool
open_tables(struct txn *txn, UNUSED void *ctx, struct error *err)
{
	struct db *db = txn->db;
	bool create = db->mode == DB_CREATE;

	for (size_t i = 0; i < DB_TABLES && !txn->failure; i++) {
		txn->failure =
		    mdb_dbi_open(txn->mdb, table_names[i], create ? MDB_CREATE : 0, &db->tables[i]);
		/* A newer format may have other tables, so ask before looking for them. */
		if (i == DB_META && !create && !check_format(txn, err))
			return false;
	}
	return true;
}

static void
on_assert(UNUSED MDB_env *env, UNUSED const char *message)
{
	trap_spring();
}

static void
close_env(struct db *db)
{
	if (db->env)
		mdb_env_close(TAKE(db->env));
}

struct opening {
	struct db *db;
	unsigned flags;
	int code;
};

static void
run_opening(void *ctx)
{
	struct opening *opening = ctx;
	struct db *db = opening->db;

	opening->code = mdb_env_create(&db->env);
	if (opening->code)
		return;
	mdb_env_set_maxdbs(db->env, DB_TABLES);
	mdb_env_set_assert(db->env, on_assert);
	if (db->mode == DB_CREATE)
		mdb_env_set_mapsize(db->env, FIRST_MAP);
	opening->code = mdb_env_open(db->env, db->folder, opening->flags, 0600);
}

static int
open_env(struct db *db, unsigned flags)
{
	struct opening opening = { db, MDB_NOTLS | flags };
	int fd;

	if (!trap_run(run_opening, &opening))
		opening.code = MDB_CORRUPTED;
	if (opening.code)
		close_env(db);
	else if (mdb_env_get_fd(db->env, &fd) == 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return opening.code;
}

/* LMDB maps its lock file, and a hole in it would fault once the disk is full. */
static void
allocate_lock_file(const struct db *db)
{
	autofree char *path = xasprintf("%s/lock.mdb", db->folder);
	autoclose int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0)
		(void)posix_fallocate(fd, 0, LOCK_FILE_SIZE);
}

static int
connect_env(struct db *db, struct attempt *try)
{
	if (db->mode != DB_READ)
		allocate_lock_file(db);

	int code = open_env(db, db->mode == DB_READ ? MDB_RDONLY : 0);

	/* A write-protected copy has no writer to lock against. */
	if (db->mode == DB_READ && (code == EACCES || code == EROFS || code == EPERM))
		code = open_env(db, MDB_RDONLY | MDB_NOLOCK);
	while (code == 0 && (code = attempt(db, try)) == MDB_MAP_RESIZED)
		code = mdb_env_set_mapsize(db->env, 0);
	return code;
}

static bool
connect_db(struct db *db, struct error *err)
{
	struct attempt try = { .write = db->mode == DB_CREATE, .work = open_tables, .err = err };
	int code = connect_env(db, &try);

	if (code == 0 && try.ok)
		return true;
	close_env(db);
	return code ? explain(db, code, err) : false;
}

/* LMDB would take a missing or emptied file for a new store. */
static bool
check_present(const char *folder, struct error *err)
{
	autofree char *path = xasprintf("%s/" DATA_FILE, folder);
	struct stat status;

	if (stat(path, &status) == 0)
		return status.st_size > 0 || error_damaged(err, "%s is empty", path);
	if (errno == ENOENT)
		return error_as(err, REASON_CONFIG,
		                "there is no store in %s; run `gatelatch init`, or name the state "
		                "folder with --home",
		                folder);
	return error_sys(err, "cannot open %s", path);
}

struct db *
db_open(const char *folder, enum db_mode mode, struct error *err)
{
	if (mode != DB_CREATE && !check_present(folder, err))
		return NULL;

	struct db *db = NEW(struct db);

	*db = (struct db){ .folder = xstrdup(folder),
		           .mode = mode,
		           .map = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };
	if (connect_db(db, err))
		return db;
	db_close(db);
	return NULL;
}

void
db_close(struct db *db)
{
	if (!db)
		return;
	close_env(db);
	pthread_rwlock_destroy(&db->map);
	free(db->folder);
	free(db);
}

const char *
db_folder(const struct db *db)
{
	return db->folder;
}

/* Doubles a full map, or follows another process that has. */
static int
remap(struct db *db, bool grow)
{
	MDB_envinfo info;
	int code = MDB_PANIC;

	pthread_rwlock_wrlock(&db->map);
	if (db->env && mdb_env_info(db->env, &info) == 0)
		code = mdb_env_set_mapsize(db->env, grow ? 2 * info.me_mapsize : 0);
	/* The old map is gone by now. */
	if (code)
		close_env(db);
	pthread_rwlock_unlock(&db->map);
	return code;
}

static int
transact(struct db *db, struct attempt *try)
{
	for (;;) {
		pthread_rwlock_rdlock(&db->map);
		int code = attempt(db, try);
		pthread_rwlock_unlock(&db->map);

		if (code != MDB_MAP_FULL && code != MDB_MAP_RESIZED)
			return code;
		code = remap(db, code == MDB_MAP_FULL);
		if (code)
			return code;
	}
}

bool
db_read(struct db *db, txn_fn *work, void *ctx, struct error *err)
{
	struct attempt try = { .work = work, .ctx = ctx, .err = err };
	int code = transact(db, &try);

	return code ? explain(db, code, err) : try.ok;
}

static bool
reconnect(struct db *db, struct error *err)
{
	pthread_rwlock_wrlock(&db->map);
	close_env(db);
	bool ok = connect_db(db, err);
	pthread_rwlock_unlock(&db->map);
	return ok;
}

bool
db_write(struct db *db, txn_fn *work, void *ctx, struct error *err)
{
	struct attempt try = { .write = true, .work = work, .ctx = ctx, .err = err };
	int code = db->wrecked ? MDB_CORRUPTED : transact(db, &try);

	/* After a failed write of its root page, LMDB refuses all work until it is opened again. */
	if (code == MDB_PANIC) {
		if (!reconnect(db, err))
			return false;
		code = transact(db, &try);
	}
	return code ? explain(db, code, err) : try.ok;
}

bool
db_copy(struct db *db, int fd, struct error *err)
{
	int code;

	while ((code = mdb_env_copyfd(db->env, fd)) == MDB_MAP_RESIZED)
		if ((code = remap(db, false)) != 0)
			break;
	if (code == EFAULT)
		return explain(db, MDB_CORRUPTED, err);
	return code == 0 || error_set(err, "cannot copy the store: %s", mdb_strerror(code));
}

/* A failure costs only speed. */
void
db_write_ahead(struct db *db)
{
	MDB_envinfo info;
	MDB_stat pages;
	struct stat file;
	int fd;

	if (!db->env || mdb_env_info(db->env, &info) != 0 || mdb_env_stat(db->env, &pages) != 0 ||
	    mdb_env_get_fd(db->env, &fd) != 0 || fstat(fd, &file) != 0 ||
	    (size_t)file.st_size > (info.me_last_pgno + 1) * pages.ms_psize + AHEAD_BYTES / 8)
		return;

	autofree char *zeros = xcalloc(1, AHEAD_BYTES);

	(void)!pwrite(fd, zeros, AHEAD_BYTES, file.st_size);
}

void
db_forget_dead_readers(struct db *db)
{
	pthread_rwlock_rdlock(&db->map);
	if (db->env)
		mdb_reader_check(db->env, NULL);
	pthread_rwlock_unlock(&db->map);
}

/* After a failure, the next write opens the store again. */
void
db_release_pages(struct db *db)
{
	remap(db, false);
}

/* A pin is a lock on the data file, with records' numbers as offsets. It ends with its process. */
bool
db_pin(struct db *db, uint64_t first, struct error *err)
{
	struct flock kept = { .l_type = F_RDLCK, .l_start = (off_t)first };
	struct flock freed = { .l_type = F_UNLCK, .l_len = (off_t)first };
	int fd;

	return (mdb_env_get_fd(db->env, &fd) == 0 && fcntl(fd, F_OFD_SETLK, &kept) == 0 &&
	        (first == 0 || fcntl(fd, F_OFD_SETLK, &freed) == 0)) ||
	       error_sys(err, "cannot lock %s/" DATA_FILE, db->folder);
}

bool
txn_is_pinned(struct txn *txn, uint64_t end)
{
	struct flock wanted = { .l_type = F_WRLCK, .l_len = (off_t)end };
	int fd;

	return mdb_env_get_fd(txn->db->env, &fd) != 0 || fcntl(fd, F_OFD_GETLK, &wanted) != 0 ||
	       wanted.l_type != F_UNLCK;
}

MDB_dbi
db_table(const struct db *db, enum db_table table)
{
	return db->tables[table];
}
