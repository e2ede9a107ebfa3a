#include "audit/store/flood.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/emit.h"

static const struct rate listed = { FLOOD_BURST, 10 * SECOND_MS *FLOOD_BURST };

static void
tally(struct flood *flood, const char *reason)
{
	size_t size = sizeof(flood->tallies[0].reason);
	size_t i = 0;

	while (i < FLOOD_REASONS - 1 && flood->tallies[i].count &&
	       strncmp(flood->tallies[i].reason, reason, size - 1) != 0)
		i++;
	if (flood->tallies[i].count++ == 0)
		(void)snprintf(flood->tallies[i].reason, size, "%s",
		               i < FLOOD_REASONS - 1 ? reason : "(others)");
}

bool
flood_admit(struct flood *flood, const char *reason, int64_t steady)
{
	if (bucket_take(&flood->bucket, listed, steady))
		return true;
	if (flood->total++ == 0)
		flood->since = clock_now();
	tally(flood, reason);
	return false;
}

void
flood_report(struct flood *flood, struct buf *members)
{
	emit_str(members, "decision", "deny");
	emit_time(members, "since", flood->since);
	emit_int(members, "count", flood->total);
	emit_key(members, "reasons");
	for (size_t i = 0; i < FLOOD_REASONS && flood->tallies[i].count; i++) {
		buf_putc(members, i ? ',' : '{');
		emit_quoted(members, slice_of(flood->tallies[i].reason));
		buf_putc(members, ':');
		buf_int(members, flood->tallies[i].count);
	}
	buf_putc(members, '}');
	*flood = (struct flood){ .bucket = flood->bucket };
}
