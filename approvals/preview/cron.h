/* Cron expressions, as the gateway reads them: five fields, or six with seconds first. */
#pragma once

#include "base/buf.h"

enum cron_field {
	CRON_SECOND,
	CRON_MINUTE,
	CRON_HOUR,
	CRON_DAY,
	CRON_MONTH,
	CRON_WEEKDAY,
	CRON_FIELDS,
};

struct cron {
	uint64_t bits[CRON_FIELDS]; /* bit N stands for the value N; Sunday is 0 */
	bool either_day;            /* day and weekday are both given, and one of them suffices */
	bool staggered;             /* spelt so that the gateway delays it by default */
};

/* False also for what schedulers disagree on: ?, L, W, #, + and years. */
MUST_USE bool cron_parse(struct slice text, struct cron *cron);
/* Appends such as "at 09:00, on Monday to Friday". */
void cron_words(struct buf *out, const struct cron *cron);
/* Moves *wall, a wall-clock time as seconds since 1970, to the next run. False if there is none. */
MUST_USE bool cron_next(const struct cron *cron, int64_t *wall);
