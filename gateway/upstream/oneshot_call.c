/* One call of the daemon's own, on a connection that lasts just as long. */
#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/upstream/inner.h"

#define READ_MS (30 * SECOND_MS)
#define CHANGE_MS (10 * MINUTE_MS) /* an install or an update takes minutes */
#define STOPPING_MS (3 * SECOND_MS)

struct errand {
	struct link *link;
	char *method;
	struct buf params;
	bool sent;
	struct timer timer;
	obstacle_fn *obstacle; /* or NULL */
	answer_fn *done;
	void *ctx;
	LIST_ENTRY(errand) in_flight;
};

static void
finish(struct errand *errand, struct answer answer)
{
	LIST_REMOVE(errand, in_flight);
	timer_stop(&errand->timer);
	link_close(errand->link);
	errand->done(errand->ctx, &answer);
	buf_wipe(&errand->params);
	free(errand->method);
	free(errand);
}

static void
give_up(struct errand *errand, const char *why)
{
	finish(errand,
	       (struct answer){ errand->sent ? ANSWER_LOST : ANSWER_NOT_SENT, slice_of(why) });
}

static void
on_ready(void *ctx, UNUSED struct slice hello)
{
	struct errand *errand = ctx;
	const char *obstacle = errand->obstacle ? errand->obstacle(errand->ctx) : NULL;

	if (obstacle) {
		give_up(errand, obstacle);
		return;
	}
	errand->sent = true;
	link_request(errand->link, "call", slice_of(errand->method), buf_slice(&errand->params),
	             NULL);
}

static void
on_message(void *errand, const struct envelope *envelope)
{
	if (envelope->id.ptr)
		finish(errand, link_answer(envelope->frame));
}

static void
on_ended(void *ctx, UNUSED int code, const char *why)
{
	struct errand *errand = ctx;

	errand->link = NULL;
	give_up(errand, why);
}

static void
on_timeout(void *errand)
{
	give_up(errand, "the gateway did not answer in time");
}

static void
on_stopping(void *errand)
{
	give_up(errand, "gatelatch is stopping");
}

static void
start(void *self, const struct outcall *call)
{
	static const struct link_handler handler = { on_ready, on_message, NULL, on_ended };
	struct upstream *upstream = self;
	struct loop *loop = upstream->daemon->loop;
	struct errand *errand = NEW(struct errand);

	*errand = (struct errand){
		.method = xstrdup(call->method),
		.obstacle = call->obstacle,
		.done = call->done,
		.ctx = call->ctx,
	};
	LIST_INSERT_HEAD(&upstream->errands, errand, in_flight);
	if (upstream->daemon->stopping) {
		timer_start(&errand->timer, loop, 0, on_stopping, errand);
		return;
	}
	buf_add(&errand->params, call->params);
	errand->link = link_open(upstream, call->native, NO_SLICE, &handler, errand);
	timer_start(&errand->timer, loop, call->native == NATIVE_READ ? READ_MS : CHANGE_MS,
	            on_timeout, errand);
}

struct caller
errands_caller(struct upstream *upstream)
{
	return (struct caller){ start, upstream };
}

void
errands_hurry(struct upstream *upstream)
{
	struct errand *errand;

	LIST_FOREACH (errand, &upstream->errands, in_flight)
		timer_start(&errand->timer, upstream->daemon->loop, errand->sent ? STOPPING_MS : 0,
		            on_stopping, errand);
}

bool
upstream_busy(const struct upstream *upstream)
{
	return upstream && !LIST_EMPTY(&upstream->errands);
}
