#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define MAX_AMOUNT 1e18

struct unit {
	const char *names; /* separated by spaces; the first is the one that is printed */
	int64_t size;
};

static const struct unit time_units[] = {
	{ "w wk week weeks", 7 * DAY_MS },
	{ "d day days", DAY_MS },
	{ "h hr hrs hour hours", HOUR_MS },
	{ "m min mins minute minutes", MINUTE_MS },
	{ "s sec secs second seconds", SECOND_MS },
	{ "ms msec millisecond milliseconds", 1 },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "t tb ti tib", INT64_C(1) << 40 }, { "g gb gi gib", 1 << 30 }, { "m mb mi mib", 1 << 20 },
	{ "k kb ki kib", 1 << 10 },          { "b byte bytes", 1 },      { 0 },
};

static struct slice
take_while(struct slice *text, int (*test)(int))
{
	size_t len = 0;

	while (len < text->len && test((unsigned char)text->ptr[len]))
		len++;
	struct slice taken = slice_head(*text, len);
	*text = slice_skip(*text, len);
	return taken;
}

/* Text pasted from a page often has a no-break space before its unit. */
static void
skip_space(struct slice *text)
{
	*text = slice_trim(*text);
	while (slice_starts(*text, "\u00a0"))
		*text = slice_trim(slice_skip(*text, 2));
}

static bool
take_number(struct slice *text, long double *number)
{
	uint64_t whole;
	uint64_t part = 0;
	long double scale = 1;

	if (!slice_to_u64(take_while(text, isdigit), &whole))
		return false;
	if (slice_starts(*text, ".")) {
		*text = slice_skip(*text, 1);
		struct slice digits = take_while(text, isdigit);
		if (!slice_to_u64(digits, &part))
			return false;
		for (size_t i = 0; i < digits.len; i++)
			scale *= 10;
	}
	*number = whole + part / scale;
	skip_space(text);
	return true;
}

static bool
take_amount(struct slice *text, const struct unit *units, long double *sum)
{
	long double number;
	struct slice name;

	if (!take_number(text, &number))
		return false;
	struct slice word = take_while(text, isalpha);
	skip_space(text);
	for (; units->names; units++) {
		char spelt[16];
		for (struct slice names = slice_of(units->names);
		     slice_split(&names, ' ', &name);) {
			if (slice_copy(name, spelt, sizeof(spelt)) &&
			    slice_is_nocase(word, spelt)) {
				*sum += number * units->size;
				return *sum < MAX_AMOUNT;
			}
		}
	}
	return false;
}

bool
duration_parse(struct slice text, int64_t *ms, struct error *err)
{
	struct slice rest = slice_trim(text);
	long double sum = 0;

	if (!slice_is(rest, "0")) {
		do {
			if (!take_amount(&rest, time_units, &sum))
				return error_as(err, REASON_USAGE,
				                "\"%.*s\" is not a duration; give a number and a "
				                "unit, as in 90s, 15m, 1h30m or 7d",
				                SLICE_ARG(text));
		} while (rest.len > 0);
	}
	*ms = (int64_t)(sum + 0.5);
	return true;
}

struct time_text
duration_format(int64_t ms)
{
	struct time_text out = { "0s" };
	/* Days read better than weeks. */
	const struct unit *unit = &time_units[1];

	while (unit->names && ms < unit->size)
		unit++;
	for (int shown = 0, at = 0; shown < 2 && unit->names; shown++, unit++) {
		if (ms >= unit->size && (shown == 0 || unit->size > 1))
			at +=
			    snprintf(out.text + at, sizeof(out.text) - at, "%" PRId64 "%.*s",
			             ms / unit->size, (int)strcspn(unit->names, " "), unit->names);
		ms %= unit->size;
	}
	return out;
}

bool
size_parse(struct slice text, int64_t *bytes, struct error *err)
{
	struct slice rest = slice_trim(text);
	long double sum = 0;
	uint64_t bare;

	if (slice_to_u64(rest, &bare) && bare <= INT64_MAX) {
		*bytes = (int64_t)bare;
		return true;
	}
	if (!take_amount(&rest, size_units, &sum) || rest.len > 0)
		return error_as(err, REASON_USAGE,
		                "\"%.*s\" is not a size; write it as 512, 64k, 25 MiB or 1.5GB",
		                SLICE_ARG(text));
	*bytes = (int64_t)(sum + 0.5);
	return true;
}
