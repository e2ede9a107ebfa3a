/* System calls that libc does not wrap, and the small files of /proc and cgroups. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/attr.h"

/* Like fork, with the child in new namespaces. */
pid_t fork_into(int namespaces);

/* An O_PATH descriptor. resolve is a set of RESOLVE_ flags, to which no symlinks is added. */
int open_exact(int folder, const char *path, uint64_t resolve);
/* An O_PATH descriptor of path, as a process whose root is the folder root would find it. */
int open_in_root(int root, const char *path);

/* opendir, of a path that starts at a folder's descriptor. */
DIR *listing_open(int folder, const char *path);
/* For CLEANUP. */
void listing_close(DIR **listing);

/* In one write, as these files require. Each sets errno. */
MUST_USE bool knob_write(int folder, const char *name, const char *format, ...) PRINTF(3, 4);
MUST_USE bool knob_read(int folder, const char *name, char *out, size_t size);

MUST_USE bool capabilities_drop(void);
