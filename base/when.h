/* A time as a person names it on a command line. */
#pragma once

#include "base/clock.h"

/* The first and last millisecond that it stands for. They differ for a whole day. */
struct when {
	int64_t first;
	int64_t last;
};

/*
 * "now", "2h" or "2h ago", RFC 3339 with a zone; or a day in the local zone: "today",
 * "yesterday", "2026-03-01". Errors have the reason REASON_USAGE.
 */
MUST_USE bool when_parse(struct slice text, int64_t now, struct when *when, struct error *err);
