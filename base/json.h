/* jansson, for JSON off the relay path. json_auto_t frees at the end of a scope. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

/* A new reference to any JSON value. Refuses duplicate keys; a string may hold NULs. */
MUST_USE json_t *json_parse(struct slice text, struct error *err);

/* Appends value on one line. */
void json_append(struct buf *out, const json_t *value);

/* A new string. Bad UTF-8 becomes U+FFFD, where jansson would return NULL. */
MUST_USE json_t *json_text(struct slice text);

/* A string's bytes, borrowed; absent for another type. */
struct slice json_slice(const json_t *value);

/* A string member, borrowed. NULL if it is missing, another type, or holds a NUL. */
const char *json_get_str(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key, int64_t otherwise);
/* Compares all of a string member's bytes. A missing one, or another type, counts as empty. */
bool json_member_is(const json_t *object, const char *key, const char *text);
/* Sets the member to json_text of text, unless that is NULL or empty. */
void json_set_text(json_t *object, const char *key, const char *text);
