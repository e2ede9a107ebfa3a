/*
 * Making a file that the gateway has just put in place its last word. Whoever wrote the draft may
 * still have it open, so a copy of what was judged takes its place. That must wait until the call
 * has ended, since OpenClaw checks that the file there is the one that it wrote; unless it changes.
 */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "base/error.h"

#define SEAL_POLL_MS 4

/* Start it as SEAL_NONE. Owns its members. */
struct seal {
	char *path;
	struct buf content;
	struct stat info; /* of the draft */
	int folder;
	int draft;
	int copy;     /* which has no name yet */
	int former;   /* what was at the path, or -1 */
	bool swapped; /* another file had the draft's name by the time that it was placed */
	bool done;
	int64_t due; /* once it is done: when it is over */
};

#define SEAL_NONE ((struct seal){ .folder = -1, .draft = -1, .copy = -1, .former = -1 })

/* Reads the draft. False if it is not a regular file of a size that an approver could be shown. */
MUST_USE bool seal_open(struct seal *seal, const char *draft, const char *path);
/* Gives the draft its place, as rename or link would with these flags. Sets errno. */
MUST_USE bool seal_place(struct seal *seal, const char *draft, bool link, unsigned flags);
/* Whether that is what the file held before. */
bool seal_replaced(const struct seal *seal, struct slice content);
/* Does the rest now, or else if the file has changed. False if that failed. */
MUST_USE bool seal_advance(struct seal *seal, bool now, struct error *err);
bool seal_is_over(const struct seal *seal);
void seal_close(struct seal *seal);
