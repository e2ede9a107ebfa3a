/* The callers' side of the store: queueing changes, and delivering their callbacks. */
#include <sys/eventfd.h>

#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/emit.h"

void
batch_init(struct batch *batch)
{
	batch->steps = (struct buf){ 0 };
	STAILQ_INIT(&batch->tickets);
}

void
batch_add(struct batch *batch, struct ticket *ticket, struct slice steps)
{
	ticket->start = batch->steps.len;
	ticket->len = steps.len;
	buf_add(&batch->steps, steps);
	STAILQ_INSERT_TAIL(&batch->tickets, ticket, link);
}

struct ticket *
tickets_take(struct tickets *tickets)
{
	struct ticket *ticket = STAILQ_FIRST(tickets);

	if (ticket)
		STAILQ_REMOVE_HEAD(tickets, link);
	return ticket;
}

static void
ticket_free(struct ticket *ticket)
{
	free(ticket->err);
	free(ticket);
}

void
tickets_free(struct tickets *tickets)
{
	for (struct ticket *ticket; (ticket = tickets_take(tickets));)
		ticket_free(ticket);
}

void
queue_hasten(struct store *store, int64_t ms)
{
	int64_t due = clock_steady() + ms;

	if (store->due && store->due <= due)
		return;
	store->due = due;
	pthread_cond_signal(&store->wake);
}

void
queue_record(struct store *store, const char *kind, struct slice members)
{
	struct buf *steps = &store->queue.steps;
	bool was_small = steps->len < GATHER_BYTES;

	step_add(steps, &(struct step){ STEP_RECORD, clock_now(), slice_of(kind), members });
	/* Only the first record of a batch wakes the writer, and the one that fills it. */
	if (was_small && steps->len >= GATHER_BYTES)
		queue_hasten(store, 0);
	else if (!store->due)
		queue_hasten(store, GATHER_MS);
}

void
queue_counts(struct store *store)
{
	autobuf struct buf members = { 0 };

	if (store->failing)
		return;
	if (store->flood.total) {
		flood_report(&store->flood, &members);
		queue_record(store, "flood", buf_slice(&members));
		buf_truncate(&members, 0);
	}
	if (store->lost) {
		emit_str(&members, "event", "lost");
		emit_int(&members, "count", store->lost);
		queue_record(store, "store", buf_slice(&members));
		store->lost = 0;
	}
}

void
queue_notice(struct store *store, const char *format, ...)
{
	struct notice *notice = NEW(struct notice);
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	notice->text = buf_take(&text);
	STAILQ_INSERT_TAIL(&store->notices, notice, link);
	eventfd_write(store->event_fd, 1);
}

void
queue_finish(struct store *store, struct ticket *ticket, const struct error *err)
{
	if (!ticket->done) {
		ticket_free(ticket);
		return;
	}
	if (err) {
		ticket->err = NEW(struct error);
		*ticket->err = *err;
	}
	if (STAILQ_EMPTY(&store->finished))
		eventfd_write(store->event_fd, 1);
	STAILQ_INSERT_TAIL(&store->finished, ticket, link);
}

static bool
has_room(const struct store *store)
{
	return store->queue.steps.len + store->writing_bytes < QUEUE_MAX_BYTES;
}

static bool
append_locked(struct store *store, const char *kind, struct slice members)
{
	if (!has_room(store) || members.len > STEP_MAX_BYTES) {
		store->lost++;
		return false;
	}
	queue_record(store, kind, members);
	return true;
}

bool
store_append(struct store *store, const char *kind, struct slice members)
{
	pthread_mutex_lock(&store->mutex);
	bool ok = append_locked(store, kind, members);
	pthread_mutex_unlock(&store->mutex);
	return ok;
}

void
store_append_anonymous(struct store *store, const char *reason, struct slice members)
{
	pthread_mutex_lock(&store->mutex);
	if (flood_admit(&store->flood, reason, clock_steady()))
		append_locked(store, "refusal", members);
	pthread_mutex_unlock(&store->mutex);
}

/* A step that LMDB refuses would take the rest of its batch down with it. */
static bool
check_steps(struct slice steps, struct error *err)
{
	struct step step;

	while (step_next(&steps, &step)) {
		if (step.body.len > STEP_MAX_BYTES)
			return error_as(err, REASON_AUDIT_UNAVAILABLE,
			                "%zu bytes are too many for one record; the limit is %zu",
			                step.body.len, STEP_MAX_BYTES);
		if (step.name.len > STORE_MAX_KEY + 1)
			return error_as(err, REASON_AUDIT_UNAVAILABLE,
			                "a name of %zu bytes is too long to store; the limit is %d",
			                step.name.len - 1, STORE_MAX_KEY);
	}
	return true;
}

