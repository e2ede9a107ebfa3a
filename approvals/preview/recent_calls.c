/* What the subject did just before, from the log; and whether that is the known escalation. */
#include "approvals/preview/previewer.h"
#include "audit/log.h"
#include "base/json_path.h"
#include "base/scan.h"
#include "base/text.h"

#define LOOK_BACK_MS HOUR_MS
#define CALLS_READ 200
#define CALLS_SHOWN 8
/* With a way out among them. Without one, fewer than all are an owner's ordinary hour. */
#define STEPS_TO_WARN 4

/* How a stolen token is turned into lasting control of an agent. */
static const struct step {
	const char *words;
	const char *effects[7];
	bool way_out;
} steps[] = {
	{ "read the persona", { "persona-read" } },
	{ "change a job", { "cron" } },
	{ "change the config", { "config" } },
	{ "steer the agent", { "chat", "owner" } },
	{ "restart the gateway", { "restart" } },
	{ "get past the guards",
	  { "unguard", "escape", "shell", "secrets", "cron-exec", "credentials" },
	  true },
};

/* Calls each on the subject's latest count calls; with a step, on those that take that step. */
static bool
read_calls(struct store *store, const json_t *summary, const struct step *step, uint64_t count,
           log_each_fn *each, void *ctx)
{
	autofilter struct filter filter = { .since = clock_format(clock_now() - LOOK_BACK_MS) };
	struct range range = WHOLE_LOG;
	struct error err;

	filter_want(&filter, FIELD_KIND, SLICE("call"));
	filter_want(&filter, FIELD_SUBJECT, json_slice(json_object_get(summary, "subject")));
	for (size_t i = 0; step && step->effects[i]; i++)
		filter_want(&filter, FIELD_EFFECT, slice_of(step->effects[i]));
	return log_keep_latest(store, &filter, &range, count, &err) &&
	       log_each(store, &filter, range, each, ctx, &err);
}

static json_t *
shown_member(struct slice line, const char *key)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf shown = { 0 };

	if (!scan_string(scan_get(line, key), &text))
		return NULL;
	text_show(&shown, buf_slice(&text));
	return json_text(buf_slice(&shown));
}

/* calls is an object, in the order of each call's latest use, so that repeats make one line. */
static bool
note_call(void *calls, struct slice line, UNUSED struct error *err)
{
	json_t *call =
	    json_pack("{so* so* so*}", "method", shown_member(line, "method"), "resource",
	              shown_member(line, "resource"), "decision", shown_member(line, "decision"));
	autobuf struct buf key = { 0 };

	json_append(&key, call);

	int64_t earlier = json_get_int(json_object_get(calls, buf_str(&key)), "count", 0);

	json_object_set_new(call, "count", json_integer(earlier + 1));
	json_object_set_new(call, "time", shown_member(line, "time"));
	json_object_del(calls, buf_str(&key));
	json_object_set_new(calls, buf_str(&key), call);
	return true;
}

static bool
note_found(void *found, UNUSED struct slice line, UNUSED struct error *err)
{
	*(bool *)found = true;
	return true;
}

static bool
takes_step(const json_t *summary, const struct step *step)
{
	for (size_t i = 0; step->effects[i]; i++)
		if (json_has_str(json_object_get(summary, "effects"), step->effects[i]))
			return true;
	return false;
}

/* Each step is searched for alone, so that no number of harmless calls can push one out. */
static bool
warn_of_escalation(struct store *store, const json_t *summary, struct page *page)
{
	autobuf struct buf walked = { 0 };
	bool involved = false, way_out = false;
	size_t count = 0;

	for (size_t i = 0; i < COUNT(steps); i++) {
		bool taken = takes_step(summary, &steps[i]);

		involved |= taken;
		if (!taken && !read_calls(store, summary, &steps[i], 1, note_found, &taken))
			return false;
		way_out |= taken && steps[i].way_out;
		if (taken)
			buf_printf(&walked, "%s%s", count++ ? ", " : "", steps[i].words);
	}
	if (involved && count >= (way_out ? STEPS_TO_WARN : COUNT(steps) - 1))
		page_warn(
		    page, "escalation",
		    "Within an hour this subject has asked for %zu of the %zu steps of a known "
		    "takeover: %s.",
		    count, COUNT(steps), buf_str(&walked));
	return true;
}

json_t *
recent_calls_read(struct store *store, const json_t *summary, struct page *page)
{
	json_auto_t *calls = json_object();
	json_t *recent = json_array();
	const char *key;
	json_t *call;

	if (!read_calls(store, summary, NULL, CALLS_READ, note_call, calls) ||
	    !warn_of_escalation(store, summary, page))
		page_warn(page, "no_trail",
		          "The log cannot say what this subject did just before.");
	json_object_foreach (calls, key, call)
		json_array_append(recent, call);
	while (json_array_size(recent) > CALLS_SHOWN)
		json_array_remove(recent, 0);
	return recent;
}
