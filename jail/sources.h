/*
 * The host's side of a jail's mounts. Each source is opened once, through no symlink, and what is
 * mounted is that very file, whatever happens to its path afterwards.
 */
#pragma once

#include <sys/stat.h>

#include "jail/identity.h"
#include "jail/jail.h"

struct source {
	char *target;
	char *path; /* NULL for scratch space */
	bool writable;
	bool granted;                   /* writable, as far as Landlock goes */
	const struct jail_mount *guard; /* its mount, if that is guarded */
	int fd;
	struct stat info;
	bool is_tree; /* fd is a detached mount, ready to attach */
};

/* Start it zeroed. Sorted, so that a mount comes before those within it. */
struct sources {
	struct source *items;
	size_t count;
};

/* In the launcher. Refuses protected paths. own are further mounts, up to a zeroed one. */
MUST_USE bool sources_open(struct sources *sources, const struct jail_request *request,
                           const struct jail_mount *own, const struct identity *identity,
                           struct error *err);
void sources_close(struct sources *sources);

/* In the jail's mount namespace: a detached mount of source, which the caller closes; or -1. */
MUST_USE int source_tree(const struct source *source, struct error *err);
/* The same for any open file, without devices, setuid or propagation. Sets errno. */
MUST_USE int tree_of(int fd, bool writable);
