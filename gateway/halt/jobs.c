/*
 * Switching jobs off, and on again. A job's row is stored before it is switched off and deleted
 * after it is back on, so no crash leaves one off for good.
 */
#include "base/clock.h"
#include "base/json_input.h"
#include "gateway/halt/private.h"

#define TABLE "paused"
#define MAX_ID 200

static bool
is_id(const char *id)
{
	return id && *id && strlen(id) <= MAX_ID;
}

static void
remember(struct halt *halt, const char *id, bool restore, const char *event)
{
	struct change change = { .persist = true };

	json_object_set_new(halt->jobs, id, json_boolean(restore));
	change_put(&change, TABLE, slice_of(id),
	           slice_of(restore ? "{\"format\":1,\"restore\":true}"
	                            : "{\"format\":1,\"restore\":false}"));
	halt_record(halt, &change, event, "job", id);
	store_commit(halt->env.store, &change, NULL, NULL);
}

/* Without an event, there is no record. */
static void
forget(struct halt *halt, const char *id, const char *event)
{
	struct change change = { .persist = true };

	change_delete(&change, TABLE, slice_of(id));
	if (event)
		halt_record(halt, &change, event, "job", id);
	store_commit(halt->env.store, &change, NULL, NULL);
	json_object_del(halt->jobs, id);
}

static struct step
switch_job(struct halt *halt, const char *id, bool on, step_fn *done)
{
	return (struct step){ halt, "cron.update",
		              json_pack("{ss s{sb}}", "id", id, "patch", "enabled", on),
		              NATIVE_ADMIN, done };
}

/* The gateway lets no client change these. They only start turns, which are ended or refused. */
static bool
is_gateways_own(const json_t *job)
{
	struct slice key = json_slice(json_object_get(job, "declarationKey"));

	return slice_starts(key, "heartbeat:") || slice_starts(key, "skill-collection-review:");
}

static void
on_paused(const struct step *step, bool ok, const json_t *body)
{
	if (!ok)
		halt_fail(step->halt, "the job %s cannot be paused: %.200s",
		          json_get_str(step->params, "id"),
		          json_get_str(body, "message") ?: "refused");
}

/* The list has only jobs that are on, so the next round finds those beyond this page. */
static void
on_listed(const struct step *step, UNUSED bool ok, const json_t *body)
{
	struct halt *halt = step->halt;
	const json_t *job;
	size_t i;

	json_array_foreach (json_object_get(body, "jobs"), i, job) {
		const char *id = json_get_str(job, "id");

		if (is_gateways_own(job))
			continue;
		if (!is_id(id)) {
			halt_fail(halt, "a job cannot be paused, since its id cannot be kept");
			continue;
		}
		if (!json_object_get(halt->jobs, id))
			remember(halt, id, true, "job_paused");
		halt->busy = true;
		/* This also cancels its run, and ends a command on the host. */
		step_send_after_store(switch_job(halt, id, false, on_paused));
	}
}

void
jobs_pause(struct halt *halt)
{
	step_send((struct step){ halt, "cron.list", json_object(), NATIVE_READ, on_listed });
}

static void
on_restored(const struct step *step, bool ok, const json_t *body)
{
	struct halt *halt = step->halt;
	const char *id = json_get_str(step->params, "id");

	if (ok) {
		json_object_set_new(halt->restored, id, json_integer(clock_steady()));
		forget(halt, id, "job_restored");
	} else if (json_member_is(body, "code", "INVALID_REQUEST")) {
		/* Asking again would not help: it may have been removed. */
		halt_fail(halt, "the job %s cannot be switched on again: %.200s", id,
		          json_get_str(body, "message") ?: "refused");
		forget(halt, id, "job_not_restored");
	}
}

void
jobs_restore(struct halt *halt)
{
	json_auto_t *jobs = json_copy(halt->jobs);
	const char *id;
	json_t *restore;

	json_object_foreach (jobs, id, restore) {
		if (json_is_true(restore))
			step_send(switch_job(halt, id, true, on_restored));
		else
			forget(halt, id, NULL);
	}
}

void
halt_note_stop(struct halt *halt, struct slice method, struct slice params)
{
	json_auto_t *call = slice_is(method, "cron.update") ? json_parse_input(params, NULL) : NULL;
	const char *given = json_get_str(call, "id") ?: json_get_str(call, "jobId");
	char id[MAX_ID + 1];

	if (given && slice_copy(slice_trim(slice_of(given)), id, sizeof(id)) && is_id(id) &&
	    (halt->env.lockdown(halt->env.ctx) || json_object_get(halt->jobs, id)))
		remember(halt, id, false, "job_left_off");
}

bool
halt_paused(const struct halt *halt, const char *job, int64_t since)
{
	return json_is_true(json_object_get(halt->jobs, job)) ||
	       json_get_int(halt->restored, job, INT64_MIN) >= since;
}

bool
halt_restoring(const struct halt *halt)
{
	return json_object_size(halt->jobs) > 0 && (halt->lockdown || !halt->last_problem);
}

/* A row that cannot be read switches nothing on. */
static bool
load_row(void *ctx, struct slice key, struct slice value, UNUSED struct error *err)
{
	json_auto_t *row = json_parse(value, NULL);

	json_object_setn_new(((struct halt *)ctx)->jobs, key.ptr, key.len,
	                     json_boolean(json_is_true(json_object_get(row, "restore"))));
	return true;
}

bool
jobs_load(struct halt *halt, struct error *err)
{
	return store_each(halt->env.store, TABLE, SLICE(""), load_row, halt, err);
}
