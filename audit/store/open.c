/* Making, opening and closing a store. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "audit/store/private.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/random.h"

#define LOCK_TRIES 20
#define LOCK_RETRY_US 50000
#define ORIGIN_PREFIX "gatelatch/"
/* These need no escape in JSON, in a checkpoint's origin or in a syslog header. */
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-"

/* The host's name, and a suffix that tells two gateways on one host apart. */
static void
name_gateway(char *name, size_t size)
{
	char host[256] = "";
	char suffix[7];

	gethostname(host, sizeof(host) - 1);
	for (size_t i = 0; host[i]; i++)
		host[i] = (char)tolower((unsigned char)host[i]);
	host[strspn(host, NAME_BYTES)] = '\0';
	random_name(suffix, sizeof(suffix));
	for (size_t i = 0; suffix[i]; i++)
		suffix[i] = (char)tolower((unsigned char)suffix[i]);
	(void)snprintf(name, size, "%.32s-%s", host[0] ? host : "gateway", suffix);
}

struct signer *
store_signer(const char *path, const char *gateway, struct error *err)
{
	autofree char *origin = xasprintf(ORIGIN_PREFIX "%s", gateway);

	return signer_open(path, origin, err);
}

static struct signer *
open_signer(const char *home, const char *gateway, struct error *err)
{
	autofree char *path = xasprintf("%s/" SIGNING_KEY, home);

	return store_signer(path, gateway, err);
}

static bool
create_redaction_key(const char *home, struct error *err)
{
	autofree char *folder = xasprintf("%s/" KEYS_FOLDER, home);
	autofree char *path = xasprintf("%s/" REDACTION_KEY, home);
	char key[REDACTION_KEY_SIZE];

	if (access(path, F_OK) == 0)
		return true;
	random_bytes(key, sizeof(key));

	bool ok = folder_make(folder, 0700, err) &&
	          file_create(path, slice_at(key, sizeof(key)), 0600, err);

	explicit_bzero(key, sizeof(key));
	return ok;
}

static bool
write_meta(struct txn *txn, void *ctx, struct error *err)
{
	const struct ledger *ledger = ctx;
	struct tree_head empty = { 0, frontier_root(&ledger->frontier) };
	autobuf struct buf key = { 0 };
	autobuf struct buf head = { 0 };

	if (!checkpoint_sign(&head, ledger->signer, &empty, err))
		return false;
	log_key_format(&key, signer_key(ledger->signer));
	txn_put(txn, DB_META, META_FORMAT, SLICE(STORE_FORMAT_TEXT));
	txn_put(txn, DB_META, META_GATEWAY, slice_of(ledger->gateway));
	txn_put(txn, DB_META, META_KEY, buf_slice(&key));
	txn_put(txn, DB_META, META_HEAD, buf_slice(&head));
	return true;
}

static bool
create_db(const char *home, const char *folder, struct error *err)
{
	char gateway[GATEWAY_SIZE];
	struct ledger ledger = { .gateway = gateway };

	name_gateway(gateway, sizeof(gateway));
	bool ok = folder_make(folder, 0700, err) &&
	          (ledger.signer = open_signer(home, gateway, err)) &&
	          (ledger.db = db_open(folder, DB_CREATE, err)) &&
	          db_write(ledger.db, write_meta, &ledger, err);

	db_close(ledger.db);
	ledger_free(&ledger);
	return ok;
}

bool
store_create(const char *home, struct error *err)
{
	autofree char *folder = xasprintf("%s/" STORE_FOLDER, home);
	autofree char *data = xasprintf("%s/" DATA_FILE, folder);
	autofree char *draft = xasprintf("%s.new", folder);
	autofree char *signing = xasprintf("%s/" SIGNING_KEY, home);

	if (!create_redaction_key(home, err))
		return false;
	/* A new signing key would not be this log's. */
	if (access(data, F_OK) == 0)
		return true;
	/* Made aside, so that an interrupted init leaves no half of a store. */
	return (signer_create(signing, err) || err->errnum == EEXIST) &&
	       create_db(home, draft, err) && folder_publish(draft, folder, err);
}

static bool
read_meta(struct txn *txn, void *ctx, struct error *err)
{
	struct store *store = ctx;
	char *name = store->gateway;

	store->backup = txn_get(txn, DB_META, META_BACKUP).ptr != NULL;
	store->copy = slice_is(txn_get(txn, DB_META, META_BACKUP), BACKUP_COPY);
	if (!slice_copy(txn_get(txn, DB_META, META_GATEWAY), name, sizeof(store->gateway)) ||
	    !name[0] || name[strspn(name, NAME_BYTES)])
		return error_damaged(err, "its gateway's name is unreadable");
	return true;
}

