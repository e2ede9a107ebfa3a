/* The last frame of an archive, which zstd skips: what proves its records, without a store. */
#pragma once

#include "audit/checkpoint.h"

/* before is the tree of the earlier records, and checkpoint is of those and the archive's. */
void seal_append(struct buf *file, const struct frontier *before, struct slice checkpoint);
