/* How `gatelatch serve` becomes the supervisor, and how that starts each process. */
#pragma once

#include <sys/types.h>

#include "privsep/messages.h"

/* The supervisor starts with the core's environment here, and never reads it itself. */
#define ENVIRONMENT_FD 3

/* Replaces this process. It returns only on failure. */
void start_supervisor(const char *home, bool confined, struct error *err);

/*
 * Executes a process afresh, so that it inherits no memory, and has the kernel kill it when this
 * one ends. It gets copies of fds, from IPC_FD on, and the arguments, of which there are at
 * most two. -1 with errno on failure.
 */
pid_t start_process(enum process process, const int *fds, size_t fd_count, char *const *arguments);
