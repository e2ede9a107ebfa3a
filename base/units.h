/* Durations and sizes, as people spell them. */
#pragma once

#include "base/clock.h"

/* "15m", "15 min", "1h30m", "1.5 hours". A bare number other than 0 is refused as ambiguous. */
MUST_USE bool duration_parse(struct slice text, int64_t *ms, struct error *err);
/* The two largest units: "1h30m", "45s". */
struct time_text duration_format(int64_t ms);

/* "512", "64k", "25 MiB", "1.5GB". Every unit is a power of 1024. */
MUST_USE bool size_parse(struct slice text, int64_t *bytes, struct error *err);
