#include "gateway/upstream/direct_read.h"

#include "base/clock.h"
#include "gateway/upstream/inner.h"
#include "gateway/upstream/link.h"

#define ANSWER_MS MINUTE_MS

struct direct_read {
	struct link *link; /* NULL once it is over */
	const char *method;
	json_t *result;
	struct error *err;
};

static void
on_ready(void *ctx, struct slice hello)
{
	struct direct_read *call = ctx;

	json_object_set_new(call->result, "hello", json_parse(hello, call->err));
	link_request(call->link, "call", slice_of(call->method), SLICE("{}"), NULL);
}

static void
on_message(void *ctx, const struct envelope *envelope)
{
	struct direct_read *call = ctx;

	if (!envelope->id.ptr)
		return;

	struct answer answer = link_answer(envelope->frame);

	if (answer.status == ANSWER_OK)
		json_object_set_new(call->result, "payload", json_parse(answer.body, call->err));
	else
		error_set(call->err, "the gateway refused %s: %.*s", call->method,
		          SLICE_ARG(slice_head(answer.body, 300)));
	link_close(TAKE(call->link));
}

static void
on_ended(void *ctx, UNUSED int code, const char *why)
{
	struct direct_read *call = ctx;

	call->link = NULL;
	error_set(call->err, "%s", why);
}

static void
on_timeout(void *ctx)
{
	struct direct_read *call = ctx;

	error_set(call->err, "the gateway did not answer %s in time", call->method);
	link_close(TAKE(call->link));
}

json_t *
upstream_direct_read(struct config *config, const char *method, struct error *err)
{
	static const struct link_handler handler = { on_ready, on_message, NULL, on_ended };
	struct upstream upstream = { .env = { loop_new(), config } };
	json_auto_t *result = json_object();
	struct direct_read call = { NULL, method, result, err };
	struct timer timer = { 0 };

	TAILQ_INIT(&upstream.queued_own);
	TAILQ_INIT(&upstream.queued_clients);
	secret_refresh(&upstream);
	call.link = link_open(&upstream, NATIVE_READ, NO_SLICE, &handler, &call);
	timer_start(&timer, upstream.env.loop, ANSWER_MS, on_timeout, &call);
	while (call.link)
		loop_turn(upstream.env.loop);
	timer_stop(&timer);
	secret_close(&upstream);
	loop_free(upstream.env.loop);
	return json_object_get(result, "payload") ? TAKE(result) : NULL;
}
