/* What every unit test needs: cmocka, a few assertions, scratch folders and public vectors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"

#define assert_slice(actual, expected) unit_same((actual), (expected), __FILE__, __LINE__)
#define assert_contains(text, part) unit_contains((text), (part), __FILE__, __LINE__)

void unit_same(struct slice actual, const char *expected, const char *file, int line);
void unit_contains(const char *text, const char *part, const char *file, int line);

/* A cmocka setup and teardown: *state is the path of an empty folder. */
int scratch_setup(void **state);
int scratch_teardown(void **state);

/*
 * The lines of a file under ../shared/vectors, as an array that the caller frees. Without the
 * file the test is skipped, and says so; in CI it fails.
 */
json_t *vectors_load(const char *name);
