/* Absolute paths as text. Nothing here looks at a file. */
#pragma once

#include "base/path.h"
#include "base/slice.h"

/* Like path_join, but ".." is resolved too, and the result is always absolute. */
MUST_USE char *path_normal(const char *folder, const char *path);

/* Whether either lies within the other, where a '*' in pattern stands for part of one name. */
bool path_overlaps(const char *pattern, const char *path);

/* In lower case, as a filesystem that ignores case compares it with a name in ASCII. */
MUST_USE char *path_folded(const char *text);
