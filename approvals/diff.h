/* The difference between two texts, line by line. */
#pragma once

#include "base/buf.h"

/*
 * Appends the hunks of a unified diff, with three lines of context and without the two lines that
 * name the files; nothing if the texts are equal. The bytes are the texts' own: see base/text.h.
 */
void diff_unified(struct buf *out, struct slice before, struct slice after);
