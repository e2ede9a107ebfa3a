/* System calls that libc does not wrap, and the small files of /proc and cgroups. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

#include "base/attr.h"

/* Like fork, with the child in new namespaces. */
pid_t fork_into(int namespaces);

/* An O_PATH descriptor. resolve is a set of RESOLVE_ flags, to which no symlinks is added. */
int open_exact(int folder, const char *path, uint64_t resolve);
/* The same for one name in a folder, which may itself be a link. */
int open_entry(int folder, const char *name);
/* An O_PATH descriptor of path, as a process whose root is the folder root would find it. */
int open_in_root(int root, const char *path);

/* readlink, with a NUL at the end. */
MUST_USE bool link_read(const char *path, char out[PATH_MAX]);

/* opendir, of a path that starts at a folder's descriptor. */
DIR *listing_open(int folder, const char *path);
/* For CLEANUP. */
void listing_close(DIR **listing);

/* In one write, as these files require. Each sets errno. */
MUST_USE bool knob_write(int folder, const char *name, const char *format, ...) PRINTF(3, 4);
MUST_USE bool knob_read(int folder, const char *name, char *out, size_t size);

/* All but those whose bits are in kept, which covers the first 32. */
MUST_USE bool capabilities_drop(uint32_t kept);
/* Closes every descriptor that is not listed. Negative ones in the list are ignored. */
MUST_USE bool close_all_but(const int *kept, size_t count);
