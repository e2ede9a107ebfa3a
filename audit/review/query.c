/* Finding records, counting them, and looking for a leaked value. */
#include "audit/redact/private.h"
#include "audit/review/ask.h"
#include "base/scan.h"

#define MAX_GROUPS 100000

static bool
read_range(const struct question *ask, struct range *range, struct error *err)
{
	struct tree_head head;

	*range = WHOLE_LOG;
	if (!ask_number(ask, "from", &range->first, err) ||
	    !ask_number(ask, "before", &range->end, err) || !log_head(ask->store, &head, NULL, err))
		return false;
	if (range->end > head.size)
		range->end = head.size;
	return true;
}

json_t *
review_query(const struct question *ask, struct error *err)
{
	autofilter struct filter filter = { 0 };
	uint64_t limit = UINT64_MAX;
	struct range range;

	/* The range comes first: a token derived after it was fixed has no record inside it. */
	if (!read_range(ask, &range, err) || !ask_read(ask, "from before limit", &filter, err) ||
	    !ask_number(ask, "limit", &limit, err))
		return NULL;
	if (limit != UINT64_MAX && !log_keep_latest(ask->store, &filter, &range, limit, err))
		return NULL;
	if (!log_each(ask->store, &filter, range, ask->item, ask->ctx, err))
		return NULL;
	return json_pack("{sI}", "next", (json_int_t)range.end);
}

struct counting {
	const char *member;
	size_t width; /* of the start of it that counts */
	json_t *tally;
	int64_t without;
};

static bool
count_record(void *ctx, struct slice line, struct error *err)
{
	struct counting *counting = ctx;
	autobuf struct buf scratch = { 0 };
	struct slice value = scan_get(line, counting->member);

	if (scan_type(value) == SCAN_STRING)
		value = slice_head(scan_text(value, &scratch), counting->width);
	counting->without += !value.ptr;
	tally_add(counting->tally, value);
	return json_object_size(counting->tally) <= MAX_GROUPS ||
	       error_set(err, "there are more than %d values to count; narrow the query",
	                 MAX_GROUPS);
}

static bool
read_grouping(const char *by, struct counting *counting, struct error *err)
{
	static const struct {
		const char *name;
		const char *member;
		size_t width;
	} others[] = {
		{ "day", "time", sizeof("2026-03-01") - 1 },
		{ "hour", "time", sizeof("2026-03-01T14") - 1 },
		{ "minute", "time", sizeof("2026-03-01T14:00") - 1 },
		{ "outcome", "outcome", SIZE_MAX },
		{ "reason", "reason", SIZE_MAX },
		{ "rule", "rule", SIZE_MAX },
		{ "scope", "scope", SIZE_MAX },
	};
	autobuf struct buf names = { 0 };

	for (size_t i = 0; i < FIELD_COUNT + COUNT(others); i++) {
		bool field = i < FIELD_COUNT;
		const char *name = field ? field_name(i) : others[i - FIELD_COUNT].name;

		if (by && strcmp(by, name) == 0) {
			counting->member = field ? name : others[i - FIELD_COUNT].member;
			counting->width = field ? SIZE_MAX : others[i - FIELD_COUNT].width;
			return true;
		}
		buf_printf(&names, "%s%s", i ? ", " : "", name);
	}
	return error_as(err, REASON_USAGE, "records can be counted by: %s", names.data);
}

json_t *
review_count(const struct question *ask, struct error *err)
{
	autofilter struct filter filter = { 0 };
	json_auto_t *tally = json_object();
	struct counting counting = { .tally = tally };
	const char *by = json_get_str(ask->params, "by");

	if (!ask_read(ask, "by", &filter, err) || !read_grouping(by, &counting, err) ||
	    !log_each(ask->store, &filter, WHOLE_LOG, count_record, &counting, err))
		return NULL;

	json_t *groups = tally_sorted(tally, by, counting.width != SIZE_MAX);

	if (counting.without)
		json_array_append_new(
		    groups, json_pack("{sn sI}", by, "count", (json_int_t)counting.without));
	return json_pack("{so}", "groups", groups);
}

/* A value can be in the log under its keyed hash, as bulk, or as itself if nothing marked it. */
struct value_search {
	const struct question *ask;
	struct filter keyed;
	struct filter bulk;
	struct filter plain;
	int64_t count;
	int64_t unredacted;
};

static bool
on_match(void *ctx, struct slice line, struct error *err)
{
	struct value_search *search = ctx;

	search->count++;
	search->unredacted += filter_matches(&search->plain, line);
	return search->ask->item(search->ask->ctx, line, err);
}

static json_t *
search_for(const struct question *ask, const json_t *marks, struct slice value, struct error *err)
{
	struct value_search search = { ask, .keyed.otherwise = &search.bulk,
		                       .bulk.otherwise = &search.plain };

	filter_want_text(&search.keyed, json_slice(json_object_get(marks, "hash")));
	filter_want_text(&search.bulk, slice_of(sha256_hex(value).text));
	filter_want_text(&search.plain, value);

	bool ok = log_each(ask->store, &search.keyed, WHOLE_LOG, on_match, &search, err);

	filter_free(&search.keyed);
	filter_free(&search.bulk);
	filter_free(&search.plain);
	if (!ok)
		return NULL;
	return json_pack("{ss sI sI}", "hash", json_get_str(marks, "mark"), "count",
	                 (json_int_t)search.count, "unredacted", (json_int_t)search.unredacted);
}

json_t *
review_hash(const struct question *ask, struct error *err)
{
	struct slice value = NO_SLICE;

	if (!ask_read(ask, "value marks", NULL, err) || !ask_text(ask, "value", &value, err))
		return NULL;
	if (!value.ptr) {
		error_as(err, REASON_USAGE, "give the value to look for");
		return NULL;
	}
	return search_for(ask, json_object_get(ask->params, "marks"), value, err);
}

void
review_add_marks(json_t *params, struct redactor *redactor)
{
	struct slice value = json_slice(json_object_get(params, "value"));
	autobuf struct buf hash = { 0 };
	autobuf struct buf mark = { 0 };

	if (value.len == 0)
		return;
	redactor_hash(redactor, &hash, value);
	redact_secret(redactor, &mark, value);
	json_object_set_new(params, "marks",
	                    json_pack("{ss ss}", "hash", hash.data, "mark", mark.data));
}
