/*
 * A jailed gateway keeps its jobs in a database that no mount can guard. So one that has drifted is
 * switched off, until the drift ends. Its head is marked first, so no crash leaves it off for good.
 */
#include "base/alloc.h"
#include "history/state.h"

#define MARK "suspended"

struct order {
	struct history *history;
	struct buf params;
};

bool
job_is_suspended(const json_t *head)
{
	return json_is_true(json_object_get(head, MARK));
}

bool
job_counts_as_on(const json_t *head)
{
	const json_t *approved =
	    json_object_get(head, "approved") ?: json_object_get(head, "content");

	return job_is_suspended(head) && !json_is_false(json_object_get(approved, "enabled"));
}

/* The next look finds whether it worked, and asks again if not. */
static void
on_switched(UNUSED void *ctx, UNUSED const struct answer *answer)
{
}

static void
on_durable(void *ctx, const struct error *err)
{
	autofree struct order *order = ctx;

	if (!err && !order->history->stopped)
		caller_call(order->history->env.gateway,
		            (struct outcall){ "cron.update", buf_slice(&order->params),
		                              NATIVE_ADMIN, on_switched },
		            no_obstacle);
	buf_free(&order->params);
}

static void
switch_job(struct history *history, const char *resource, bool on)
{
	json_auto_t *params =
	    json_pack("{ss s{sb}}", "id", &resource[strlen(JOB_PREFIX)], "patch", "enabled", on);
	struct order *order = NEW(struct order);

	order->history = history;
	json_append(&order->params, params);
	store_after_flush(history->env.store, on_durable, order);
}

static void
mark(struct history *history, const char *resource, json_t *head, bool suspended)
{
	struct change change = { 0 };

	if (suspended)
		json_object_set_new(head, MARK, json_true());
	else
		json_object_del(head, MARK);
	record_drift(&change, suspended ? "switched_off" : "released", drift_members(head));
	head_save(history, resource, head, &change);
	history_commit(history, &change);
}

void
job_enforce(struct history *history, const char *resource, bool runs)
{
	struct error ignored;
	json_auto_t *head = head_load(history, resource, &ignored);
	bool drifted = json_object_get(head, "approved");
	bool marked = job_is_suspended(head);

	if (drifted && runs && history->env.jailed(history->env.ctx)) {
		if (!marked)
			mark(history, resource, head, true);
		switch_job(history, resource, false);
	} else if (marked && !drifted && (runs || !job_counts_as_on(head))) {
		mark(history, resource, head, false);
	} else if (marked && !drifted) {
		switch_job(history, resource, true);
	}
}
