/* A job that is added, changed, run or removed: when it runs, what it does, where output goes. */
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "approvals/preview/schedule.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "policies/decide.h"
#include "policies/merge.h"

#define JOBS_PER_READ 200

static json_t *
look(const struct live_state *live, const char **method)
{
	size_t pages = json_array_size(live->answers);
	json_t *last = json_array_get(live->answers, pages - 1);

	if (!live_state_is_for(live, "cron.add")) {
		*method = "cron.get";
		return pages > 0 ? NULL
		                 : json_pack("{sO* sO*}", "id", json_object_get(live->params, "id"),
		                             "jobId", json_object_get(live->params, "jobId"));
	}
	/* With a declarationKey, adding overwrites the job that has the same one. */
	if (!json_object_get(live->params, "declarationKey") ||
	    (last && !json_is_true(json_object_get(last, "hasMore"))))
		return NULL;
	*method = "cron.list";
	return json_pack("{sb si sI}", "includeDisabled", true, "limit", JOBS_PER_READ, "offset",
	                 (json_int_t)json_get_int(last, "nextOffset", 0));
}

/* A new copy of a job, without what changes merely because it runs. */
static json_t *
definition(json_t *job)
{
	json_t *copy = json_object();
	const char *key;
	json_t *value;

	json_object_foreach (job, key, value) {
		struct slice name = slice_of(key);

		if (!slice_is(name, "state") && !slice_starts(name, "last") &&
		    !slice_ends(name, "AtMs") && !slice_is(name, "deliveryPreview") &&
		    !slice_is(name, "configRevision"))
			json_object_set(copy, key, value);
	}
	return copy;
}

/* The gateway trims more kinds of space than we do, so a key that might be trimmed is refused. */
static bool
has_plain_ends(struct slice key)
{
	return key.len > 0 && (unsigned char)key.ptr[0] < 0x80 &&
	       (unsigned char)key.ptr[key.len - 1] < 0x80;
}

static bool
find_declared(struct live_state *live, struct error *err)
{
	struct slice key = slice_trim(json_slice(json_object_get(live->params, "declarationKey")));
	json_t *page;
	json_t *job;
	size_t i;
	size_t j;

	if (!has_plain_ends(key))
		return error_as(err, REASON_BAD_REQUEST,
		                "declarationKey must be text that starts and ends in ASCII");
	json_array_foreach (live->answers, i, page)
		json_array_foreach (json_object_get(page, "jobs"), j, job)
			if (slice_eq(json_slice(json_object_get(job, "declarationKey")), key))
				json_array_append_new(live->before, definition(job));
	live_state_rest_on(live, json_incref(live->before));
	return true;
}

/* A patch merges, but for the parts that the gateway replaces whole. */
static json_t *
patched(const json_t *job, const json_t *patch)
{
	static const char *const whole[] = { "schedule", "trigger", "pacing" };
	json_auto_t *base = json_deep_copy(job);
	const char *kind = json_str_at(base, "payload.kind");

	for (size_t i = 0; i < COUNT(whole); i++)
		if (json_object_get(patch, whole[i]))
			json_object_del(base, whole[i]);
	if (json_at(patch, "payload.env"))
		json_object_del(json_object_get(base, "payload"), "env");
	if (kind && json_at(patch, "payload.kind") &&
	    !job_word_is(json_object_get(patch, "payload"), "kind", kind))
		json_object_set_new(
		    base, "payload",
		    json_pack("{sO*}", "toolsAllow", json_at(base, "payload.toolsAllow")));

	/* A copy, since the merge shares values with the patch. */
	json_auto_t *merged = config_merge(base, patch, NULL);

	return json_deep_copy(merged);
}

/* before is an array: the job that the call names, or those that it may overwrite. */
static bool
read_job(struct live_state *live, struct error *err)
{
	json_t *job = json_array_get(live->answers, 0);

	live->before = json_array();
	if (live_state_is_for(live, "cron.add"))
		return !job || find_declared(live, err);
	json_array_append_new(live->before, definition(job));
	live_state_rest_on(live, json_incref(live->before));
	if (live_state_is_for(live, "cron.update")) {
		live->guard_key = "expectedConfigRevision";
		live->guard = json_incref(json_object_get(job, "configRevision"));
	}
	return true;
}

static void
put_member(struct buf *out, const char *before, const json_t *object, const char *path)
{
	const json_t *value = json_at(object, path);

	if (!value || json_is_null(value))
		return;
	buf_puts(out, before);
	page_plain(out, value);
}

static void
describe_output(struct buf *out, const json_t *job)
{
	const json_t *delivery = json_object_get(job, "delivery");

	if (job_word_is(delivery, "mode", "webhook")) {
		buf_puts(out, "posted to a webhook");
		put_member(out, ": ", delivery, "to");
	} else if (job_word_is(delivery, "mode", "none")) {
		buf_puts(out, "not delivered");
	} else if (!delivery &&
	           job_word_is(json_object_get(job, "payload"), "kind", "systemEvent")) {
		buf_puts(out, "stays in the agent's session");
	} else {
		buf_puts(out, json_at(delivery, "channel") ? "announced"
		                                           : "announced on the last channel");
		put_member(out, " on the channel ", delivery, "channel");
		put_member(out, " to ", delivery, "to");
	}
	put_member(out, "\non completion also to ", delivery, "completionDestination.to");
	put_member(out, "\nfailures to ", delivery, "failureDestination.to");
	put_member(out, "\nfailure alerts to ", job, "failureAlert.to");
}

