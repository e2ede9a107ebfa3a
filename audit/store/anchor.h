/*
 * Telling the store from a copy of it. Beside the data is an empty file, anchor.SIZE, which is
 * renamed as the log grows, and whose time of birth is in the store. Older data that is put back
 * finds an anchor that is ahead of it. A copy of the anchor has another birth, which no tool can
 * set.
 */
#pragma once

#include "audit/store/db.h"

/* The value of META_BACKUP in a copy that is not known to be out of date. */
#define BACKUP_COPY "copy"

struct anchor {
	const char *folder; /* borrowed */
	uint64_t size;      /* in its name */
};

/* size is the log's. Puts META_BACKUP in a store that has been copied or put back. */
MUST_USE bool anchor_open(struct anchor *anchor, struct db *db, uint64_t size, struct error *err);
/* Call it after a commit, and before anyone hears of that. */
void anchor_advance(struct anchor *anchor, uint64_t size);
