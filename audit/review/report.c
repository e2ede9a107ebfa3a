/* The figures and events of a period, for a post-mortem. page.c draws it. */
#include <sys/param.h>

#include "audit/review/ask.h"
#include "audit/review/page.h"
#include "audit/review/search.h"
#include "audit/store.h"
#include "audit/story.h"
#include "base/alloc.h"
#include "base/scan.h"

#define MAX_BARS 72
#define MAX_SUBJECTS 1000
#define MAX_EVENTS 2000
#define MAX_DIFF_BYTES ((size_t)8 << 20)

/* Each has its own limit, so that a flood of one sort cannot push out another. */
enum section {
	SECTION_CHANGES,
	SECTION_ACTIONS,
	SECTION_REFUSALS,
	SECTION_ACCESS,
	SECTIONS,
};

static const struct {
	const char *name;
	const char *title;
	size_t limit;
} sections[SECTIONS] = {
	{ "changes", "Changes, approvals and drift", MAX_EVENTS },
	{ "actions", "Turns, tools and other calls", 1000 },
	{ "refusals", "Refusals", 300 },
	{ "access", "Tokens, connections and the daemon", 1000 },
};

static const char *const series[] = { "allow", "hold", "deny", "other" };

struct report {
	int64_t since;
	int64_t until;
	int64_t origin; /* of the first bar */
	int64_t step;
	int64_t bars[MAX_BARS][COUNT(series)];
	int64_t total;
	json_t *subjects;
	json_t *events[SECTIONS];
	struct search search;

	/* A first pass finds which are the latest, so that only those are described. */
	size_t found[SECTIONS];
	int64_t latest[SECTIONS][MAX_EVENTS]; /* rings of seq */

	json_t *with_diffs; /* the events that have one, oldest first */
	size_t diff_bytes;
};

static void
choose_step(struct report *report)
{
	static const int64_t steps[] = {
		SECOND_MS,     5 * SECOND_MS,  15 * SECOND_MS, MINUTE_MS,
		5 * MINUTE_MS, 15 * MINUTE_MS, 30 * MINUTE_MS, HOUR_MS,
		3 * HOUR_MS,   12 * HOUR_MS,   DAY_MS,
	};

	for (size_t i = 0;; i++) {
		report->step = i < COUNT(steps) ? steps[i] : 2 * report->step;
		report->origin = report->since - report->since % report->step;
		if ((report->until - report->origin) / report->step < MAX_BARS)
			return;
	}
}

static enum section
section_of(const struct record *record)
{
	struct slice kind = scan_plain(record->fields[FIELD_KIND]);

	if (slice_is(kind, "approval") || slice_is(kind, "version") || slice_is(kind, "drift"))
		return SECTION_CHANGES;
	if (scan_string_is(record->fields[FIELD_DECISION], "deny") || slice_is(kind, "refusal"))
		return SECTION_REFUSALS;
	if (slice_is(kind, "call") || slice_is(kind, "outcome") || slice_is(kind, "tool") ||
	    slice_is(kind, "turn") || slice_is(kind, "jail") || slice_is(kind, "egress"))
		return SECTION_ACTIONS;
	return SECTION_ACCESS;
}

/* The oldest make room. */
static void
add_diff(struct report *report, json_t *event, struct slice diff)
{
	json_t *text = json_text(diff);

	json_object_set_new(event, "diff", text);
	json_array_append(report->with_diffs, event);
	for (report->diff_bytes += json_string_length(text); report->diff_bytes > MAX_DIFF_BYTES;) {
		json_t *oldest = json_array_get(report->with_diffs, 0);

		report->diff_bytes -= json_string_length(json_object_get(oldest, "diff"));
		json_object_del(oldest, "diff");
		json_object_set_new(oldest, "diffOmitted", json_true());
		json_array_remove(report->with_diffs, 0);
	}
}

static json_t *
describe(struct report *report, struct slice line)
{
	static const char *const copied[] = {
		"seq", "time", "kind", "subject", "token", "decision", "approval", "run",
	};
	autobuf struct buf text = { 0 };
	autobuf struct buf diff = { 0 };
	json_t *event = json_object();

	for (size_t i = 0; i < COUNT(copied); i++)
		if (scan_get(line, copied[i]).ptr)
			json_object_set_new(event, copied[i],
			                    json_parse(scan_get(line, copied[i]), NULL));
	story_text(&text, line);
	story_diff(&diff, line);
	json_object_set_new(event, "text", json_text(buf_slice(&text)));
	if (diff.len > 0)
		add_diff(report, event, buf_slice(&diff));
	return event;
}

static void
count(struct report *report, const struct record *record)
{
	autobuf struct buf scratch = { 0 };
	struct slice subject = scan_text(record->fields[FIELD_SUBJECT], &scratch);
	size_t which = 0;
	int64_t time;

	while (which < COUNT(series) - 1 &&
	       !scan_string_is(record->fields[FIELD_DECISION], series[which]))
		which++;
	report->total++;
	if (clock_parse(record->time, &time) && time >= report->since && time <= report->until)
		report->bars[(time - report->origin) / report->step][which]++;
	if (subject.ptr && json_object_size(report->subjects) >= MAX_SUBJECTS &&
	    !json_object_getn(report->subjects, subject.ptr, subject.len))
		subject = SLICE("(others)");
	tally_add(report->subjects, subject);
}

static int64_t
seq_of(struct slice line)
{
	int64_t seq = 0;

	return scan_int(scan_get(line, "seq"), &seq) ? seq : 0;
}

