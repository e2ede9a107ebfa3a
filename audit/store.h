/*
 * The store: the log and the state tables, in one LMDB environment with one writer. Adding to it
 * only queues; a thread of its own commits what has gathered, in the order it was queued.
 * Every function copies what it is given. docs/reference/store-format.md describes the bytes.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define STORE_FOLDER "store"
#define ARCHIVE_FOLDER "archive"
#define ARCHIVE_SUFFIX ".zst"
#define ARCHIVE_MAX_BYTES ((size_t)80 << 20)
#define REASON_ARCHIVE_ABSENT "archive_absent"
/* The reason of every error that comes from a log that cannot be written. */
#define REASON_AUDIT_UNAVAILABLE "audit_unavailable"
/* A table's name and a key in it, together. */
#define STORE_MAX_KEY 500

struct store;

/*
 * Makes a damaged page an error in place of a crash, for the whole process. The core does not: one
 * that has faulted is better started afresh.
 */
void store_trap_faults(void);

/* Makes the store and its keys under the state folder. Keeps whatever is already there. */
MUST_USE bool store_create(const char *home, struct error *err);

/* For the daemon. Refused while another has the store open for writing. */
MUST_USE struct store *store_open(const char *home, struct error *err);
/* For reading alone, beside a daemon or without one. */
MUST_USE struct store *store_open_reader(const char *home, struct error *err);
/* For a reader that is about to lose the right to open files: opens every archive now. */
MUST_USE bool store_hold_archives(struct store *store, struct error *err);
/* Whether home has a store that this user can read and that no daemon is serving from. */
bool store_is_idle(const char *home);
/* Commits what is queued and signs a checkpoint. Calls no callback: store_settle first. */
void store_close(struct store *store);

/*
 * Queues a record, to be durable within 100 ms. members is an object's body without its braces,
 * as base/emit.h writes it into an empty buffer, already redacted. The store adds seq, time,
 * gateway and kind. Allocates nothing once warm. While the disk refuses, records wait in memory;
 * false means that there is no more room to wait in, and the record was only counted.
 */
bool store_append(struct store *store, const char *kind, struct slice members);

/*
 * store_append of kind "refusal", for a stranger who could repeat it without end. Past a burst,
 * these are only counted by reason, in a record of kind "flood". members holds the reason too.
 */
void store_append_anonymous(struct store *store, const char *reason, struct slice members);

/* Records and edits of state tables that are committed together, or not at all. Zero it first. */
struct change {
	struct buf steps;
	/*
	 * For what has already happened, such as an outcome or a revocation: if the disk refuses,
	 * the change waits in memory for it to recover, where another would fail at once.
	 */
	bool persist;
};

void change_record(struct change *change, const char *kind, struct slice members);
/* A table is any short name, and exists once something is put in it. */
void change_put(struct change *change, const char *table, struct slice key, struct slice value);
void change_delete(struct change *change, const char *table, struct slice key);
/* Only for a change that will not be committed. */
void change_free(struct change *change);

/* err is NULL once the change is durable. Otherwise none of it was stored. */
typedef void change_done_fn(void *ctx, const struct error *err);

/*
 * Queues the change, to be committed at once, and leaves it zeroed. done, which may be NULL, is
 * called once, from store_deliver, in the order of the commits.
 */
void store_commit(struct store *store, struct change *change, change_done_fn *done, void *ctx);

/* When this descriptor is readable, call store_deliver on the event loop. */
int store_fd(const struct store *store);
void store_deliver(struct store *store);

/* Calls done, as for a change, once all that is queued has been tried. */
void store_after_flush(struct store *store, change_done_fn *done, void *ctx);
/* Waits for all that is queued to be tried, then is store_writable. Not for the event loop. */
bool store_flush(struct store *store, struct error *err);
/* Flushes and delivers until no callback is owed. Blocks: for start, stop and tests. */
void store_settle(struct store *store);

/* False, with the cause, from a failed commit until the next good one. err may be NULL. */
bool store_writable(struct store *store, struct error *err);

/* notice is called from store_deliver when the disk runs low, fails or recovers. */
void store_on_notice(struct store *store, void (*notice)(void *ctx, const char *text), void *ctx);

/*
 * Reading state tables, from any thread. These see what is committed, not what is queued.
 * store_get appends the value to out, and sets *found.
 */
MUST_USE bool store_get(struct store *store, const char *table, struct slice key, struct buf *out,
                        bool *found, struct error *err);

/* Gets copies that are valid during the call, and may use the store. False stops with err. */
typedef bool store_each_fn(void *ctx, struct slice key, struct slice value, struct error *err);

/* Each entry whose key starts with prefix, in the order of the keys' bytes. */
MUST_USE bool store_each(struct store *store, const char *table, struct slice prefix,
                         store_each_fn *each, void *ctx, struct error *err);

/* Copies the store, its keys, archives and plain files to a new folder, marked as a backup. */
MUST_USE bool store_backup(struct store *store, const char *path, struct error *err);
/* Rebuilds the index from the records. Nothing may be queued meanwhile. */
MUST_USE bool store_reindex(struct store *store, struct error *err);

/*
 * Whether this store is a backup or any other copy, served for the first time. What it holds as
 * live may since have been revoked or applied, and a lockdown may have begun: cancel every token
 * and open request, lock down, then call store_adopt_backup.
 */
bool store_is_backup(const struct store *store);
void store_adopt_backup(struct store *store);
/* Takes user's word that a copy is the latest, so that it keeps everything. Blocks. */
MUST_USE bool store_adopt_move(struct store *store, const char *user, bool *moved,
                               struct error *err);

/* Goes on under a new signing key once the old is lost, and appends each one's public half. */
MUST_USE bool store_rekey(const char *home, const char *user, struct buf *former, struct buf *key,
                          struct error *err);

/* The name in each record's `gateway`, borrowed. */
const char *store_gateway(const struct store *store);
