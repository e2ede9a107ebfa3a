/* Lets a burst of strangers' failures through to be listed, and counts the rest by reason. */
#pragma once

#include "base/bucket.h"
#include "base/buf.h"

#define FLOOD_BURST 100
#define FLOOD_REASONS 16

/* Zeroed, it has its whole burst. */
struct flood {
	struct bucket bucket;
	int64_t since; /* when the first of those counted came */
	int64_t total;
	struct {
		char reason[32];
		int64_t count;
	} tallies[FLOOD_REASONS];
};

/* Whether to list this one. If not, it has been counted. */
bool flood_admit(struct flood *flood, const char *reason, int64_t steady);
/* Writes the members of a `flood` record, and starts the count again. */
void flood_report(struct flood *flood, struct buf *members);