static struct store *
store_new(const char *home)
{
	struct store *store = NEW(struct store);

	store->home = xstrdup(home);
	store->archives.folder = xasprintf("%s/" ARCHIVE_FOLDER, home);
	store->lock_fd = -1;
	store->event_fd = -1;
	pthread_mutex_init(&store->mutex, NULL);
	pthread_cond_init(&store->wake, NULL);
	pthread_cond_init(&store->tried, NULL);
	batch_init(&store->queue);
	batch_init(&store->writing);
	STAILQ_INIT(&store->finished);
	STAILQ_INIT(&store->notices);
	return store;
}

static bool
open_db(struct store *store, enum db_mode mode, struct error *err)
{
	autofree char *folder = xasprintf("%s/" STORE_FOLDER, store->home);

	store->db = db_open(folder, mode, err);
	return store->db && db_read(store->db, read_meta, store, err);
}

/* An open file description's lock, since others can ask about one without taking it. */
static bool
lock(struct store *store, struct error *err)
{
	autofree char *path = xasprintf("%s/" WRITER_LOCK, store->home);
	struct flock whole = { .l_type = F_WRLCK };

	store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (store->lock_fd < 0 && errno == ENOENT)
		return error_as(err, REASON_CONFIG, "there is no store in %s; run `gatelatch init`",
		                store->home);
	/* The core of a daemon that was just killed may take a moment to follow it. */
	for (int tries = 0; store->lock_fd >= 0 && tries < LOCK_TRIES; tries++) {
		if (fcntl(store->lock_fd, F_OFD_SETLK, &whole) == 0)
			return true;
		usleep(LOCK_RETRY_US);
	}
	if (errno == EAGAIN)
		return error_set(err, "another gatelatch is already serving from %s; stop it first",
		                 store->home);
	return error_sys(err, "cannot lock %s", path);
}

bool
store_is_idle(const char *home)
{
	autofree char *data = xasprintf("%s/" STORE_FOLDER "/" DATA_FILE, home);
	autofree char *path = xasprintf("%s/" WRITER_LOCK, home);
	struct flock whole = { .l_type = F_RDLCK };

	if (access(data, R_OK) != 0)
		return false;

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT;
	return fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type == F_UNLCK;
}

static bool
open_writer(struct store *store, struct error *err)
{
	store->ledger.db = store->db;
	store->ledger.gateway = store->gateway;
	store->ledger.signer = open_signer(store->home, store->gateway, err);
	if (!store->ledger.signer) {
		struct error cause = *err;

		if (cause.errnum != 0 && cause.errnum != ENOENT)
			return false;
		return error_as(
		    err, REASON_CONFIG,
		    "%s; restore it from a backup, or remove it and run `gatelatch audit "
		    "rekey`",
		    cause.text);
	}
	if (!ledger_load(&store->ledger, err) ||
	    !anchor_open(&store->anchor, store->db, store->ledger.frontier.size, err) ||
	    !db_read(store->db, read_meta, store, err))
		return false;
	store->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (store->event_fd < 0)
		return error_sys(err, "cannot make an eventfd");
	return store_start_writer(store, err);
}

struct store *
store_open_locked(const char *home, struct error *err)
{
	struct store *store = store_new(home);

	if (lock(store, err) && open_db(store, DB_WRITE, err))
		return store;
	store_close(store);
	return NULL;
}

struct store *
store_open(const char *home, struct error *err)
{
	struct store *store = store_open_locked(home, err);

	if (store && open_writer(store, err))
		return store;
	store_close(store);
	return NULL;
}

struct store *
store_open_reader(const char *home, struct error *err)
{
	struct store *store = store_new(home);

	if (open_db(store, DB_READ, err))
		return store;
	store_close(store);
	return NULL;
}

bool
store_hold_archives(struct store *store, struct error *err)
{
	return archives_hold(&store->archives, store->db, err);
}

void
store_note_missing(struct store *store, const struct archive *archive)
{
	pthread_mutex_lock(&store->mutex);
	store->missing = store->missing ?: json_object();
	json_object_set_new(store->missing, archive->file, archive_describe(archive));
	pthread_mutex_unlock(&store->mutex);
}

void
store_close(struct store *store)
{
	if (!store)
		return;
	writer_stop(store);
	tickets_free(&store->queue.tickets);
	tickets_free(&store->finished);
	/* With no callback left to make, this only frees the notices. */
	store->notice = NULL;
	store_deliver(store);
	buf_free(&store->queue.steps);
	buf_free(&store->writing.steps);
	ledger_free(&store->ledger);
	archives_free(&store->archives);
	json_decref(store->missing);
	db_close(store->db);
	cleanup_close(&store->event_fd);
	cleanup_close(&store->lock_fd);
	pthread_cond_destroy(&store->tried);
	pthread_cond_destroy(&store->wake);
	pthread_mutex_destroy(&store->mutex);
	free(store->home);
	free(store);
}

const char *
store_gateway(const struct store *store)
{
	return store->gateway;
}