/* False if the schedule is to be shown as written. */
static bool
describe_runs(const json_t *job, struct buf *words, struct buf *runs)
{
	if (!schedule_describe(json_object_get(job, "schedule"), clock_now(), words, runs))
		return false;
	if (json_is_object(json_object_get(job, "trigger")))
		buf_puts(words, ", if its `trigger` fires");
	if (json_is_object(json_object_get(job, "pacing"))) {
		buf_puts(words, ", or when it chooses to, within its `pacing`");
		buf_truncate(runs, 0);
	}
	return true;
}

static void
show_job(struct page *page, const char *title, const json_t *job)
{
	json_t *fields = page_fields(page, title);
	autobuf struct buf words = { 0 };
	autobuf struct buf runs = { 0 };
	autobuf struct buf output = { 0 };

	if (!describe_runs(job, &words, &runs))
		put_member(&words, "as written: ", job, "schedule");
	page_field(fields, "Runs", buf_slice(&words));
	if (json_is_false(json_object_get(job, "enabled")))
		page_field(fields, "Next runs", SLICE("none, while it is disabled"));
	else if (runs.len > 0)
		page_field(fields, "Next runs", buf_slice(&runs));
	describe_output(&output, job);
	page_field(fields, "Output", buf_slice(&output));
	page_leaves(fields, "", job);
}

static void
show_edits(struct page *page, const json_t *old, const json_t *now)
{
	json_auto_t *changes = config_changes(old, now);
	json_t *rows = page_changes(page, "Changes");
	json_t *change;
	size_t at;

	json_array_foreach (changes, at, change)
		page_change(rows, json_get_str(change, "path"), json_object_get(change, "before"),
		            json_object_get(change, "after"));
}

bool
job_runs_on_host(const json_t *job)
{
	static const char *const signs[] = { "payload.argv", "payload.script", "schedule.command",
		                             "trigger.script" };

	for (size_t i = 0; i < COUNT(signs); i++)
		if (json_at(job, signs[i]))
			return true;
	return false;
}

static void
summarise(struct page *page, const char *verb, const json_t *job)
{
	autobuf struct buf name = { 0 };
	autobuf struct buf words = { 0 };
	autobuf struct buf runs = { 0 };
	bool known = describe_runs(job, &words, &runs);

	put_member(&name, "", job, "name");
	page_summary(page, "%s the job \"%s\"%s%s", verb, buf_str(&name),
	             known ? ", which runs " : "", buf_str(&words));
}

static void
show_replaced(struct page *page, const json_t *jobs)
{
	json_t *job;
	size_t at;

	json_array_foreach (jobs, at, job) {
		show_job(page, "The job that it would replace", job);
		page_warn(page, WARNING_REPLACES,
		          "Replaces the job \"%.*s\", which has its declarationKey.",
		          SLICE_ARG(json_slice(json_object_get(job, "name"))));
	}
}

/* The gateway carries a job's stagger over to a new schedule with the same expression. */
static void
keep_stagger(json_t *job, const json_t *old)
{
	if (json_at(job, "schedule.expr") && !json_at(job, "schedule.staggerMs") &&
	    slice_eq(slice_trim(json_slice(json_at(job, "schedule.expr"))),
	             json_slice(json_at(old, "schedule.expr"))))
		json_object_set(json_object_get(job, "schedule"), "staggerMs",
		                json_at(old, "schedule.staggerMs"));
}

static void
show(const struct live_state *live, struct page *page)
{
	json_auto_t *before = page_redact(page->redactor, live->before, NULL);
	const json_t *old = json_array_get(before, 0);
	json_auto_t *after = NULL;

	if (live_state_is_for(live, "cron.add"))
		after = json_deep_copy(page->params);
	else if (live_state_is_for(live, "cron.update"))
		after = patched(old, json_object_get(page->params, "patch"));
	keep_stagger(after, old);

	const json_t *job = after ? after : old;

	if (live_state_is_for(live, "cron.add")) {
		summarise(page, old ? "Replace" : "Add", job);
		show_job(page, "The new job", job);
		show_replaced(page, before);
	} else if (after) {
		summarise(page, "Change", job);
		show_edits(page, old, after);
		show_job(page, "The job afterwards", job);
	} else {
		summarise(page, live_state_is_for(live, "cron.run") ? "Start now" : "Remove", job);
		show_job(page, "The job", job);
		page_leaves(page_fields(page, "Parameters"), "", page->params);
	}
	if (live_state_is_for(live, "cron.remove"))
		return;
	if (job_runs_on_host(job))
		page_warn(page, WARNING_HOST_COMMAND, RUNS_HOST_COMMAND);
	warn_of_text(page, old, job);
}

const struct previewer job_previewer = {
	.kind = "job",
	.changed = "the job has changed",
	.look = look,
	.read = read_job,
	.show = show,
};
