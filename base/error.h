/*
 * The one error type. What can fail returns false (or NULL, or -1) and fills in its last argument
 * with the cause and the cure; only a main function prints it.
 */
#pragma once

#include "base/attr.h"

struct error {
	int errnum;      /* the errno behind it, or 0 */
	char reason[32]; /* a word for programs, such as missing_scope, or empty */
	char text[1024];
	int64_t retry_ms; /* how long to wait before trying again, or 0 if not known */
};

#define REASON_BAD_REQUEST "bad_request"
#define REASON_NOT_FOUND "not_found"
/* The two reasons that make a command exit with 2. */
#define REASON_USAGE "usage"
#define REASON_CONFIG "config"

/* Each is false, so that a function can end with `return error_set(err, ...)`. */
#define error_set(err, ...) error_false(error_fill((err), "", 0, __VA_ARGS__))
#define error_as(err, reason, ...) error_false(error_fill((err), (reason), 0, __VA_ARGS__))
/* Appends errno's text. */
#define error_sys(err, ...) error_false(error_fill((err), "", errno, __VA_ARGS__))
/* Puts context and ": " before the text, and keeps the rest. */
#define error_wrap(err, ...) error_false(error_prefix((err), __VA_ARGS__))

struct error *error_fill(struct error *err, const char *reason, int errnum, const char *format, ...)
    PRINTF(4, 5);
struct error *error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Inline, so that compilers and analysers see the result. */
static inline bool
error_false(UNUSED const struct error *err)
{
	return false;
}