static bool
check_room(const struct store *store, const struct change *change, struct error *err)
{
	if (change->persist || has_room(store))
		return true;
	if (!store->failing)
		return error_as(err, REASON_AUDIT_UNAVAILABLE,
		                "the audit log's disk is not keeping up; try again");
	*err = store->failure;
	return false;
}

void
store_commit(struct store *store, struct change *change, change_done_fn *done, void *ctx)
{
	struct ticket *ticket = NEW(struct ticket);
	struct error err;
	bool valid = check_steps(buf_slice(&change->steps), &err);

	*ticket = (struct ticket){ .persist = change->persist, .done = done, .ctx = ctx };
	pthread_mutex_lock(&store->mutex);
	if (valid && check_room(store, change, &err)) {
		batch_add(&store->queue, ticket, buf_slice(&change->steps));
		queue_hasten(store, 0);
	} else {
		queue_finish(store, ticket, &err);
	}
	pthread_mutex_unlock(&store->mutex);
	change_free(change);
	*change = (struct change){ 0 };
}

int
store_fd(const struct store *store)
{
	return store->event_fd;
}

static void
deliver_notices(struct store *store)
{
	pthread_mutex_lock(&store->mutex);
	struct notice *next = STAILQ_FIRST(&store->notices);
	STAILQ_INIT(&store->notices);
	pthread_mutex_unlock(&store->mutex);

	while (next) {
		autofree struct notice *notice = next;
		autofree char *text = notice->text;

		next = STAILQ_NEXT(notice, link);
		if (store->notice)
			store->notice(store->notice_ctx, text);
	}
}

void
store_deliver(struct store *store)
{
	struct tickets finished = STAILQ_HEAD_INITIALIZER(finished);
	eventfd_t count;

	eventfd_read(store->event_fd, &count);
	deliver_notices(store);
	pthread_mutex_lock(&store->mutex);
	STAILQ_CONCAT(&finished, &store->finished);
	pthread_mutex_unlock(&store->mutex);

	for (struct ticket *ticket; (ticket = tickets_take(&finished));) {
		ticket->done(ticket->ctx, ticket->err);
		ticket_free(ticket);
	}
}

static bool
writable_locked(const struct store *store, struct error *err)
{
	if (store->failing && err)
		*err = store->failure;
	return !store->failing;
}

bool
store_writable(struct store *store, struct error *err)
{
	pthread_mutex_lock(&store->mutex);
	bool ok = writable_locked(store, err);
	pthread_mutex_unlock(&store->mutex);
	return ok;
}

static void
flush_locked(struct store *store)
{
	uint64_t awaited = store->begun;

	queue_counts(store);
	if (store->due) {
		queue_hasten(store, 0);
		awaited++;
	}
	while (store->ended < awaited)
		pthread_cond_wait(&store->tried, &store->mutex);
}

void
store_after_flush(struct store *store, change_done_fn *done, void *ctx)
{
	struct ticket *ticket = NEW(struct ticket);

	*ticket = (struct ticket){ .done = done, .ctx = ctx };
	pthread_mutex_lock(&store->mutex);
	queue_counts(store);
	if (store->due || store->ended < store->begun) {
		batch_add(&store->queue, ticket, NO_SLICE);
		queue_hasten(store, 0);
	} else {
		queue_finish(store, ticket, NULL);
	}
	pthread_mutex_unlock(&store->mutex);
}

bool
store_flush(struct store *store, struct error *err)
{
	pthread_mutex_lock(&store->mutex);
	flush_locked(store);
	bool ok = writable_locked(store, err);
	pthread_mutex_unlock(&store->mutex);
	return ok;
}

/* A change that waits for the disk stays queued, but its owner cannot wait any longer. */
static void
release_waiting(struct store *store)
{
	struct ticket *waiting;

	while (store->ended < store->begun)
		pthread_cond_wait(&store->tried, &store->mutex);
	if (!store->failing)
		return;
	STAILQ_FOREACH (waiting, &store->queue.tickets, link) {
		struct ticket *ticket = NEW(struct ticket);

		*ticket = (struct ticket){ .done = TAKE(waiting->done), .ctx = waiting->ctx };
		queue_finish(store, ticket, &store->failure);
	}
}

void
store_settle(struct store *store)
{
	for (bool owed = true; owed;) {
		pthread_mutex_lock(&store->mutex);
		flush_locked(store);
		release_waiting(store);
		owed = !STAILQ_EMPTY(&store->finished) || !STAILQ_EMPTY(&store->notices);
		pthread_mutex_unlock(&store->mutex);
		store_deliver(store);
	}
}

void
store_on_notice(struct store *store, void (*notice)(void *ctx, const char *text), void *ctx)
{
	store->notice = notice;
	store->notice_ctx = ctx;
}
