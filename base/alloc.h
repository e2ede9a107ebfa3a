/*
 * Allocation that cannot fail. Every input is capped before it is stored, so running out of memory
 * is no client's doing, and stopping is the one safe answer. The caller frees each result.
 */
#pragma once

#include "base/attr.h"

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xreallocarray(void *old, size_t count, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xasprintf(const char *format, ...) PRINTF(1, 2);
