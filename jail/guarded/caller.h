/* Looking into the thread whose call waits. The keeper's working folder is /proc. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/attr.h"

MUST_USE bool caller_read(pid_t caller, uint64_t address, void *out, size_t size);
MUST_USE bool caller_read_text(pid_t caller, uint64_t address, char out[PATH_MAX]);

/* Where its descriptor leads, or with AT_FDCWD its working folder, as a path in the jail. */
MUST_USE bool caller_path_of(pid_t caller, int fd, char out[PATH_MAX]);
/* Whether it has that descriptor open for writing. */
bool caller_writes_to(pid_t caller, int fd);
/* A copy of its descriptor, or -1. */
MUST_USE int caller_copy_fd(pid_t caller, int fd);

/* Gives the keeper the caller's umask. */
MUST_USE bool caller_lend_umask(pid_t caller);
