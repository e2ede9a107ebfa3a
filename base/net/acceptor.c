#include "base/net/acceptor.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/net/reserve.h"

#define BATCH 16
#define REST_MS 100

struct acceptor {
	struct loop *loop;
	int fd;
	struct watch *watch; /* NULL while accepting is paused */
	struct timer rest;
	void (*accepted)(void *ctx, int fd);
	void *ctx;
};

static void resume(void *ctx);

static void
on_readable(void *ctx)
{
	struct acceptor *acceptor = ctx;

	for (int i = 0; i < BATCH; i++) {
		int fd = accept4(acceptor->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd >= 0) {
			acceptor->accepted(acceptor->ctx, fd);
			/* Let the loop close the evicted connections before more are accepted. */
			if (!reserve_allows(fd, RANK_OTHER))
				return;
			continue;
		}
		/* The connection stays queued, so the loop would spin on it. */
		if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
			watch_stop(TAKE(acceptor->watch));
			timer_start(&acceptor->rest, acceptor->loop, REST_MS, resume, acceptor);
		}
		return;
	}
}

static void
resume(void *ctx)
{
	struct acceptor *acceptor = ctx;

	acceptor->watch = watch_start(acceptor->loop, acceptor->fd, on_readable, acceptor);
}

struct acceptor *
acceptor_start(struct loop *loop, int fd, void (*accepted)(void *ctx, int fd), void *ctx)
{
	struct acceptor *acceptor = NEW(struct acceptor);

	*acceptor = (struct acceptor){ .loop = loop, .fd = fd, .accepted = accepted, .ctx = ctx };
	resume(acceptor);
	return acceptor;
}

void
acceptor_stop(struct acceptor *acceptor)
{
	if (acceptor == NULL)
		return;
	watch_stop(acceptor->watch);
	timer_stop(&acceptor->rest);
	close(acceptor->fd);
	free(acceptor);
}
