/* Time, always in milliseconds. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

struct time_text {
	char text[32];
};

/* Since the epoch; it can jump either way. */
int64_t clock_now(void);
/* For intervals; it counts time asleep and never goes back. */
int64_t clock_steady(void);
/* Another clock for intervals: a few milliseconds rough, and much cheaper to read. */
int64_t clock_rough(void);

/* RFC 3339 in UTC, with milliseconds. */
struct time_text clock_format(int64_t ms);
/* RFC 3339 with a zone. */
MUST_USE bool clock_parse(struct slice text, int64_t *ms);
