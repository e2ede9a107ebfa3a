/* File names as text. The caller frees each result. */
#pragma once

#include "base/alloc.h"

/* name if it is absolute, else name under folder; without "." steps and doubled slashes. */
ALLOCATES char *path_join(const char *folder, const char *name);
/* path_join with the working folder. */
ALLOCATES char *path_absolute(const char *name);
ALLOCATES char *path_parent(const char *path);

/* Whether path is folder or lies below it. Neither is resolved. */
bool path_within(const char *path, const char *folder);
