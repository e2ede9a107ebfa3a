/* The writer's thread: it commits what has gathered, and looks after the disk. */
#include <inttypes.h>
#include <sys/statvfs.h>
#include <time.h>

#include "audit/store/private.h"
#include "base/emit.h"
#include "base/thread.h"

#define RETRY_MS 250
#define DISK_CHECK_MS (5 * SECOND_MS)
#define KEEP_MS MINUTE_MS
/* Less than a tenth of the disk, and less than this, is low. */
#define LOW_BYTES (UINT64_C(1) << 30)

static void
record_event(struct store *store, const char *event, const char *message)
{
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "message", message);
	queue_record(store, "store", buf_slice(&members));
}

/* Moves from's steps to the end of to. With refuse, the changes that cannot wait are refused. */
static void
carry_over(struct store *store, struct batch *to, struct batch *from, bool refuse)
{
	struct slice steps = buf_slice(&from->steps);
	size_t at = 0;

	for (struct ticket *ticket; (ticket = tickets_take(&from->tickets));) {
		struct slice own = slice_head(slice_skip(steps, ticket->start), ticket->len);

		buf_add(&to->steps, slice_skip(slice_head(steps, ticket->start), at));
		at = ticket->start + ticket->len;
		if (refuse && !ticket->persist)
			queue_finish(store, ticket, &store->failure);
		else
			batch_add(to, ticket, own);
	}
	buf_add(&to->steps, slice_skip(steps, at));
	buf_free(&from->steps);
}

/* to must be empty. It gives its buffer in exchange, so that neither allocates again. */
static void
hand_over(struct batch *to, struct batch *from)
{
	struct buf empty = to->steps;

	to->steps = from->steps;
	from->steps = empty;
	STAILQ_CONCAT(&to->tickets, &from->tickets);
}

static void
on_failure(struct store *store, const struct error *cause)
{
	struct batch kept;

	error_as(&store->failure, REASON_AUDIT_UNAVAILABLE,
	         "the audit log cannot be written, so changes are refused until it can: %s",
	         cause->text);
	store->failure.errnum = cause->errnum;
	batch_init(&kept);
	carry_over(store, &kept, &store->writing, true);
	carry_over(store, &kept, &store->queue, false);
	hand_over(&store->queue, &kept);
	/* Queueing this record also makes sure that a retry has something to commit. */
	if (!store->failing) {
		record_event(store, "failing", cause->text);
		queue_notice(store, "%s", store->failure.text);
	}
	store->failing = true;
	/* Each try hashes all that waits, so a long queue is tried less often. */
	queue_hasten(store, RETRY_MS * (1 + (int64_t)(store->queue.steps.len >> 22)));
}

static void
on_success(struct store *store)
{
	for (struct ticket *ticket; (ticket = tickets_take(&store->writing.tickets));)
		queue_finish(store, ticket, NULL);
	buf_truncate(&store->writing.steps, 0);
	if (store->writing.steps.cap > 2 * GATHER_BYTES)
		buf_free(&store->writing.steps);
	if (!store->failing)
		return;
	store->failing = false;
	record_event(store, "recovered", NULL);
	queue_counts(store);
	queue_notice(store, "the audit log can be written again");
}

static bool
several_wait(const struct store *store)
{
	const struct ticket *first = STAILQ_FIRST(&store->writing.tickets);

	return first && STAILQ_NEXT(first, link);
}

/* Lets go of the mutex while it waits on the disk. */
static void
commit(struct store *store, bool keep)
{
	struct error err;

	hand_over(&store->writing, &store->queue);
	store->writing_bytes = store->writing.steps.len;
	store->due = 0;
	store->begun++;

	pthread_mutex_unlock(&store->mutex);
	bool ok = ledger_commit(&store->ledger, buf_slice(&store->writing.steps), keep, &err);
	/* Records alone revive nothing, and a renaming makes the next sync slow. */
	if (ok && (keep || store->ledger.changed_state))
		anchor_advance(&store->anchor, store->ledger.frontier.size);
	if (ok && several_wait(store))
		db_write_ahead(store->db);
	pthread_mutex_lock(&store->mutex);

	if (ok)
		on_success(store);
	else
		on_failure(store, &err);
	store->writing_bytes = 0;
	store->ended++;
	pthread_cond_broadcast(&store->tried);
}

static void
check_disk(struct store *store)
{
	struct statvfs disk;
	bool active = store->released != store->ended;

	store->released = store->ended;
	pthread_mutex_unlock(&store->mutex);
	if (active)
		db_release_pages(store->db);
	db_forget_dead_readers(store->db);
	bool known = statvfs(db_folder(store->db), &disk) == 0;
	pthread_mutex_lock(&store->mutex);
	if (!known)
		return;

	uint64_t left = (uint64_t)disk.f_bavail * disk.f_frsize;
	uint64_t tenth = (uint64_t)disk.f_blocks * disk.f_frsize / 10;
	uint64_t limit = tenth < LOW_BYTES ? tenth : LOW_BYTES;
	bool was_low = store->low;

	/* The margin keeps a disk that hovers at the limit from warning again and again. */
	store->low = left < (was_low ? limit + limit / 4 : limit);
	if (store->low && !was_low) {
		autobuf struct buf text = { 0 };

		buf_printf(&text,
		           "the disk of %s has %" PRIu64 " MiB left; free some, as changes are "
		           "refused once it is full",
		           db_folder(store->db), left >> 20);
		record_event(store, "low", text.data);
		queue_notice(store, "%s", text.data);
	}
}

static void
wait_for(struct store *store, int64_t ms)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	int64_t nanos = until.tv_nsec + ms * 1000000;

	until.tv_sec += nanos / 1000000000;
	until.tv_nsec = nanos % 1000000000;
	pthread_cond_clockwait(&store->wake, &store->mutex, CLOCK_MONOTONIC, &until);
}

static void
turn(struct store *store)
{
	int64_t now = clock_steady();
	bool due = store->due && store->due <= now;

	if (now >= store->next_disk_check) {
		store->next_disk_check = now + DISK_CHECK_MS;
		check_disk(store);
	} else if (now >= store->next_keep && (due || ledger_has_unkept(&store->ledger) ||
	                                       store->flood.total || store->lost)) {
		store->next_keep = now + KEEP_MS;
		queue_counts(store);
		commit(store, true);
	} else if (due) {
		commit(store, false);
	} else {
		wait_for(store, (store->due ? store->due : store->next_disk_check) - now);
	}
}

static void *
run(void *ctx)
{
	struct store *store = ctx;

	pthread_mutex_lock(&store->mutex);
	while (!store->stopping)
		turn(store);
	/* A recovery queues records of its own, so this can take two rounds. */
	do {
		queue_counts(store);
		if (store->due || ledger_has_unkept(&store->ledger))
			commit(store, true);
	} while (store->due && !store->failing);
	pthread_mutex_unlock(&store->mutex);
	return NULL;
}

bool
store_start_writer(struct store *store, struct error *err)
{
	store->running = thread_start(&store->thread, "store", run, store, err);
	return store->running;
}

void
writer_stop(struct store *store)
{
	if (!store->running)
		return;
	pthread_mutex_lock(&store->mutex);
	store->stopping = true;
	pthread_cond_signal(&store->wake);
	pthread_mutex_unlock(&store->mutex);
	pthread_join(store->thread, NULL);
}
