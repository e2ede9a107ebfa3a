#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/h2o/inner.h"

struct watch {
	h2o_socket_t *sock;
	loop_fn *ready;
	void *ctx;
};

struct loop *
loop_new(void)
{
	struct loop *loop = NEW(struct loop);

	/* Otherwise large input spills to a temporary file. */
	h2o_socket_buffer_mmap_settings.threshold = SIZE_MAX;
	loop->events = h2o_evloop_create();
	STAILQ_INIT(&loop->chores);
	return loop;
}

void
chore_queue(struct loop *loop, struct chore *chore)
{
	if (!chore->queued)
		STAILQ_INSERT_TAIL(&loop->chores, chore, link);
	chore->queued = true;
}

static void
run_chores(struct loop *loop)
{
	for (struct chore *chore; (chore = STAILQ_FIRST(&loop->chores));) {
		STAILQ_REMOVE_HEAD(&loop->chores, link);
		chore->queued = false;
		chore->run(chore);
	}
}

void
loop_free(struct loop *loop)
{
	if (loop == NULL)
		return;
	run_chores(loop);
	while (!LIST_EMPTY(&loop->lingering))
		stream_abort(LIST_FIRST(&loop->lingering));
	run_chores(loop);
	/* h2o frees a closed socket only in a turn. */
	h2o_evloop_run(loop->events, 0);
	h2o_evloop_destroy(loop->events);
	free(loop->timers);
	free(loop);
}

static void
place(struct loop *loop, struct timer *timer, size_t slot)
{
	loop->timers[slot] = timer;
	timer->slot = slot;
}

/* Puts timer in the heap, whose free slot is the one given. */
static void
sift(struct loop *loop, struct timer *timer, size_t slot)
{
	struct timer **heap = loop->timers;

	for (; slot > 0 && heap[(slot - 1) / 2]->due > timer->due; slot = (slot - 1) / 2)
		place(loop, heap[(slot - 1) / 2], slot);
	for (size_t child; (child = 2 * slot + 1) < loop->timer_count; slot = child) {
		if (child + 1 < loop->timer_count && heap[child + 1]->due < heap[child]->due)
			child++;
		if (heap[child]->due >= timer->due)
			break;
		place(loop, heap[child], slot);
	}
	place(loop, timer, slot);
}

void
timer_start(struct timer *timer, struct loop *loop, int64_t ms, loop_fn *fire, void *ctx)
{
	timer_stop(timer);
	*timer =
	    (struct timer){ .loop = loop, .due = clock_steady() + ms, .fire = fire, .ctx = ctx };
	if (loop->timer_count == loop->timer_room) {
		loop->timer_room = 2 * loop->timer_room + 16;
		loop->timers =
		    xreallocarray(loop->timers, loop->timer_room, sizeof(struct timer *));
	}
	sift(loop, timer, loop->timer_count++);
}

void
timer_stop(struct timer *timer)
{
	struct loop *loop = TAKE(timer->loop);

	if (loop && loop->timers[--loop->timer_count] != timer)
		sift(loop, loop->timers[loop->timer_count], timer->slot);
}

static int32_t
time_to_wait(const struct loop *loop)
{
	/* h2o would sleep on a write that was finished outside its own turn. */
	if (loop->events->_pending_as_client || loop->events->_pending_as_server ||
	    !STAILQ_EMPTY(&loop->chores))
		return 0;
	int64_t ms = loop->timer_count ? loop->timers[0]->due - clock_steady() : MINUTE_MS;
	return (int32_t)(ms < 0 ? 0 : ms > MINUTE_MS ? MINUTE_MS : ms);
}

void
loop_turn(struct loop *loop)
{
	h2o_evloop_run(loop->events, time_to_wait(loop));
	run_chores(loop);

	/* The count keeps a timer that restarts itself from starving the sockets. */
	int64_t now = clock_steady();
	for (size_t n = loop->timer_count; n > 0 && loop->timer_count > 0; n--) {
		struct timer *timer = loop->timers[0];
		if (timer->due > now)
			break;
		timer_stop(timer);
		timer->fire(timer->ctx);
	}
	run_chores(loop);
}

static void
on_readable(h2o_socket_t *sock, UNUSED const char *fault)
{
	const struct watch *watch = sock->data;

	watch->ready(watch->ctx);
}

struct watch *
watch_start(struct loop *loop, int fd, loop_fn *ready, void *ctx)
{
	struct watch *watch = NEW(struct watch);

	watch->sock = h2o_evloop_socket_create(loop->events, fd, H2O_SOCKET_FLAG_DONT_READ);
	watch->sock->data = watch;
	watch->ready = ready;
	watch->ctx = ctx;
	h2o_socket_read_start(watch->sock, on_readable);
	return watch;
}

void
watch_stop(struct watch *watch)
{
	h2o_socket_export_t parts;

	if (watch == NULL)
		return;
	/* Exporting is the one way to be rid of a socket and keep its descriptor. */
	if (h2o_socket_export(watch->sock, &parts) != 0)
		abort();
	h2o_buffer_dispose(&parts.input);
	free(watch);
}
