/* A token bucket, for rate limits. It allocates nothing, and reads no clock. */
#pragma once

#include "base/attr.h"

#define RATE_MAX_COUNT 100000000
#define RATE_MAX_PERIOD_MS INT64_C(86400000)

/* count in each period, all of which may come at once. A count of 0 is no limit. */
struct rate {
	int64_t count;
	int64_t period_ms;
};

/* Zeroed, it is full. It holds no rate, so a limit can change under it. */
struct bucket {
	int64_t full_at_us;
};

/* The milliseconds until bucket_take would pass; 0 if it would now. now is clock_steady(). */
int64_t bucket_wait(const struct bucket *bucket, struct rate rate, int64_t now);
/* Takes one, unless the bucket is empty. */
MUST_USE bool bucket_take(struct bucket *bucket, struct rate rate, int64_t now);
/* Whether it is as good as new, so that a table may forget it. */
bool bucket_full(const struct bucket *bucket, int64_t now);
