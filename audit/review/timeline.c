/* The story of a token, a subject, a request or a turn: its own records, and those they led to. */
#include "audit/review/steps.h"
#include "base/scan.h"

struct timeline {
	const struct question *ask;
	struct filter own;
	struct filter approvals; /* requests that it made */
	struct filter runs;      /* turns that it started */
	struct filter origins;   /* the tokens that it acted with, and their ancestors */
	struct filter arrival;   /* a request's own connection */
	struct filter agents;    /* the turns of an agent, whoever started them */
	struct filter children;  /* turns that its turns started */
	struct filter parents;   /* and the starts of those that started them */
	bool of_request;         /* or of a turn, so it has none of a token's own records */
	int64_t steps;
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
	want_member(&t->children, FIELD_PARENT, line, "run");
	if (scan_string_is(scan_get(line, "kind"), "turn"))
		want_member(&t->parents, FIELD_RUN, line, "parent");
	else
		want_member(&t->origins, FIELD_TOKEN, line, "parent");
	if (!t->of_request || !scan_get(line, "token").ptr)
		return true;
	want_member(&t->origins, FIELD_TOKEN, line, "token");
	if (scan_get(line, "conn").ptr && scan_get(line, "peer").ptr) {
		want_member(&t->arrival, FIELD_TOKEN, line, "token");
		want_member(&t->arrival, FIELD_PEER, line, "peer");
		filter_want(&t->arrival, FIELD_KIND, SLICE("connect"));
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
follow_child(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct timeline *t = ctx;

	want_member(&t->runs, FIELD_RUN, line, "run");
	want_member(&t->children, FIELD_PARENT, line, "run");
	return true;
}

/* Until each has added nothing more to that field of the filter. */
static bool
follow_all(struct store *store, struct filter *filter, enum field field, log_each_fn *each,
           void *ctx, struct error *err)
{
	for (size_t known = 0; known < json_object_size(filter->fields[field].exact);) {
		known = json_object_size(filter->fields[field].exact);
		if (!log_each(store, filter, WHOLE_LOG, each, ctx, err))
			return false;
	}
	return true;
}

static bool
gather(struct timeline *t, struct error *err)
{
	struct store *store = t->ask->store;
	const json_t *given = json_object_get(t->ask->params, "subject");
	struct slice subject = json_slice(json_array_get(given, 0) ?: given);

	if (slice_starts(subject, "agent:")) {
		filter_want(&t->agents, FIELD_KIND, SLICE("turn"));
		filter_want(&t->agents, FIELD_AGENT, slice_skip(subject, strlen("agent:")));
		t->agents.since = t->own.since;
		t->agents.until = t->own.until;
		t->own.otherwise = &t->agents;
	}
	filter_want(&t->origins, FIELD_KIND, SLICE("token"));
	filter_want(&t->children, FIELD_KIND, SLICE("turn"));
	filter_want(&t->parents, FIELD_KIND, SLICE("turn"));
	return log_each(store, &t->own, WHOLE_LOG, follow_links, t, err) &&
	       follow_all(store, &t->origins, FIELD_TOKEN, follow_parent, &t->origins, err) &&
	       follow_all(store, &t->children, FIELD_PARENT, follow_child, t, err);
}

static bool
tell_all(struct timeline *t, struct error *err)
{
	const struct {
		struct filter *filter;
		enum field by;
	} more[] = {
		{ &t->approvals, FIELD_APPROVAL }, { &t->runs, FIELD_RUN },
		{ &t->origins, FIELD_TOKEN },      { &t->arrival, FIELD_PEER },
		{ &t->parents, FIELD_RUN },
	};
	struct filter *last = &t->own;
	struct steps *steps = steps_new(t->ask);

	/* Each of an agent's turns is among the runs by now. */
	t->own.otherwise = NULL;
	for (size_t i = 0; i < COUNT(more); i++) {
		if (json_object_size(more[i].filter->fields[more[i].by].exact) == 0)
			continue;
		last = last->otherwise = more[i].filter;
		last->until = t->own.until;
	}
	t->approvals.since = t->runs.since = t->own.since;

	bool ok = log_each(t->ask->store, &t->own, WHOLE_LOG, steps_add, steps, err) &&
	          steps_end(steps, err);

	steps_free(steps);
	return ok;
}

static bool
run(struct timeline *t, struct error *err)
{
	const struct choice *fields = t->own.fields;

	if (!ask_read(t->ask, "token subject approval run since until", NULL, err) ||
	    !ask_read(t->ask, "", &t->own, err))
		return false;
	t->of_request = fields[FIELD_APPROVAL].exact || fields[FIELD_RUN].exact;
	if (!t->of_request && !fields[FIELD_TOKEN].exact && !fields[FIELD_SUBJECT].exact)
		return error_as(err, REASON_USAGE, "name a token, a subject, an approval or a run");
	if (!gather(t, err))
		return false;
	if (t->steps == 0)
		return error_as(err, REASON_NOT_FOUND,
		                "the log has no record of that; `gatelatch audit query --count-by "
		                "subject` (or token, approval or run) shows what it has");
	return tell_all(t, err);
}

json_t *
review_timeline(const struct question *ask, struct error *err)
{
	struct timeline t = { ask };
	bool ok = run(&t, err);

	filter_free(&t.own);
	filter_free(&t.approvals);
	filter_free(&t.runs);
	filter_free(&t.origins);
	filter_free(&t.arrival);
	filter_free(&t.agents);
	filter_free(&t.children);
	filter_free(&t.parents);
	return ok ? json_object() : NULL;
}
