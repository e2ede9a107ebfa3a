/*
 * The LMDB environment. Transactions are callbacks, so that none outlives its work, the map can
 * grow between them, and a damaged page can be trapped (trap.h).
 */
#pragma once

#include <lmdb.h>

#include "base/buf.h"
#include "base/error.h"

#define STORE_FORMAT 2
#define STORE_FORMAT_TEXT "2"
#define DB_MAX_VALUE ((size_t)256 << 20)
#define DATA_FILE "data.mdb"
/* The reason of an error that comes from the store's own contents. */
#define REASON_DAMAGED "store_damaged"

enum db_table {
	DB_META,
	DB_RECORDS,
	DB_TREE,
	DB_INDEX,
	DB_CHECKPOINTS,
	DB_STATE,
	DB_TABLES,
};

#define META_FORMAT SLICE("format")
#define META_GATEWAY SLICE("gateway")
#define META_KEY SLICE("key")
#define META_HEAD SLICE("head")
#define META_BACKUP SLICE("backup")
#define META_ANCHOR SLICE("anchor")
#define META_FORMER_KEYS SLICE("formerKeys")
#define META_ARCHIVED SLICE("archived")
#define META_PRUNED SLICE("pruned")

enum db_mode {
	DB_READ,
	DB_WRITE,
	DB_CREATE,
};

struct db;

/*
 * The first failure sticks: later calls find nothing and store nothing, and the transaction ends
 * with that error. Slices from it are valid until it ends, or writes.
 */
struct txn {
	struct db *db;
	MDB_txn *mdb;
	MDB_cursor *cursors[DB_TABLES];
	int failure;
	struct unpacker *unpacker; /* borrowed; set by work that may read archives */
};

typedef bool txn_fn(struct txn *txn, void *ctx, struct error *err);

MUST_USE struct db *db_open(const char *folder, enum db_mode mode, struct error *err);
void db_close(struct db *db);
const char *db_folder(const struct db *db);
MDB_dbi db_table(const struct db *db, enum db_table table);

/* From any thread. Keep it short: while it lasts, no page is used again. */
MUST_USE bool db_read(struct db *db, txn_fn *work, void *ctx, struct error *err);
/* From one thread at a time. work runs again from its start if the map has to grow. */
MUST_USE bool db_write(struct db *db, txn_fn *work, void *ctx, struct error *err);
/* A consistent copy of the data file. */
MUST_USE bool db_copy(struct db *db, int fd, struct error *err);
/*
 * From the writing thread: keeps some zeros at the file's end. A sync that does not lengthen a
 * file need not wait for the file system's journal.
 */
void db_write_ahead(struct db *db);
/* Frees the pages that killed readers still hold. */
void db_forget_dead_readers(struct db *db);
/* From the writing thread: unmaps the pages that were read, so that they count as cache alone. */
void db_release_pages(struct db *db);
/* Keeps the records from first on in the store, whoever archives them, until db is closed. */
MUST_USE bool db_pin(struct db *db, uint64_t first, struct error *err);
/* Whether another process has pinned a record before end. */
bool txn_is_pinned(struct txn *txn, uint64_t end);

/* Absent if there is no such key. */
struct slice txn_get(struct txn *txn, enum db_table table, struct slice key);
/* Moves the table's one cursor. *key is also an input to MDB_SET_RANGE. */
bool txn_move(struct txn *txn, enum db_table table, MDB_cursor_op op, struct slice *key,
              struct slice *value);
void txn_put(struct txn *txn, enum db_table table, struct slice key, struct slice value);
/* Fails unless key sorts after all others, so it can never replace anything. */
void txn_append(struct txn *txn, enum db_table table, struct slice key, struct slice value);
void txn_delete(struct txn *txn, enum db_table table, struct slice key);
size_t txn_table_bytes(struct txn *txn, enum db_table table);
/* A value of the meta table that number_key made; 0 without one. */
uint64_t meta_number(struct txn *txn, struct slice key);

/* A big-endian number, and for a span of records its height, after the number at its end. */
struct db_key {
	unsigned char bytes[9];
	unsigned char len;
};

struct db_key number_key(uint64_t number);
struct db_key span_key(uint64_t end, unsigned height);
/* UINT64_MAX if key is not one of number_key's. */
uint64_t key_number(struct slice key);

static inline struct slice
key_slice(const struct db_key *key)
{
	return slice_at(key->bytes, key->len);
}

#define error_damaged(err, format, ...)                                                     \
	error_as((err), REASON_DAMAGED,                                                     \
	         "the store is damaged: " format "; keep it as evidence, and serve from a " \
	         "backup or from a new state folder",                                       \
	         ##__VA_ARGS__)
