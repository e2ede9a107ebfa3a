/* Ops that run on a thread of their own, and the passing of their items to the event loop. */
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "gateway/control/running.h"

#define MAX_WORKERS 32
#define MAX_WAITING (256 << 10)

struct workers {
	LIST_HEAD(, worker) all;
	size_t count;
};

struct worker {
	struct running *running;
	pthread_t thread;
	int signal;
	struct watch *watch;
	bool blocked; /* on the peer */
	LIST_ENTRY(worker) link;

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t room;
	struct buf lines;
	bool finished;
	json_t *result;
	struct error err;
};

static bool
add_item(void *ctx, struct slice item, struct error *err)
{
	struct worker *worker = ctx;

	pthread_mutex_lock(&worker->lock);
	while (worker->lines.len > MAX_WAITING && !worker->running->left)
		pthread_cond_wait(&worker->room, &worker->lock);
	if (worker->lines.len == 0)
		eventfd_write(worker->signal, 1);
	item_format(&worker->lines, item);
	pthread_mutex_unlock(&worker->lock);
	return !worker->running->left || error_set(err, "the peer has left");
}

static void *
work(void *ctx)
{
	struct worker *worker = ctx;
	const struct running *running = worker->running;
	json_t *result = running->type->run_apart(&running->op, add_item, worker, &worker->err);

	pthread_mutex_lock(&worker->lock);
	worker->result = result;
	worker->finished = true;
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->signal, 1);
	return NULL;
}

static void
conclude(struct worker *worker)
{
	struct op *op = &worker->running->op;

	LIST_REMOVE(worker, link);
	op->daemon->workers->count--;
	watch_stop(worker->watch);
	cleanup_close(&worker->signal);
	buf_free(&worker->lines);
	if (worker->result)
		op_done(op, worker->result);
	else
		op_fail(op, &worker->err);
	free(worker);
}

static void
on_signal(void *ctx)
{
	struct worker *worker = ctx;
	const struct running *running = worker->running;
	autobuf struct buf lines = { 0 };
	eventfd_t count;

	eventfd_read(worker->signal, &count);
	if (worker->blocked)
		return;
	pthread_mutex_lock(&worker->lock);
	bool finished = worker->finished;
	lines = worker->lines;
	worker->lines = (struct buf){ 0 };
	pthread_cond_signal(&worker->room);
	pthread_mutex_unlock(&worker->lock);

	if (!running->left && lines.len > 0)
		worker->blocked =
		    running->sink.write(running->sink.ctx, buf_slice(&lines)) > MAX_WAITING;
	if (finished) {
		pthread_join(worker->thread, NULL);
		conclude(worker);
	}
}

void
worker_wake(struct worker *worker)
{
	if (worker->blocked)
		eventfd_write(worker->signal, 1);
	worker->blocked = false;
}

void
worker_start(struct running *running)
{
	struct daemon *daemon = running->op.daemon;
	struct worker *worker = NEW(struct worker);

	*worker = (struct worker){
		.running = running,
		.signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.room = PTHREAD_COND_INITIALIZER,
	};
	LIST_INSERT_HEAD(&daemon->workers->all, worker, link);
	if (++daemon->workers->count > MAX_WORKERS) {
		error_set(&worker->err, "%d queries are already running; wait for one",
		          MAX_WORKERS);
	} else if (worker->signal < 0) {
		error_sys(&worker->err, "cannot start the query");
	} else if (thread_start(&worker->thread, "query", work, worker, &worker->err)) {
		worker->watch = watch_start(daemon->loop, worker->signal, on_signal, worker);
		running->worker = worker;
		return;
	}
	conclude(worker);
}

static bool
workers_open(struct daemon *daemon, UNUSED struct error *err)
{
	daemon->workers = NEW(struct workers);
	return true;
}

/* Their peers have been abandoned, so each ends at its next item. */
static void
workers_stop(struct daemon *daemon)
{
	while (!LIST_EMPTY(&daemon->workers->all))
		loop_turn(daemon->loop);
}

static void
workers_close(struct daemon *daemon)
{
	free(TAKE(daemon->workers));
}

const struct service workers_service = {
	.open = workers_open,
	.stop = workers_stop,
	.close = workers_close,
};
