/* One look at everything, and what follows if part of it fails. */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "history/history.h"
#include "history/state.h"

#define RETRY_MS (10 * SECOND_MS)
/* After this many in a row, the gateway's data is the cause, and not a passing fault. */
#define MAX_BROKEN 5

struct sweep {
	struct history *history;
	int64_t began;
	unsigned open;
	bool failed;
	bool cut_off; /* by a passing fault, such as the loss of the gateway */
	bool reached; /* a look that was cut off had got to the gateway */
	struct error why;
	refreshed_fn *done;
	void *ctx;
};

static void
on_durable(void *ctx, const struct error *err)
{
	autofree struct sweep *sweep = ctx;

	sweep->done(sweep->ctx, sweep->failed ? &sweep->why : err);
}

/* Reported, or making a file unreadable would hide a change to it. */
static void
report_blindness(struct history *history, const char *why)
{
	autofree char *before = TAKE(history->blind);
	autobuf struct buf members = { 0 };

	history->blind = why ? xstrdup(why) : NULL;
	if (!why || (before && strcmp(before, why) == 0))
		return;
	emit_str(&members, "event", "unreadable");
	redact_emit_text(history->env.redactor, &members, "message", slice_of(why));
	store_append(history->env.store, "drift", buf_slice(&members));
	history->env.blinded(history->env.ctx, why);
}

void
sweep_hold(struct sweep *sweep)
{
	if (sweep)
		sweep->open++;
}

void
sweep_release(struct sweep *sweep)
{
	if (!sweep || --sweep->open > 0)
		return;

	struct history *history = sweep->history;

	history->sweeps--;
	if (!sweep->cut_off)
		history->broken = 0;
	else if (sweep->reached && history->broken < MAX_BROKEN)
		history->broken++;
	if (!sweep->cut_off || (sweep->reached && history->broken == MAX_BROKEN)) {
		claims_expire(history, sweep->began);
		report_blindness(history, sweep->failed ? sweep->why.text : NULL);
	} else if (history->next_sweep > clock_steady() + RETRY_MS) {
		history->next_sweep = clock_steady() + RETRY_MS;
	}
	if (sweep->done)
		store_commit(history->env.store, &(struct change){ 0 }, on_durable, sweep);
	else
		free(sweep);
}

/* Of several reasons the same one is kept, whatever the order of the answers. */
void
sweep_fail(struct sweep *sweep, const struct error *err, bool sent)
{
	bool cut_off = strcmp(err->reason, REASON_NO_UPSTREAM) == 0;

	if (!sweep)
		return;
	if (!sweep->failed ||
	    (cut_off == sweep->cut_off ? strcmp(err->text, sweep->why.text) < 0 : cut_off))
		sweep->why = *err;
	sweep->failed = true;
	sweep->cut_off |= cut_off;
	sweep->reached |= cut_off && sent;
}

void
history_refresh(struct history *history, refreshed_fn *done, void *ctx)
{
	struct sweep *sweep = NEW(struct sweep);

	*sweep = (struct sweep){ history, clock_steady(), .done = done, .ctx = ctx };
	history->sweeps++;
	history->last_sweep = sweep->began;
	history->next_sweep = sweep->began + history->env.interval;
	json_object_clear(history->due);
	look_at(history, sweep, CONFIG_RESOURCE);
	look_at(history, sweep, LOOK_JOBS);
	look_at(history, sweep, LOOK_FILES);
}
