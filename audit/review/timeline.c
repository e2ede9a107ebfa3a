/* The story of a token, a subject or a request: its own records, and those that they led to. */
#include <inttypes.h>

#include "audit/review/ask.h"
#include "audit/story.h"
#include "base/scan.h"

/* A run of reads is told as one step, until it has this many kinds. */
#define MAX_READS 40

struct timeline {
	const struct question *ask;
	struct filter own;
	struct filter approvals; /* requests that it made */
	struct filter runs;      /* turns that it started */
	struct filter origins;   /* the tokens that it acted with, and their ancestors */
	struct filter arrival;   /* a request's own connection */
	bool of_request;
	int64_t steps;

	struct buf first_read;
	json_t *reads;
	int64_t read_count;
};

static void
want_member(struct filter *filter, enum field field, struct slice line, const char *member)
{
	autobuf struct buf scratch = { 0 };

	filter_want(filter, field, scan_text(scan_get(line, member), &scratch));
}

static bool
follow_links(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct timeline *t = ctx;

	t->steps++;
	want_member(&t->approvals, FIELD_APPROVAL, line, "approval");
	want_member(&t->runs, FIELD_RUN, line, "run");
	want_member(&t->origins, FIELD_TOKEN, line, "parent");
	if (!t->of_request || !scan_get(line, "token").ptr)
		return true;
	want_member(&t->origins, FIELD_TOKEN, line, "token");
	if (scan_get(line, "conn").ptr && scan_get(line, "peer").ptr) {
		want_member(&t->arrival, FIELD_TOKEN, line, "token");
		want_member(&t->arrival, FIELD_PEER, line, "peer");
		filter_want(&t->arrival, FIELD_KIND, SLICE("connect"));
		t->origins.otherwise = &t->arrival;
	}
	return true;
}

static bool
follow_parent(void *ctx, struct slice line, UNUSED struct error *err)
{
	want_member(ctx, FIELD_TOKEN, line, "parent");
	return true;
}

static bool
gather(struct timeline *t, struct error *err)
{
	struct store *store = t->ask->store;
	size_t known = 0;

	if (!log_each(store, &t->own, WHOLE_LOG, follow_links, t, err))
		return false;
	filter_want(&t->origins, FIELD_KIND, SLICE("token"));
	while (known < json_object_size(t->origins.fields[FIELD_TOKEN].exact)) {
		known = json_object_size(t->origins.fields[FIELD_TOKEN].exact);
		if (!log_each(store, &t->origins, WHOLE_LOG, follow_parent, &t->origins, err))
			return false;
	}
	return true;
}

static bool
tell(struct timeline *t, struct slice line, struct slice text, int64_t repeats, struct error *err)
{
	autobuf struct buf item = { 0 };

	story_attach(&item, line, text, repeats);
	return t->ask->item(t->ask->ctx, buf_slice(&item), err);
}

static bool
tell_reads(struct timeline *t, struct error *err)
{
	autobuf struct buf text = { 0 };
	int64_t repeats = t->read_count;
	const char *what;
	json_t *count;

	json_object_foreach (t->reads, what, count) {
		buf_printf(&text, "%s%s", text.len ? ", " : "read ", what);
		if (json_integer_value(count) > 1)
			buf_printf(&text, " (%" PRId64 " times)",
			           (int64_t)json_integer_value(count));
	}
	json_object_clear(t->reads);
	t->read_count = 0;
	return repeats == 0 || tell(t, buf_slice(&t->first_read), buf_slice(&text), repeats, err);
}

static bool
add_read(struct timeline *t, struct slice line, struct error *err)
{
	autobuf struct buf what = { 0 };
	struct slice first = buf_slice(&t->first_read);
	struct slice resource = scan_get(line, "resource");

	if ((json_object_size(t->reads) == MAX_READS ||
	     !slice_eq(scan_get(line, "token"), scan_get(first, "token"))) &&
	    !tell_reads(t, err))
		return false;
	if (t->read_count++ == 0) {
		buf_truncate(&t->first_read, 0);
		buf_add(&t->first_read, line);
	}
	scan_string(scan_get(line, "method"), &what);
	if (resource.ptr)
		buf_printf(&what, " %.*s", SLICE_ARG(resource));
	tally_add(t->reads, buf_slice(&what));
	return true;
}

static bool
add_step(void *ctx, struct slice line, struct error *err)
{
	struct timeline *t = ctx;
	autobuf struct buf text = { 0 };

	if (story_is_read(line))
		return add_read(t, line, err);
	story_text(&text, line);
	return tell_reads(t, err) && tell(t, line, buf_slice(&text), 1, err);
}

static bool
tell_all(struct timeline *t, struct error *err)
{
	struct filter *chain[] = { &t->own, &t->approvals, &t->runs, &t->origins };

	for (size_t i = 1; i < COUNT(chain); i++) {
		chain[i - 1]->otherwise = chain[i];
		chain[i]->until = t->own.until;
	}
	t->approvals.since = t->runs.since = t->own.since;
	return log_each(t->ask->store, &t->own, WHOLE_LOG, add_step, t, err) && tell_reads(t, err);
}

static bool
run(struct timeline *t, struct error *err)
{
	const struct choice *fields = t->own.fields;

	if (!ask_read(t->ask, "token subject approval since until", NULL, err) ||
	    !ask_read(t->ask, "", &t->own, err))
		return false;
	t->of_request = fields[FIELD_APPROVAL].exact;
	if (!t->of_request && !fields[FIELD_TOKEN].exact && !fields[FIELD_SUBJECT].exact)
		return error_as(err, REASON_USAGE, "name a token, a subject or an approval");
	if (!gather(t, err))
		return false;
	if (t->steps == 0)
		return error_as(err, REASON_NOT_IN_LOG,
		                "the log has no record of that; `gatelatch audit query --count-by "
		                "subject` (or token, or approval) shows what it has");
	return tell_all(t, err);
}

json_t *
review_timeline(const struct question *ask, struct error *err)
{
	json_auto_t *reads = json_object();
	struct timeline t = { ask, .reads = reads };
	bool ok = run(&t, err);

	filter_free(&t.own);
	filter_free(&t.approvals);
	filter_free(&t.runs);
	filter_free(&t.origins);
	filter_free(&t.arrival);
	buf_free(&t.first_read);
	return ok ? json_object() : NULL;
}
