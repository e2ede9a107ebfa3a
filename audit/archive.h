/*
 * Sealing old records into archives. The file is whole and on the disk before the store lists it,
 * and it is listed before its records leave the store; so a kill at any step loses nothing.
 */
#pragma once

#include <stdatomic.h>

#include "audit/log.h"

struct archiving {
	int64_t before;   /* the time */
	const char *user; /* who asked; NULL for the daemon's own schedule */
	atomic_bool stop; /* from another thread */
};

/*
 * Archives the log up to its last record from before that time, and returns a new array that
 * describes the new files. Blocks; one at a time, on a store that was opened for writing.
 */
MUST_USE json_t *archive_run(struct store *store, struct archiving *job, struct error *err);

/* Whether archive_run has enough to do, if records are to go at that age. Sets *before for it. */
bool archive_is_due(struct store *store, int64_t age, int64_t *before);

/* Checks an archive's bytes against its seal, with no store, and says which records it has. */
MUST_USE bool archive_check(struct slice file, const struct log_key *key, struct range *records,
                            struct error *err);
