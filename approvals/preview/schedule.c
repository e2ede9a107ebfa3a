#include "approvals/preview/schedule.h"

#include <time.h>

#include "approvals/preview/cron.h"
#include "approvals/preview/zone.h"
#include "base/units.h"

#define RUNS_SHOWN 3
/* The year 9999: later times are nobody's plan, and would overflow. */
#define MAX_MS INT64_C(253402300799000)

bool
job_word_is(const json_t *object, const char *key, const char *word)
{
	return slice_is_nocase(slice_trim(json_slice(json_object_get(object, key))), word);
}

/* The gateway takes a number in a string too. */
static bool
get_ms(const json_t *object, const char *key, int64_t *ms)
{
	const json_t *value = json_object_get(object, key);
	uint64_t number = (uint64_t)json_integer_value(value);

	if (!json_is_integer(value) && !slice_to_u64(slice_trim(json_slice(value)), &number))
		return false;
	*ms = (int64_t)number;
	return number <= MAX_MS;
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
	struct slice text = slice_trim(json_slice(json_object_get(schedule, "at")));
	autobuf struct buf as_utc = { 0 };
	int64_t at = 0;

	/* The gateway reads a time without a zone as UTC. */
	buf_printf(&as_utc, "%.*sZ", SLICE_ARG(text));
	if (!clock_parse(text, &at) && !clock_parse(buf_slice(&as_utc), &at))
		return false;
	if (at > now)
		buf_printf(words, "once, %s after it was asked for",
		           duration_format(at - now).text);
	else
		buf_puts(words, "once, at a time that has already passed");
	put_run(runs, at / SECOND_MS, "UTC");
	return true;
}

static bool
describe_every(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	int64_t every = 0;
	int64_t next = now;

	if (!get_ms(schedule, "everyMs", &every) || every == 0)
		return false;
	buf_printf(words, "every %s", duration_format(every).text);
	if (!get_ms(schedule, "anchorMs", &next)) {
		next = now;
		buf_puts(words, ", counted from when it is applied");
	}
	if (next <= now)
		next += ((now - next) / every + 1) * every;
	for (int i = 0; i < RUNS_SHOWN; i++)
		put_run(runs, (next + i * every) / SECOND_MS, "UTC");
	return true;
}

static bool
describe_cron(const json_t *schedule, int64_t now, struct buf *words, struct buf *runs)
{
	const char *zone = json_get_str(schedule, "tz");
	const char *label = zone && *zone ? zone : "host time";
	int64_t offset = 0;
	struct cron cron;

	if (!cron_parse(json_slice(json_object_get(schedule, "expr")), &cron))
		return false;
	cron_words(words, &cron);
	buf_printf(words, " (%s)", label);
	if (!zone_offset(zone && *zone ? zone : NULL, now / SECOND_MS, &offset)) {
		buf_puts(runs, "not known, since this host lacks that time zone");
		return true;
	}

	int64_t wall = now / SECOND_MS + offset;

	for (int i = 0; i < RUNS_SHOWN && cron_next(&cron, &wall); i++)
		put_run(runs, wall, label);
	if (runs->len == 0)
		buf_puts(runs, "never");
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
