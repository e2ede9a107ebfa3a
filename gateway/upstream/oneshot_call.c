/* One call of the daemon's own, on a connection that lasts just as long. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_input.h"
#include "config/release.h"
#include "gateway/upstream/inner.h"
#include "gateway/upstream/link.h"

#define READ_MS (30 * SECOND_MS)
#define CHANGE_MS (10 * MINUTE_MS) /* an install or an update takes minutes */
#define STOPPING_MS (3 * SECOND_MS)

struct oneshot_call {
	struct upstream *upstream;
	struct link *link;
	struct underway call;
	bool sent;
	struct timer timer;
	obstacle_fn *obstacle;
	answer_fn *done;
	void *ctx;
	LIST_ENTRY(oneshot_call) in_flight;
};

static void
finish(struct oneshot_call *oneshot, struct answer answer)
{
	LIST_REMOVE(oneshot, in_flight);
	timer_stop(&oneshot->timer);
	link_close(oneshot->link);
	underway_end(&oneshot->call);
	oneshot->done(oneshot->ctx, &answer);
	free(oneshot);
}

static void
give_up(struct oneshot_call *oneshot, const char *why)
{
	finish(oneshot,
	       (struct answer){ oneshot->sent ? ANSWER_LOST : ANSWER_NOT_SENT, slice_of(why) });
}

/* An older release would refuse the whole call for a param that only makes it more exact. */
static void
omit_params(struct buf *params, const char *method, struct slice hello)
{
	const json_t *release = release_find(release_in_hello(hello));
	const json_t *names = json_object_get(json_object_get(release, "omits"), method);
	json_auto_t *given = names ? json_parse_input(buf_slice(params), NULL) : NULL;

	if (!json_is_object(given))
		return;
	for (size_t i = 0; i < json_array_size(names); i++)
		json_object_del(given, json_string_value(json_array_get(names, i)));
	buf_truncate(params, 0);
	json_append(params, given);
}

static void
on_ready(void *ctx, struct slice hello)
{
	struct oneshot_call *oneshot = ctx;
	const char *obstacle = oneshot->obstacle(oneshot->ctx);

	if (obstacle) {
		give_up(oneshot, obstacle);
		return;
	}
	oneshot->sent = true;
	omit_params(&oneshot->call.params, oneshot->call.method, hello);
	underway_begin(&oneshot->call, &oneshot->upstream->underway);
	link_request(oneshot->link, "call", slice_of(oneshot->call.method),
	             buf_slice(&oneshot->call.params), NULL);
}

static void
on_message(void *oneshot, const struct envelope *envelope)
{
	if (envelope->id.ptr)
		finish(oneshot, link_answer(envelope->frame));
}

static void
on_ended(void *ctx, UNUSED int code, const char *why)
{
	struct oneshot_call *oneshot = ctx;

	oneshot->link = NULL;
	give_up(oneshot, why);
}

static void
on_timeout(void *oneshot)
{
	give_up(oneshot, "the gateway did not answer in time");
}

static void
on_stopping(void *oneshot)
{
	give_up(oneshot, "gatelatch is stopping");
}

static void
start(void *self, const struct outcall *call, obstacle_fn *obstacle)
{
	static const struct link_handler handler = { on_ready, on_message, NULL, on_ended };
	struct upstream *upstream = self;
	struct loop *loop = upstream->env.loop;
	struct oneshot_call *oneshot = NEW(struct oneshot_call);

	*oneshot = (struct oneshot_call){
		.upstream = upstream,
		.call = underway_of(call),
		.obstacle = obstacle,
		.done = call->done,
		.ctx = call->ctx,
	};
	LIST_INSERT_HEAD(&upstream->oneshot_calls, oneshot, in_flight);
	if (upstream->stopping) {
		timer_start(&oneshot->timer, loop, 0, on_stopping, oneshot);
		return;
	}
	oneshot->link = link_open(upstream, call->native, NO_SLICE, &handler, oneshot);
	timer_start(&oneshot->timer, loop, call->native == NATIVE_READ ? READ_MS : CHANGE_MS,
	            on_timeout, oneshot);
}

struct caller
upstream_caller(struct upstream *upstream)
{
	return (struct caller){ start, upstream };
}

struct underway_list *
upstream_underway(struct upstream *upstream)
{
	return &upstream->underway;
}

void
oneshot_calls_hurry(struct upstream *upstream)
{
	struct oneshot_call *oneshot;

	LIST_FOREACH (oneshot, &upstream->oneshot_calls, in_flight)
		timer_start(&oneshot->timer, upstream->env.loop, oneshot->sent ? STOPPING_MS : 0,
		            on_stopping, oneshot);
}

bool
upstream_busy(const struct upstream *upstream)
{
	return upstream && !LIST_EMPTY(&upstream->oneshot_calls);
}
