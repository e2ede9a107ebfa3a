/*
 * The gateway's scheduler has the last word, so only forms that real/test_schedules.py compares
 * with it are described. Add a form there before adding it here.
 */
#include "approvals/preview/schedule.h"

#include <time.h>

#include "approvals/preview/cron.h"
#include "approvals/preview/zone.h"
#include "base/units.h"

#define RUNS_SHOWN 3
/* The year 9999: later times are nobody's plan, and would overflow. */
#define MAX_MS INT64_C(253402300799000)
/* The gateway spreads jobs that run on the hour over this long, unless told otherwise. */
#define HOURLY_STAGGER_MS (5 * MINUTE_MS)

bool
job_word_is(const json_t *object, const char *key, const char *word)
{
	return slice_is_nocase(slice_trim(json_slice(json_object_get(object, key))), word);
}

/* Leaves *ms alone if the member is absent. */
static bool
get_ms(const json_t *object, const char *key, int64_t *ms)
{
	const json_t *value = json_object_get(object, key);

	if (!value)
		return true;
	*ms = json_integer_value(value);
	return json_is_integer(value) && *ms >= 0 && *ms <= MAX_MS;
}

static void
put_exact_duration(struct buf *out, int64_t ms)
{
	struct time_text brief = duration_format(ms);
	struct error ignored;
	int64_t meant = 0;

	if (duration_parse(slice_of(brief.text), &meant, &ignored) && meant == ms)
		buf_puts(out, brief.text);
	else
		buf_printf(out, "%lldms", (long long)ms);
}

static void
put_run(struct buf *runs, time_t wall, const char *zone)
{
	char text[64] = "";
	struct tm date;

	if (gmtime_r(&wall, &date) &&
	    strftime(text, sizeof(text), date.tm_sec ? "%a %F %T" : "%a %F %R", &date) > 0)
		buf_printf(runs, "%s%s %s", runs->len > 0 ? "\n" : "", text, zone);
}

static bool
describe_at(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	struct slice text = json_slice(json_object_get(schedule, "at"));
	autobuf struct buf as_utc = { 0 };
	int64_t at = 0;

	/* RFC 3339 allows a space and a leap second, and the gateway allows neither. */
	if (slice_has(text, SLICE(" ")) || slice_has(text, SLICE(":60")))
		return false;
	/* It reads a time without a zone as UTC. */
	buf_add(&as_utc, text);
	buf_putc(&as_utc, 'Z');
	if (!clock_parse(text, &at) && !clock_parse(buf_slice(&as_utc), &at))
		return false;
	if (at <= now) {
		buf_puts(words, "once, without delay, since its time has passed");
		return true;
	}
	buf_printf(words, "once, about %s after it was asked for", duration_format(at - now).text);
	put_run(runs, at / SECOND_MS, "UTC");
	return true;
}

/* Later runs count from the one before, or from the approval, so only a set start has a date. */
static bool
describe_every(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	int64_t every = 0;
	int64_t start = 0;

	if (!get_ms(schedule, "everyMs", &every) || every == 0 ||
	    !get_ms(schedule, "anchorMs", &start))
		return false;
	buf_puts(words, "every ");
	put_exact_duration(words, every);
	if (start > now)
		put_run(runs, start / SECOND_MS, "UTC");
	return true;
}

/* The zone's offset at a Unix time, unless its clocks change within two days of that. */
static bool
steady_offset(const char *zone, int64_t at, int64_t *offset)
{
	const int64_t margin = 2 * DAY_MS / SECOND_MS;
	int64_t later = 0;

	return zone_offset(zone, at - margin, offset) && zone_offset(zone, at + margin, &later) &&
	       later == *offset;
}

/* Looking for a day past the end of February, the gateway can step over the first two of March. */
static bool
may_be_missed(time_t wall)
{
	struct tm date;

	return !gmtime_r(&wall, &date) || (date.tm_mon == 2 && date.tm_mday <= 2);
}

/* The list ends at a clock change, around which the gateway moves some runs and drops others. */
static void
put_cron_runs(struct buf *runs, const struct cron *cron, const char *zone, int64_t now)
{
	int64_t offset = 0;

	if (!steady_offset(zone, now / SECOND_MS, &offset))
		return;

	int64_t wall = now / SECOND_MS + offset;

	for (int i = 0; i < RUNS_SHOWN; i++) {
		if (!cron_next(cron, &wall) || may_be_missed(wall) ||
		    !steady_offset(zone, wall - offset, &offset))
			return;
		put_run(runs, wall, zone);
	}
}

static bool
describe_cron(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	autofree char *zone = slice_dup(slice_trim(json_slice(json_object_get(schedule, "tz"))));
	struct cron cron;

	if (!cron_parse(json_slice(json_object_get(schedule, "expr")), &cron))
		return false;

	int64_t stagger = cron.staggered ? HOURLY_STAGGER_MS : 0;

	if (!get_ms(schedule, "staggerMs", &stagger))
		return false;
	cron_words(words, &cron);
	buf_printf(words, " (%s)", *zone ? zone : "in the gateway's time zone");
	if (stagger > 0) {
		buf_puts(words, ", up to ");
		put_exact_duration(words, stagger);
		buf_puts(words, " late");
	}
	if (*zone)
		put_cron_runs(runs, &cron, zone, now);
	return true;
}

bool
schedule_describe(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	if (job_word_is(schedule, "kind", "at"))
		return describe_at(schedule, now, words, runs);
	if (job_word_is(schedule, "kind", "every"))
		return describe_every(schedule, now, words, runs);
	if (job_word_is(schedule, "kind", "cron"))
		return describe_cron(schedule, now, words, runs);
	if (job_word_is(schedule, "kind", "on-exit"))
		buf_puts(words, "when a command, started on the host at once, exits");
	else if (job_word_is(schedule, "kind", "stream"))
		buf_puts(words, "on the output of a command that keeps running on the host");
	else
		return false;
	return true;
}
