/* Starting a program, from any thread. */
#pragma once

#include <sys/types.h>

#include "jail/channel.h"

/*
 * It has a session of its own, and dies with the calling thread. argv and env end with NULL.
 * given become its descriptors 0, 1 and so on. Returns -1, with errno, on failure.
 */
MUST_USE pid_t child_spawn(const char *const *argv, const char *const *env,
                           const struct fds *given);
/* Waits for it, and returns its status as a shell would. */
int child_wait(pid_t pid);
