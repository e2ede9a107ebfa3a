/* Starting a thread that leaves the process's signals to the main one. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* name, of at most 15 bytes, shows in ps and in profiles. */
MUST_USE bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *ctx), void *ctx,
                           struct error *err);
