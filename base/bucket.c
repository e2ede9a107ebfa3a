#include "base/bucket.h"

#include <sys/param.h>

#define US_PER_MS 1000

/* How long one unit takes to come back. */
static int64_t
refill_us(struct rate rate)
{
	return MAX(rate.period_ms * US_PER_MS / rate.count, 1);
}

/* How long until the bucket is full. More than a period was run up under another rate. */
static int64_t
debt_us(const struct bucket *bucket, struct rate rate, int64_t now)
{
	int64_t debt = bucket->full_at_us - now * US_PER_MS;

	return debt > 0 && debt <= rate.count * refill_us(rate) ? debt : 0;
}

int64_t
bucket_wait(const struct bucket *bucket, struct rate rate, int64_t now)
{
	if (rate.count == 0)
		return 0;

	int64_t excess = debt_us(bucket, rate, now) - (rate.count - 1) * refill_us(rate);

	return excess > 0 ? (excess + US_PER_MS - 1) / US_PER_MS : 0;
}

bool
bucket_take(struct bucket *bucket, struct rate rate, int64_t now)
{
	if (bucket_wait(bucket, rate, now) > 0)
		return false;
	if (rate.count > 0)
		bucket->full_at_us = now * US_PER_MS + debt_us(bucket, rate, now) + refill_us(rate);
	return true;
}

bool
bucket_full(const struct bucket *bucket, int64_t now)
{
	return bucket->full_at_us <= now * US_PER_MS;
}
