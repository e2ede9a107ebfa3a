#include "approvals/preview/cron.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#define DAY_SECONDS 86400
/* Long enough to reach a 29 February. */
#define SEARCH_DAYS (8 * 366)
#define MAX_LISTED_TIMES 6

static const char *const months[] = {
	"",     "January", "February",  "March",   "April",    "May",      "June",
	"July", "August",  "September", "October", "November", "December",
};
static const char *const weekdays[] = {
	"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday",
};

static const struct field {
	unsigned min;
	unsigned max;
	const char *unit;
	const char *const *names;
} fields[CRON_FIELDS] = {
	{ 0, 59, "second", NULL }, { 0, 59, "minute", NULL },  { 0, 23, "hour", NULL },
	{ 1, 31, "day", NULL },    { 1, 12, "month", months }, { 0, 7, "weekday", weekdays },
};

static const char *const nicknames[][2] = {
	{ "@yearly", "0 0 1 1 *" }, { "@annually", "0 0 1 1 *" }, { "@monthly", "0 0 1 * *" },
	{ "@weekly", "0 0 * * 0" }, { "@daily", "0 0 * * *" },    { "@midnight", "0 0 * * *" },
	{ "@hourly", "0 * * * *" },
};

static bool
has(uint64_t bits, unsigned value)
{
	return value < 64 && (bits >> value & 1);
}

static bool
is_any(struct slice text)
{
	return slice_is(text, "*");
}

static bool
parse_value(struct slice text, const struct field *field, uint64_t *value)
{
	for (unsigned i = field->min; field->names && text.len == 3 && i <= field->max; i++) {
		if (strncasecmp(text.ptr, field->names[i], text.len) == 0) {
			*value = i;
			return true;
		}
	}
	return slice_to_u64(text, value) && *value >= field->min && *value <= field->max;
}

/* A star, a value or a range; the first and the last may have a step. */
static bool
parse_part(struct slice part, const struct field *field, uint64_t *bits)
{
	struct slice range = NO_SLICE;
	struct slice first = NO_SLICE;
	uint64_t from = field->min;
	uint64_t to = field->max;
	uint64_t step = 1;

	slice_split(&part, '/', &range);
	if (part.ptr && (!slice_to_u64(part, &step) || step == 0 || step > field->max))
		return false;
	if (!is_any(range)) {
		slice_split(&range, '-', &first);
		if ((part.ptr && !range.ptr) || !parse_value(first, field, &from) ||
		    !parse_value(range.ptr ? range : first, field, &to))
			return false;
		if (field->names == weekdays && slice_is_nocase(range, "sun"))
			to = 7;
	}
	for (uint64_t value = from; value <= to; value += step)
		*bits |= UINT64_C(1) << (field->names == weekdays ? value % 7 : value);
	return from <= to;
}

static size_t
split_words(struct slice text, struct slice *words, size_t room)
{
	size_t count = 0;

	for (text = slice_trim(text); text.len > 0 && count < room; count++) {
		size_t len = 0;

		while (len < text.len && !isspace((unsigned char)text.ptr[len]))
			len++;
		words[count] = slice_head(text, len);
		text = slice_trim(slice_skip(text, len));
	}
	return count;
}

bool
cron_parse(struct slice text, struct cron *cron)
{
	struct slice words[CRON_FIELDS + 1];
	bool nickname = slice_starts(slice_trim(text), "@");

	for (size_t i = 0; i < COUNT(nicknames); i++)
		if (slice_is_nocase(slice_trim(text), nicknames[i][0]))
			text = slice_of(nicknames[i][1]);

	size_t count = split_words(text, words, COUNT(words));

	if (count != CRON_FIELDS && count != CRON_FIELDS - 1)
		return false;

	size_t absent = CRON_FIELDS - count;

	*cron = (struct cron){
		.either_day =
		    !is_any(words[CRON_DAY - absent]) && !is_any(words[CRON_WEEKDAY - absent]),
		.staggered = !nickname && (absent || slice_is(words[CRON_SECOND], "0")) &&
		             slice_is(words[CRON_MINUTE - absent], "0") &&
		             slice_has(words[CRON_HOUR - absent], SLICE("*")),
	};
	for (size_t i = 0; i < CRON_FIELDS; i++) {
		struct slice rest = i < absent ? SLICE("0") : words[i - absent];
		struct slice part;
		bool list = slice_has(rest, SLICE(","));

		while (slice_split(&rest, ',', &part))
			if ((list && is_any(part)) || !parse_part(part, &fields[i], &cron->bits[i]))
				return false;
	}
	return true;
}

static bool
runs_on(const struct cron *cron, time_t midnight)
{
	struct tm date;

	if (!gmtime_r(&midnight, &date) || !has(cron->bits[CRON_MONTH], (unsigned)date.tm_mon + 1))
		return false;

	bool day = has(cron->bits[CRON_DAY], (unsigned)date.tm_mday);
	bool weekday = has(cron->bits[CRON_WEEKDAY], (unsigned)date.tm_wday);

	return cron->either_day ? day || weekday : day && weekday;
}

