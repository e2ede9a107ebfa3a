#include "base/alloc.h"
#include "base/net/loop/private.h"

#define DRAIN_MS 250

/* libuv fails only for want of memory or descriptors, or on a file that cannot be polled. */
static void
must(int result)
{
	if (result < 0)
		abort();
}

static void
free_handle(uv_handle_t *handle)
{
	free(handle);
}

static void
stay_awake_for_deferred(uv_prepare_t *handle)
{
	struct loop *loop = CONTAINER(handle, struct loop, before_sleep);

	if (!STAILQ_EMPTY(&loop->deferred))
		uv_stop(&loop->uv);
}

struct loop *
loop_new(void)
{
	struct loop *loop = NEW(struct loop);

	STAILQ_INIT(&loop->deferred);
	TAILQ_INIT(&loop->lingering);
	must(uv_loop_init(&loop->uv));
	must(uv_prepare_init(&loop->uv, &loop->before_sleep));
	must(uv_prepare_start(&loop->before_sleep, stay_awake_for_deferred));
	return loop;
}

uv_loop_t *
loop_uv(struct loop *loop)
{
	return &loop->uv;
}

void
loop_defer(struct loop *loop, struct deferred *work)
{
	if (!work->queued)
		STAILQ_INSERT_TAIL(&loop->deferred, work, link);
	work->queued = true;
}

static void
run_deferred(struct loop *loop)
{
	for (struct deferred *work; (work = STAILQ_FIRST(&loop->deferred));) {
		STAILQ_REMOVE_HEAD(&loop->deferred, link);
		work->queued = false;
		work->run(work);
	}
}

void
loop_turn(struct loop *loop)
{
	loop->turns++;
	uv_run(&loop->uv, UV_RUN_ONCE);
	run_deferred(loop);
}

uint64_t
loop_turns(const struct loop *loop)
{
	return loop->turns;
}

void
loop_drain(struct loop *loop)
{
	struct timer limit = { 0 };

	timer_start(&limit, loop, DRAIN_MS, NULL, NULL);
	while (limit.running && loop->lingering_count > 0)
		loop_turn(loop);
	timer_stop(&limit);
}

void
loop_free(struct loop *loop)
{
	if (loop == NULL)
		return;
	run_deferred(loop);
	for (struct lingering *first; (first = TAILQ_FIRST(&loop->lingering));)
		first->abort(first->ctx);
	run_deferred(loop);
	/* libuv lets go of a closed handle only in a turn. */
	uv_close((uv_handle_t *)&loop->before_sleep, NULL);
	uv_run(&loop->uv, UV_RUN_NOWAIT);
	uv_loop_close(&loop->uv);
	free(loop);
}

static void
on_timer(uv_timer_t *handle)
{
	struct timer *timer = handle->data;

	/* Whoever turns the loop may be waiting for this, so the turn must not go on to sleep. */
	uv_stop(handle->loop);
	timer_stop(timer);
	if (timer->fire)
		timer->fire(timer->ctx);
}

void
timer_start(struct timer *timer, struct loop *loop, int64_t ms, loop_fn *fire, void *ctx)
{
	if (timer->running == NULL) {
		timer->running = NEW(uv_timer_t);
		must(uv_timer_init(&loop->uv, timer->running));
	}
	timer->running->data = timer;
	timer->fire = fire;
	timer->ctx = ctx;
	must(uv_timer_start(timer->running, on_timer, ms > 0 ? (uint64_t)ms : 0, 0));
}

void
timer_stop(struct timer *timer)
{
	if (timer->running)
		uv_close((uv_handle_t *)TAKE(timer->running), free_handle);
}

static void
on_poll(uv_poll_t *handle, int status, int events)
{
	struct watch *watch = CONTAINER(handle, struct watch, uv);

	/* libuv stops at an error, though input that came before it may still be unread. */
	if (status < 0)
		must(uv_poll_start(handle, watch->wanted, on_poll));
	watch->found = status < 0 ? watch->wanted : events;
	watch->ready(watch->ctx);
}

void
watch_for(struct watch *watch, bool readable, bool writable)
{
	int wanted = (readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0);

	if (wanted != watch->wanted)
		must(uv_poll_start(&watch->uv, wanted, on_poll));
	watch->wanted = wanted;
}

struct watch *
watch_start(struct loop *loop, int fd, loop_fn *ready, void *ctx)
{
	struct watch *watch = NEW(struct watch);

	watch->ready = ready;
	watch->ctx = ctx;
	must(uv_poll_init(&loop->uv, &watch->uv, fd));
	watch_for(watch, true, false);
	return watch;
}

void
watch_stop(struct watch *watch)
{
	if (watch)
		uv_close((uv_handle_t *)&watch->uv, free_handle);
}
