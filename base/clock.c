#include "base/clock.h"

#include <time.h>

#define LAST_MS INT64_C(253402300799999) /* the end of the year 9999 */

static int64_t
read_clock(clockid_t id)
{
	struct timespec now;

	if (clock_gettime(id, &now) != 0)
		abort();
	return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t
clock_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t
clock_steady(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

int64_t
clock_rough(void)
{
	return read_clock(CLOCK_MONOTONIC_COARSE);
}

struct time_text
clock_format(int64_t ms)
{
	/* Each record has a time, and most share their second with the one before. */
	static __thread struct time_text last;
	static __thread time_t last_second = -1;

	ms = ms < 0 ? 0 : ms > LAST_MS ? LAST_MS : ms;
	time_t second = ms / SECOND_MS;
	if (second != last_second) {
		struct tm parts;
		gmtime_r(&second, &parts);
		strftime(last.text, sizeof(last.text), "%Y-%m-%dT%H:%M:%S.000Z", &parts);
		last_second = second;
	}
	for (size_t at = sizeof("0000-00-00T00:00:00.00") - 1; last.text[at] != '.'; at--) {
		last.text[at] = (char)('0' + ms % 10);
		ms /= 10;
	}
	return last;
}

static bool
take_number(struct slice *text, size_t digits, int max, int *value)
{
	uint64_t number;

	if (text->len < digits || !slice_to_u64(slice_head(*text, digits), &number) ||
	    number > (uint64_t)max)
		return false;
	*value = (int)number;
	*text = slice_skip(*text, digits);
	return true;
}

static bool
take_any(struct slice *text, const char *choices)
{
	if (text->len == 0 || text->ptr[0] == '\0' || strchr(choices, text->ptr[0]) == NULL)
		return false;
	*text = slice_skip(*text, 1);
	return true;
}

static bool
take_fraction(struct slice *text, int *ms)
{
	int digit;
	int weight = 100;

	*ms = 0;
	if (!take_any(text, "."))
		return true;
	for (; take_number(text, 1, 9, &digit); weight /= 10)
		*ms += digit * weight;
	return weight < 100;
}

static bool
take_zone(struct slice *text, int64_t *offset)
{
	int sign = slice_starts(*text, "-") ? -1 : 1;
	int hours = 0;
	int minutes = 0;

	if (!take_any(text, "Zz") && !(take_any(text, "+-") && take_number(text, 2, 23, &hours) &&
	                               take_any(text, ":") && take_number(text, 2, 59, &minutes)))
		return false;
	*offset = sign * (hours * HOUR_MS + minutes * MINUTE_MS);
	return true;
}

bool
clock_parse(struct slice text, int64_t *ms)
{
	struct tm parts = { 0 };
	int year, month, seconds, fraction;
	int64_t offset;

	if (!take_number(&text, 4, 9999, &year) || !take_any(&text, "-") ||
	    !take_number(&text, 2, 12, &month) || !take_any(&text, "-") ||
	    !take_number(&text, 2, 31, &parts.tm_mday) || !take_any(&text, "Tt ") ||
	    !take_number(&text, 2, 23, &parts.tm_hour) || !take_any(&text, ":") ||
	    !take_number(&text, 2, 59, &parts.tm_min) || !take_any(&text, ":") ||
	    !take_number(&text, 2, 60, &seconds) || !take_fraction(&text, &fraction) ||
	    !take_zone(&text, &offset) || text.len > 0)
		return false;
	parts.tm_year = year - 1900;
	parts.tm_mon = month - 1;
	*ms = (timegm(&parts) + seconds) * SECOND_MS + fraction - offset;
	/* timegm moves a day that the month lacks into another month. */
	return parts.tm_mon == month - 1;
}
