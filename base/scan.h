/*
 * JSON without a tree. scan_check and scan_pick validate; the rest walk text that has passed, and
 * return slices of it. On any other text they stay in bounds, but their answers mean nothing.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define SCAN_MAX_DEPTH 64
#define SCAN_MAX_KEYS 131072 /* in an object and those around it */

enum scan_type {
	SCAN_ABSENT,
	SCAN_NULL,
	SCAN_FALSE,
	SCAN_TRUE,
	SCAN_NUMBER,
	SCAN_STRING,
	SCAN_ARRAY,
	SCAN_OBJECT,
};

/*
 * RFC 8259, less what two parsers might read differently: duplicate keys in any spelling, bad
 * UTF-8, lone surrogates, and nesting beyond SCAN_MAX_DEPTH.
 */
MUST_USE bool scan_check(struct slice text, struct error *err);

/*
 * scan_check for an object whose keys are all among names, which ends with NULL. In the same
 * pass, sets values[i] to the member names[i], or to absent. On failure, values holds those read.
 */
MUST_USE bool scan_pick(struct slice text, const char *const *names, struct slice *values,
                        struct error *err);

enum scan_type scan_type(struct slice value);

/* Absent if there is no such member, or object is not one; so calls can nest. */
struct slice scan_get(struct slice object, const char *key);

/* Each steps *cursor, which starts as the object or array. A key keeps its quotes. */
bool scan_member(struct slice *cursor, struct slice *key, struct slice *value);
bool scan_item(struct slice *cursor, struct slice *value);

/* Appends a string's decoded text, which may hold NULs. False for another type. */
bool scan_string(struct slice value, struct buf *out);
/* A string's text in place. Absent for another type, or a string with an escape. */
struct slice scan_plain(struct slice value);
/* A string's text, in place or else in scratch. Absent for another type. */
struct slice scan_text(struct slice value, struct buf *scratch);
bool scan_string_is(struct slice value, const char *text);
/* False unless value is written as a whole number that fits. */
MUST_USE bool scan_int(struct slice value, int64_t *number);
