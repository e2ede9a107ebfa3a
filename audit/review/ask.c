#include "audit/review/ask.h"

#include "audit/store.h"
#include "base/text.h"
#include "base/when.h"

bool
ask_number(const struct question *ask, const char *name, uint64_t *out, struct error *err)
{
	const json_t *value = json_object_get(ask->params, name);

	if (!value)
		return true;
	if (!json_is_integer(value) || json_integer_value(value) < 0)
		return error_as(err, REASON_USAGE, "%s must be a whole number, from 0", name);
	*out = (uint64_t)json_integer_value(value);
	return true;
}

bool
ask_text(const struct question *ask, const char *name, struct slice *out, struct error *err)
{
	const json_t *value = json_object_get(ask->params, name);

	if (!value)
		return true;
	*out = json_slice(value);
	return out->len > 0 || error_as(err, REASON_USAGE, "%s must be text, and not empty", name);
}

static bool
read_value(struct filter *filter, enum field field, struct slice value, struct error *err)
{
	if (value.len == 0)
		return error_as(err, REASON_USAGE, "%s must be text, and not empty",
		                field_name(field));
	if (field == FIELD_DECISION && !slice_is(value, "allow") && !slice_is(value, "hold") &&
	    !slice_is(value, "deny"))
		return error_as(err, REASON_USAGE,
		                "a decision is allow, hold or deny, not \"%.*s\"",
		                SLICE_ARG(value));
	if (field == FIELD_TOKEN && slice_starts(value, "eyJ") && slice_has(value, SLICE(".")))
		return error_as(err, REASON_USAGE,
		                "give the token's id, which `gatelatch token inspect` shows");
	filter_want_pattern(filter, field, value);
	return true;
}

static bool
read_field(const struct question *ask, struct filter *filter, enum field field, struct error *err)
{
	const json_t *given = json_object_get(ask->params, field_name(field));

	if (given && json_array_size(given) == 0)
		return read_value(filter, field, json_slice(given), err);
	for (size_t i = 0; i < json_array_size(given); i++)
		if (!read_value(filter, field, json_slice(json_array_get(given, i)), err))
			return false;
	return true;
}

static bool
read_time(const struct question *ask, const char *name, bool last, struct time_text *out,
          struct error *err)
{
	struct slice text = NO_SLICE;
	struct when when;

	if (!ask_text(ask, name, &text, err))
		return false;
	if (!text.ptr)
		return true;
	if (!when_parse(text, clock_now(), &when, err))
		return false;
	*out = clock_format(last ? when.last : when.first);
	return true;
}

static bool
read_filter(const struct question *ask, struct filter *filter, struct error *err)
{
	struct slice text = NO_SLICE;

	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (!read_field(ask, filter, field, err))
			return false;
	if (!read_time(ask, "since", false, &filter->since, err) ||
	    !read_time(ask, "until", true, &filter->until, err) ||
	    !ask_text(ask, "text", &text, err))
		return false;
	if (filter->until.text[0] && strcmp(filter->since.text, filter->until.text) > 0)
		return error_as(err, REASON_USAGE, "since (%s) is after until (%s)",
		                filter->since.text, filter->until.text);
	if (text.ptr)
		filter_want_text(filter, text);
	return log_add_descendants(ask->store, filter, err);
}

static bool
makes_filter(const char *key)
{
	for (enum field field = 0; field < FIELD_COUNT; field++)
		if (strcmp(field_name(field), key) == 0)
			return true;
	return text_is_among(slice_of(key), "since until text");
}

bool
ask_read(const struct question *ask, const char *names, struct filter *filter, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)ask->params, key, value)
		if (!text_is_among(slice_of(key), names) && !(filter && makes_filter(key)))
			return error_as(err, REASON_USAGE, "this op has no param \"%s\"", key);
	return !filter || read_filter(ask, filter, err);
}
