/*
 * Which entry of a guarded mount a path names, and whether it may be changed.
 *
 * Links are followed only to guess what the caller means. The guess is a path as text, which is
 * judged and then opened through no link. So a link that is swapped meanwhile gains nothing.
 */
#pragma once

#include <limits.h>

#include "jail/sources.h"

/* Start it as PLACE_NONE. */
struct place {
	int folder;              /* on the writable mount */
	char path[PATH_MAX];     /* all of it, in the jail */
	char name[NAME_MAX + 2]; /* "." for the mount's root; it may end in a slash */
	bool folder_only;        /* nothing else may be given this name */
	bool holds_mount;
	bool missing; /* it was not found because its folder is not there */
};

#define PLACE_NONE ((struct place){ .folder = -1 })

/*
 * False unless the absolute path leads to what a jail may change in a guarded mount. follow says
 * whether a link at its end counts as what it leads to.
 */
MUST_USE bool place_find(struct place *place, const struct sources *sources, const char *path,
                         bool follow);
/* Makes the kernel refuse the name, unless it is a folder's. */
void place_demand_folder(struct place *place);
void place_close(struct place *place);