/* Reads are too many to list, unless they are searched for. */
static bool
is_listed(const struct report *report, struct slice line)
{
	return report->search.wanted.len > 0 || !story_is_read(line);
}

static bool
count_record(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct report *report = ctx;
	struct record record;

	if (!search_finds(&report->search, line))
		return true;
	record_read(line, &record);
	count(report, &record);

	enum section section = section_of(&record);

	if (is_listed(report, line))
		report->latest[section][report->found[section]++ % sections[section].limit] =
		    seq_of(line);
	return true;
}

static size_t
omitted(const struct report *report, enum section section)
{
	return report->found[section] - MIN(report->found[section], sections[section].limit);
}

/* The seq of the record that a section takes next; INT64_MAX once it has them all. */
static int64_t
next_of(const struct report *report, enum section section)
{
	size_t place = omitted(report, section) + json_array_size(report->events[section]);

	return place < report->found[section]
	           ? report->latest[section][place % sections[section].limit]
	           : INT64_MAX;
}

static bool
list_record(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct report *report = ctx;
	int64_t seq = seq_of(line);

	for (enum section section = 0; section < SECTIONS; section++)
		if (seq == next_of(report, section))
			json_array_append_new(report->events[section], describe(report, line));
	return true;
}

static bool
read_records(struct store *store, const struct filter *filter, uint64_t end, struct report *report,
             struct error *err)
{
	uint64_t first = end;

	if (!log_each(store, filter, (struct range){ 0, end }, count_record, report, err))
		return false;
	for (enum section section = 0; section < SECTIONS; section++)
		first = MIN(first, (uint64_t)next_of(report, section));
	return log_each(store, filter, (struct range){ first, end }, list_record, report, err);
}

static json_t *
activity(const struct report *report)
{
	json_t *bars = json_array();

	for (int64_t i = 0, at = report->origin; at <= report->until; i++, at += report->step) {
		json_t *bar = json_pack("{ss}", "time", clock_format(at).text);

		for (size_t j = 0; j < COUNT(series); j++)
			json_object_set_new(bar, series[j], json_integer(report->bars[i][j]));
		json_array_append_new(bars, bar);
	}
	return bars;
}

static json_t *
assemble(const struct report *report, const struct store *store, struct slice checkpoint)
{
	json_t *parts = json_array();

	for (size_t i = 0; i < SECTIONS; i++)
		json_array_append_new(parts,
		                      json_pack("{ss ss sO sI}", "name", sections[i].name, "title",
		                                sections[i].title, "events", report->events[i],
		                                "omitted", (json_int_t)omitted(report, i)));
	return json_pack("{ss ss ss sI sI so so so so}", "gateway", store_gateway(store), "since",
	                 clock_format(report->since).text, "until",
	                 clock_format(report->until).text, "total", (json_int_t)report->total,
	                 "stepMs", (json_int_t)report->step, "activity", activity(report),
	                 "subjects", tally_sorted(report->subjects, "subject", false), "sections",
	                 parts, "checkpoint", json_text(checkpoint));
}

/* Without a start, the period begins with the log. */
static bool
read_period(const struct question *ask, struct filter *filter, struct report *report,
            struct error *err)
{
	if (!filter->until.text[0])
		filter->until = clock_format(clock_now());
	if (!filter->since.text[0]) {
		filter->since = filter->until;
		if (!log_began(ask->store, &filter->since, err))
			return false;
	}
	if (!clock_parse(slice_of(filter->since.text), &report->since) ||
	    !clock_parse(slice_of(filter->until.text), &report->until) ||
	    report->since > report->until)
		return error_as(err, REASON_USAGE,
		                "the period from %s ends before it begins, at %s",
		                filter->since.text, filter->until.text);
	choose_step(report);
	return true;
}

static json_t *
gather(const struct question *ask, struct report *report, struct error *err)
{
	autofilter struct filter filter = { 0 };
	autobuf struct buf checkpoint = { 0 };
	struct slice search = SLICE("");
	struct tree_head head;

	if (!log_head(ask->store, &head, &checkpoint, err) ||
	    !ask_read(ask, "html search", &filter, err) || !ask_text(ask, "search", &search, err) ||
	    !read_period(ask, &filter, report, err))
		return NULL;
	search_for(&report->search, search);
	if (!read_records(ask->store, &filter, head.size, report, err))
		return NULL;

	json_t *result = assemble(report, ask->store, buf_slice(&checkpoint));
	json_t *narrowed = json_deep_copy(ask->params);

	json_object_del(narrowed, "html");
	json_object_del(narrowed, "since");
	json_object_del(narrowed, "until");
	json_object_set_new(result, "filter", narrowed);
	json_object_set_new(result, "missing", log_take_missing(ask->store));
	return result;
}

json_t *
review_report(const struct question *ask, struct error *err)
{
	autofree struct report *report = NEW(struct report);
	autobuf struct buf page = { 0 };

	report->subjects = json_object();
	report->with_diffs = json_array();
	for (size_t i = 0; i < SECTIONS; i++)
		report->events[i] = json_array();

	json_auto_t *result = gather(ask, report, err);

	for (size_t i = 0; i < SECTIONS; i++)
		json_decref(report->events[i]);
	json_decref(report->subjects);
	json_decref(report->with_diffs);
	search_free(&report->search);
	if (!result || !json_is_true(json_object_get(ask->params, "html")))
		return TAKE(result);
	page_write(&page, result);
	return json_pack("{so sO*}", "html", json_text(buf_slice(&page)), "missing",
	                 json_object_get(result, "missing"));
}
