/* The inside of a store, for audit/ alone. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "audit/store.h"
#include "audit/store/anchor.h"
#include "audit/store/archives.h"
#include "audit/store/flood.h"
#include "audit/store/ledger.h"

#define KEYS_FOLDER "keys"
#define SIGNING_KEY KEYS_FOLDER "/audit.key"
#define REDACTION_KEY KEYS_FOLDER "/redact.key"
#define REDACTION_KEY_SIZE 32
#define WRITER_LOCK STORE_FOLDER "/writer.lock"

/* A record waits this long for others to batch with; the disk gets the rest of the 100 ms. */
#define GATHER_MS 50
/* Past this many bytes a batch is committed at once, to bound LMDB's dirty pages. */
#define GATHER_BYTES ((size_t)1 << 20)
#define QUEUE_MAX_BYTES ((size_t)32 << 20)
/* Well within what a socket's line and DB_MAX_VALUE allow, so that all can be read back. */
#define STEP_MAX_BYTES ((size_t)60 << 20)

/* A change, from store_commit to its callback. */
struct ticket {
	STAILQ_ENTRY(ticket) link;
	size_t start; /* of its steps in the batch */
	size_t len;
	bool persist;
	change_done_fn *done;
	void *ctx;
	struct error *err; /* owned; NULL unless it was refused */
};

STAILQ_HEAD(tickets, ticket);

struct batch {
	struct buf steps;
	struct tickets tickets; /* the steps that none covers are plain records */
};

struct notice {
	STAILQ_ENTRY(notice) link;
	char *text;
};

struct store {
	struct db *db;
	char *home;
	char gateway[GATEWAY_SIZE];
	bool backup;
	bool copy; /* marked as a backup, though it may only have been moved */
	struct archives archives;
	json_t *missing; /* for log_take_missing, by name; under the mutex */

	/* The rest is unused in a reader. */
	int lock_fd;
	int event_fd;
	bool running;
	pthread_t thread;
	void (*notice)(void *ctx, const char *text);
	void *notice_ctx;

	/* The writer's own. */
	struct ledger ledger;
	struct anchor anchor;
	int64_t next_keep;
	int64_t next_disk_check;
	uint64_t released; /* the value of ended when pages were last released */

	pthread_mutex_t mutex; /* guards all below */
	pthread_cond_t wake;
	pthread_cond_t tried;
	struct batch queue;
	struct batch writing; /* while the writer has let go of the mutex, only it may look */
	size_t writing_bytes;
	int64_t due; /* on the steady clock; 0 while nothing is queued */
	uint64_t begun;
	uint64_t ended;
	bool stopping;
	bool low; /* the disk */
	bool failing;
	struct error failure;
	int64_t lost; /* records that found no room */
	struct flood flood;
	struct tickets finished;
	STAILQ_HEAD(, notice) notices;
};

/* For work on a stopped store: it holds the writer's lock and its database, and has no thread. */
MUST_USE struct store *store_open_locked(const char *home, struct error *err);
MUST_USE struct signer *store_signer(const char *path, const char *gateway, struct error *err);

/* For log_take_missing. */
void store_note_missing(struct store *store, const struct archive *archive);

MUST_USE bool store_start_writer(struct store *store, struct error *err);
void writer_stop(struct store *store);

/* Each needs the mutex. */
void queue_record(struct store *store, const char *kind, struct slice members);
/* Queues the records that stand for those which were only counted. */
void queue_counts(struct store *store);
/* Makes sure that the writer starts a commit within ms. */
void queue_hasten(struct store *store, int64_t ms);
void queue_notice(struct store *store, const char *format, ...) PRINTF(2, 3);
/* Takes ticket, and owes its callback. err is NULL for a change that is durable. */
void queue_finish(struct store *store, struct ticket *ticket, const struct error *err);

void batch_init(struct batch *batch);
void batch_add(struct batch *batch, struct ticket *ticket, struct slice steps);
/* Moves the first ticket out of the list; NULL if there is none. */
struct ticket *tickets_take(struct tickets *tickets);
void tickets_free(struct tickets *tickets);
