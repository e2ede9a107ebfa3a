#include "audit/filter.h"

#include "audit/store/index.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/text.h"

void
filter_free(struct filter *filter)
{
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		json_decref(filter->fields[i].exact);
		json_decref(filter->fields[i].patterns);
		buf_free(&filter->fields[i].terms);
	}
	buf_free(&filter->text);
	buf_free(&filter->literal);
	*filter = (struct filter){ 0 };
}

static struct choice *
choice_of(struct filter *filter, enum field field)
{
	struct choice *choice = &filter->fields[field];

	if (!choice->exact) {
		choice->exact = json_object();
		choice->patterns = json_array();
	}
	return choice;
}

static void
add_term(struct choice *choice, enum field field, struct slice text)
{
	uint32_t term = index_term(field, text);

	buf_add(&choice->terms, slice_at(&term, sizeof(term)));
}

/* The longest is likely to be the rarest. */
static void
choose_literal(struct filter *filter)
{
	buf_truncate(&filter->literal, 0);
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		const struct choice *choice = &filter->fields[i];

		if (json_object_size(choice->exact) != 1 || json_array_size(choice->patterns) > 0)
			continue;

		const char *value = json_object_iter_key(json_object_iter(choice->exact));

		if (strlen(value) > filter->literal.len) {
			buf_truncate(&filter->literal, 0);
			buf_puts(&filter->literal, value);
		}
	}
}

void
filter_want(struct filter *filter, enum field field, struct slice value)
{
	struct choice *choice = choice_of(filter, field);

	if (!value.ptr || json_object_getn(choice->exact, value.ptr, value.len))
		return;
	json_object_setn_new_nocheck(choice->exact, value.ptr, value.len, json_null());
	add_term(choice, field, value);
	choose_literal(filter);
}

void
filter_want_pattern(struct filter *filter, enum field field, struct slice pattern)
{
	struct choice *choice = choice_of(filter, field);
	struct slice rest = pattern;
	struct slice fixed;

	if (!slice_split(&rest, '*', &fixed) || fixed.len == pattern.len) {
		filter_want(filter, field, pattern);
		return;
	}
	json_array_append_new(choice->patterns, json_text(pattern));
	if (field == FIELD_METHOD && method_area(fixed).ptr)
		add_term(choice, field, method_area(fixed));
	else
		choice->unindexed = true;
	choose_literal(filter);
}

void
filter_want_text(struct filter *filter, struct slice text)
{
	autobuf struct buf quoted = { 0 };

	emit_quoted(&quoted, text);
	buf_truncate(&filter->text, 0);
	buf_add(&filter->text, slice_head(slice_skip(buf_slice(&quoted), 1), quoted.len - 2));
}

static bool
overlaps(const struct filter *filter, struct slice earliest, struct slice latest)
{
	if (filter->since.text[0] &&
	    (latest.len != TIME_LEN || memcmp(latest.ptr, filter->since.text, TIME_LEN) < 0))
		return false;
	return !filter->until.text[0] || (earliest.len == TIME_LEN &&
	                                  memcmp(earliest.ptr, filter->until.text, TIME_LEN) <= 0);
}

static bool
choice_may_match(const struct choice *choice, const struct summary *summary)
{
	if (!choice->exact || choice->unindexed)
		return true;
	for (size_t at = 0; at < choice->terms.len; at += sizeof(uint32_t)) {
		uint32_t term;

		memcpy(&term, &choice->terms.data[at], sizeof(term));
		if (summary_has(summary, term))
			return true;
	}
	return false;
}

bool
filter_may_match(const struct filter *filter, const struct summary *summary)
{
	for (; filter; filter = filter->otherwise) {
		bool may = overlaps(filter, summary->earliest, summary->latest);

		for (size_t i = 0; may && i < FIELD_COUNT; i++)
			may = choice_may_match(&filter->fields[i], summary);
		if (may)
			return true;
	}
	return false;
}

static bool
choice_has(const struct choice *choice, struct slice text)
{
	if (json_object_getn(choice->exact, text.ptr, text.len))
		return true;
	for (size_t i = 0; i < json_array_size(choice->patterns); i++)
		if (text_match(json_slice(json_array_get(choice->patterns, i)), text))
			return true;
	return false;
}

static bool
field_matches(const struct choice *choice, enum field field, struct slice value)
{
	autobuf struct buf scratch = { 0 };
	struct slice text = scan_text(value, &scratch);

	return text.ptr && (choice_has(choice, text) ||
	                    (field == FIELD_PEER && choice_has(choice, peer_host(text))));
}

/* What can be told without parsing. An escape might be another spelling of the literal. */
static bool
looks_right(const struct filter *filter, struct slice line)
{
	if (filter->text.len > 0 && !slice_has(line, buf_slice(&filter->text)))
		return false;
	return filter->literal.len == 0 || slice_has(line, buf_slice(&filter->literal)) ||
	       slice_has(line, SLICE("\\"));
}

static bool
asks_for_members(const struct filter *filter)
{
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (filter->fields[i].exact)
			return true;
	return filter->since.text[0] || filter->until.text[0];
}

static bool
members_match(const struct filter *filter, struct slice line)
{
	struct record record;

	record_read(line, &record);
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (filter->fields[field].exact &&
		    !field_matches(&filter->fields[field], field, record.fields[field]))
			return false;
	return overlaps(filter, record.time, record.time);
}

bool
filter_matches(const struct filter *filter, struct slice line)
{
	for (; filter; filter = filter->otherwise)
		if (looks_right(filter, line) &&
		    (!asks_for_members(filter) || members_match(filter, line)))
			return true;
	return false;
}
