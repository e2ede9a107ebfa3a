#include "egress/proxy/thread_pool.h"

#include <semaphore.h>

#include "base/alloc.h"
#include "base/thread.h"

struct pooled_thread {
	pthread_t thread;
	sem_t ordered;
	void (*job)(void *ctx); /* NULL ends the thread */
	void *ctx;
};

static void *
run(void *ctx)
{
	struct pooled_thread *pooled = ctx;

	for (;;) {
		while (sem_wait(&pooled->ordered) < 0)
			continue;
		if (!pooled->job)
			return NULL;
		pooled->job(pooled->ctx);
	}
}

static void
order(struct pooled_thread *pooled, void (*job)(void *ctx), void *ctx)
{
	pooled->job = job;
	pooled->ctx = ctx;
	sem_post(&pooled->ordered);
}

static void
pooled_free(struct pooled_thread *pooled)
{
	sem_destroy(&pooled->ordered);
	free(pooled);
}

static struct pooled_thread *
pooled_new(void)
{
	struct pooled_thread *pooled = NEW(struct pooled_thread);
	struct error ignored;

	sem_init(&pooled->ordered, 0, 0);
	if (thread_start(&pooled->thread, "egress", run, pooled, &ignored))
		return pooled;
	pooled_free(pooled);
	return NULL;
}

static void
retire(struct pooled_thread *pooled)
{
	order(pooled, NULL, NULL);
	pthread_join(pooled->thread, NULL);
	pooled_free(pooled);
}

struct pooled_thread *
thread_pool_run(struct thread_pool *pool, void (*job)(void *ctx), void *ctx)
{
	struct pooled_thread *pooled = pool->count > 0 ? pool->spare[--pool->count] : pooled_new();

	if (pooled)
		order(pooled, job, ctx);
	return pooled;
}

void
thread_pool_release(struct thread_pool *pool, struct pooled_thread *pooled)
{
	if (pool->count < MAX_SPARE_THREADS)
		pool->spare[pool->count++] = pooled;
	else
		retire(pooled);
}
