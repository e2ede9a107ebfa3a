/* Making one archive, in memory. */
#pragma once

#include "audit/archive.h"
#include "audit/store/archives.h"

/* Set archive.first, and zero the rest. */
struct pack {
	struct archive archive;
	struct buf file;
	struct change listing; /* of its frames */
};

/* Packs and seals the records before end, or as many as make a file of the usual size. */
MUST_USE bool pack_make(struct pack *pack, struct store *store, uint64_t end,
                        const struct archiving *job, struct error *err);
void pack_free(struct pack *pack);
