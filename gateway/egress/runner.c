#include "gateway/egress/runner.h"

#include <semaphore.h>

#include "base/alloc.h"
#include "base/thread.h"

struct runner {
	pthread_t thread;
	sem_t ordered;
	void (*job)(void *ctx); /* NULL ends the thread */
	void *ctx;
};

static void *
run(void *ctx)
{
	struct runner *runner = ctx;

	for (;;) {
		while (sem_wait(&runner->ordered) < 0)
			continue;
		if (!runner->job)
			return NULL;
		runner->job(runner->ctx);
	}
}

static void
order(struct runner *runner, void (*job)(void *ctx), void *ctx)
{
	runner->job = job;
	runner->ctx = ctx;
	sem_post(&runner->ordered);
}

static void
runner_free(struct runner *runner)
{
	sem_destroy(&runner->ordered);
	free(runner);
}

static struct runner *
runner_new(void)
{
	struct runner *runner = NEW(struct runner);
	struct error ignored;

	sem_init(&runner->ordered, 0, 0);
	if (thread_start(&runner->thread, "egress", run, runner, &ignored))
		return runner;
	runner_free(runner);
	return NULL;
}

static void
retire(struct runner *runner)
{
	order(runner, NULL, NULL);
	pthread_join(runner->thread, NULL);
	runner_free(runner);
}

struct runner *
runner_start(struct runners *runners, void (*job)(void *ctx), void *ctx)
{
	struct runner *runner =
	    runners->count > 0 ? runners->spare[--runners->count] : runner_new();

	if (runner)
		order(runner, job, ctx);
	return runner;
}

void
runner_release(struct runners *runners, struct runner *runner)
{
	if (runners->count < MAX_SPARE_RUNNERS)
		runners->spare[runners->count++] = runner;
	else
		retire(runner);
}

void
runners_stop(struct runners *runners)
{
	while (runners->count > 0)
		retire(runners->spare[--runners->count]);
}