bool
cron_next(const struct cron *cron, int64_t *wall)
{
	int64_t midnight = (*wall + 1) / DAY_SECONDS * DAY_SECONDS;
	unsigned second = (unsigned)(*wall + 1 - midnight);

	for (int day = 0; day < SEARCH_DAYS; day++, midnight += DAY_SECONDS, second = 0) {
		if (!runs_on(cron, midnight))
			continue;
		for (; second < DAY_SECONDS; second++) {
			if (has(cron->bits[CRON_HOUR], second / 3600) &&
			    has(cron->bits[CRON_MINUTE], second / 60 % 60) &&
			    has(cron->bits[CRON_SECOND], second % 60)) {
				*wall = midnight + second;
				return true;
			}
		}
	}
	return false;
}

static unsigned
how_many(const struct cron *cron, enum cron_field which)
{
	return (unsigned)__builtin_popcountll(cron->bits[which]);
}

static bool
is_full(const struct cron *cron, enum cron_field which)
{
	return how_many(cron, which) ==
	       (which == CRON_WEEKDAY ? 7 : fields[which].max - fields[which].min + 1);
}

static void
put_value(struct buf *out, enum cron_field which, unsigned value)
{
	if (fields[which].names)
		buf_puts(out, fields[which].names[value]);
	else
		buf_int(out, value);
}

/* "1, 3 and 5 to 9". */
static void
put_values(struct buf *out, const struct cron *cron, enum cron_field which)
{
	uint64_t left = cron->bits[which];

	for (bool first = true; left; first = false) {
		unsigned from = (unsigned)__builtin_ctzll(left);
		unsigned run = (unsigned)__builtin_ctzll(~(left >> from));
		unsigned to = run > 2 ? from + run - 1 : from;

		left &= ~UINT64_C(0) << to << 1;
		buf_puts(out, first ? "" : left ? ", " : " and ");
		put_value(out, which, from);
		if (to > from) {
			buf_puts(out, " to ");
			put_value(out, which, to);
		}
	}
}

/* N if the values are all the multiples of N, evenly spaced around the clock; otherwise 0. */
static unsigned
even_step(const struct cron *cron, enum cron_field which)
{
	unsigned span = fields[which].max + 1;
	unsigned count = how_many(cron, which);

	if (count < 2 || span % count != 0)
		return 0;
	for (unsigned value = 0; value < span; value += span / count)
		if (!has(cron->bits[which], value))
			return 0;
	return span / count;
}

static void
put_clock_field(struct buf *out, const struct cron *cron, enum cron_field which, bool first)
{
	unsigned step = even_step(cron, which);

	if (step == 1) {
		buf_printf(out, "%severy %s", first ? "" : " of ", fields[which].unit);
	} else if (step > 1) {
		buf_printf(out, "%severy %u %ss", first ? "" : ", ", step, fields[which].unit);
	} else {
		buf_printf(out, "%s%s%s ", first ? "at " : " of ", fields[which].unit,
		           how_many(cron, which) > 1 ? "s" : "");
		put_values(out, cron, which);
	}
}

static void
put_times(struct buf *out, const struct cron *cron)
{
	unsigned left = how_many(cron, CRON_HOUR) * how_many(cron, CRON_MINUTE);
	const char *before = "at ";

	for (unsigned minute = 0; minute < 24 * 60; minute++) {
		if (!has(cron->bits[CRON_HOUR], minute / 60) ||
		    !has(cron->bits[CRON_MINUTE], minute % 60))
			continue;
		buf_printf(out, "%s%02u:%02u", before, minute / 60, minute % 60);
		before = --left > 1 ? ", " : " and ";
	}
}

static void
put_clock(struct buf *out, const struct cron *cron)
{
	bool on_the_minute = cron->bits[CRON_SECOND] == 1;
	enum cron_field first = on_the_minute ? CRON_MINUTE : CRON_SECOND;

	if (on_the_minute &&
	    how_many(cron, CRON_HOUR) * how_many(cron, CRON_MINUTE) <= MAX_LISTED_TIMES) {
		put_times(out, cron);
		return;
	}
	put_clock_field(out, cron, first, true);
	/* After "every 5 minutes", "of every hour" goes without saying. */
	for (enum cron_field which = first + 1; which <= CRON_HOUR; which++)
		if (!is_full(cron, which) || !even_step(cron, which - 1))
			put_clock_field(out, cron, which, false);
}

void
cron_words(struct buf *out, const struct cron *cron)
{
	bool any_day = is_full(cron, CRON_DAY);
	bool any_weekday = is_full(cron, CRON_WEEKDAY);

	put_clock(out, cron);
	if (cron->either_day ? any_day || any_weekday : any_day && any_weekday) {
		buf_puts(out, is_full(cron, CRON_HOUR) ? "" : ", every day");
	} else {
		buf_puts(out, any_day ? ", on " : ", on day ");
		put_values(out, cron, any_day ? CRON_WEEKDAY : CRON_DAY);
		buf_puts(out, any_day ? "" : " of the month");
		if (cron->either_day) {
			buf_puts(out, " and on ");
			put_values(out, cron, CRON_WEEKDAY);
		}
	}
	if (!is_full(cron, CRON_MONTH)) {
		buf_puts(out, ", in ");
		put_values(out, cron, CRON_MONTH);
	}
}
