/* The approval queue's two calls for a restore of several resources: to show it, and to make it. */
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "history/history.h"
#include "history/state.h"

struct serving {
	struct history *history;
	struct outcall call; /* of which done and ctx are valid */
	obstacle_fn *obstacle;
	struct buf params;
	char *effects;
	json_t *steps;
	size_t done;
	uint64_t ticket;
};

static void
finish(struct serving *serving, enum answer_status status, struct slice body)
{
	serving->call.done(serving->call.ctx, &(struct answer){ status, body });
	buf_free(&serving->params);
	json_decref(serving->steps);
	free(serving->effects);
	free(serving);
}

static void
refuse(struct serving *serving, const char *message)
{
	autobuf struct buf body = { 0 };

	buf_putc(&body, '{');
	emit_str(&body, "message", message);
	buf_putc(&body, '}');
	finish(serving, ANSWER_ERROR, buf_slice(&body));
}

/* False if that has ended it. */
static bool
plan(struct serving *serving, const struct error *stale)
{
	struct error err;

	if (stale && strcmp(stale->reason, REASON_NO_UPSTREAM) == 0) {
		finish(serving, ANSWER_NOT_SENT, slice_of(stale->text));
		return false;
	}
	serving->steps = history_restore_steps(serving->history, buf_slice(&serving->params), &err);
	if (serving->steps)
		return true;
	refuse(serving, err.text);
	return false;
}

static void
show(void *ctx, const struct error *stale)
{
	struct serving *serving = ctx;
	autobuf struct buf body = { 0 };

	if (!plan(serving, stale))
		return;
	json_append(&body, serving->steps);
	finish(serving, ANSWER_OK, buf_slice(&body));
}

static void
stop_short(struct serving *serving, const struct answer *answer)
{
	const json_t *step = json_array_get(serving->steps, serving->done);
	autobuf struct buf why = { 0 };

	if (answer->status == ANSWER_NOT_SENT && serving->done == 0) {
		finish(serving, answer->status, answer->body);
		return;
	}
	buf_printf(&why, "%zu of %zu were restored, and then %s was not: ", serving->done,
	           json_array_size(serving->steps), json_get_str(step, "resource"));
	if (answer->status == ANSWER_ERROR)
		scan_string(scan_get(answer->body, "message"), &why);
	else
		buf_add(&why, answer->body);
	buf_puts(&why, "; ask for the restore again to do the rest");
	if (answer->status == ANSWER_LOST)
		finish(serving, ANSWER_LOST, buf_slice(&why));
	else
		refuse(serving, buf_str(&why));
}

static void send_next(struct serving *serving);

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct serving *serving = ctx;

	if (answer->status != ANSWER_LOST)
		history_answered(serving->history, serving->ticket, answer->status == ANSWER_OK);
	if (answer->status != ANSWER_OK) {
		stop_short(serving, answer);
		return;
	}
	serving->done++;
	send_next(serving);
}

static const char *
obstacle_of(void *ctx)
{
	const struct serving *serving = ctx;

	return serving->obstacle(serving->call.ctx);
}

static void
send_next(struct serving *serving)
{
	const struct history_env *env = &serving->history->env;
	const json_t *step = json_array_get(serving->steps, serving->done);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (!step) {
		buf_printf(&text, "{\"restored\":%zu}", serving->done);
		finish(serving, ANSWER_OK, buf_slice(&text));
		return;
	}
	if (serving->history->stopped) {
		stop_short(serving,
		           &(struct answer){ ANSWER_NOT_SENT, SLICE("gatelatch is stopping") });
		return;
	}

	const char *method = json_get_str(step, "method");
	json_auto_t *params = history_reveal(serving->history, step);

	json_append(&text, params);
	serving->ticket = claim_step(serving->history, step);
	caller_call(strcmp(method, METHOD_PLUGIN_WRITE) == 0 ? env->plugin : env->gateway,
	            (struct outcall){ method, buf_slice(&text), serving->call.native, on_answer,
	                              serving, serving->effects },
	            obstacle_of);
}

static void
apply(void *serving, const struct error *unsaved)
{
	if (unsaved)
		finish(serving, ANSWER_NOT_SENT, slice_of(unsaved->text));
	else if (plan(serving, NULL))
		send_next(serving);
}

void
history_serve(struct history *history, const struct outcall *call, obstacle_fn *obstacle)
{
	struct serving *serving = NEW(struct serving);

	*serving =
	    (struct serving){ history, *call, obstacle, .effects = xstrdup(call->effects ?: "") };
	buf_add(&serving->params, call->params);
	if (strcmp(call->method, METHOD_RESTORE) == 0)
		store_after_flush(history->env.store, apply, serving);
	else if (history->stopped)
		store_after_flush(history->env.store, show, serving);
	else
		history_refresh(history, show, serving);
}
