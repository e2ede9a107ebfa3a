#include "base/when.h"

#include <time.h>

#include "base/alloc.h"
#include "base/units.h"

/* By the calendar, since a day on which the clocks change is not 24 hours long. */
static int64_t
midnight(const struct tm *date, int days_later)
{
	struct tm parts = { .tm_year = date->tm_year,
		            .tm_mon = date->tm_mon,
		            .tm_mday = date->tm_mday + days_later,
		            .tm_isdst = -1 };

	return mktime(&parts) * SECOND_MS;
}

static bool
parse_day(struct slice text, int64_t now, struct when *when)
{
	autofree char *noon = xasprintf("%.*sT12:00:00Z", SLICE_ARG(text));
	int days = slice_is_nocase(text, "yesterday") ? -1 : 0;
	struct tm date;
	int64_t ms;

	tzset();
	if (days || slice_is_nocase(text, "today"))
		localtime_r(&(time_t){ now / SECOND_MS }, &date);
	else if (clock_parse(slice_of(noon), &ms))
		gmtime_r(&(time_t){ ms / SECOND_MS }, &date);
	else
		return false;
	*when = (struct when){ midnight(&date, days), midnight(&date, days + 1) - 1 };
	return true;
}

static bool
parse_instant(struct slice text, int64_t now, int64_t *ms)
{
	int64_t ago = 0;

	if (clock_parse(text, ms))
		return true;
	if (slice_ends(text, " ago"))
		text = slice_head(text, text.len - strlen(" ago"));
	if (!slice_is_nocase(text, "now") && !duration_parse(text, &ago, NULL))
		return false;
	*ms = ago < now ? now - ago : 0;
	return true;
}

bool
when_parse(struct slice text, int64_t now, struct when *when, struct error *err)
{
	text = slice_trim(text);
	if (parse_day(text, now, when))
		return true;
	if (!parse_instant(text, now, &when->first))
		return error_as(err, REASON_USAGE,
		                "\"%.*s\" is not a time; write 2h, yesterday, 2026-03-01, or "
		                "2026-03-01T14:00:00+01:00 with its zone",
		                SLICE_ARG(text));
	when->last = when->first;
	return true;
}
