/* A view of bytes that someone else owns. A NULL ptr means "absent", which is not "empty". */
#pragma once

#include <string.h>

#include "base/attr.h"

struct slice {
	const char *ptr;
	size_t len;
};

#define SLICE(literal) ((struct slice){ "" literal, sizeof(literal) - 1 })
#define NO_SLICE ((struct slice){ NULL, 0 })

/* The arguments for a "%.*s". */
#define SLICE_ARG(s) (int)(s).len, (s).ptr ? (s).ptr : ""

static inline struct slice
slice_at(const void *bytes, size_t len)
{
	return (struct slice){ bytes, len };
}

/* NULL gives an absent slice. */
static inline struct slice
slice_of(const char *text)
{
	return slice_at(text, text ? strlen(text) : 0);
}

static inline bool
slice_eq(struct slice a, struct slice b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool
slice_is(struct slice s, const char *text)
{
	return slice_eq(s, slice_of(text));
}

/* The first n bytes, and all but those. Both clamp n. */
static inline struct slice
slice_head(struct slice s, size_t n)
{
	return slice_at(s.ptr, n < s.len ? n : s.len);
}

static inline struct slice
slice_skip(struct slice s, size_t n)
{
	if (n > s.len)
		n = s.len;
	return n > 0 ? slice_at(s.ptr + n, s.len - n) : s;
}

static inline bool
slice_starts(struct slice s, const char *prefix)
{
	size_t len = strlen(prefix);

	return len == 0 || (s.len >= len && memcmp(s.ptr, prefix, len) == 0);
}

static inline bool
slice_ends(struct slice s, const char *suffix)
{
	size_t len = strlen(suffix);

	return len == 0 || (s.len >= len && memcmp(&s.ptr[s.len - len], suffix, len) == 0);
}

bool slice_is_nocase(struct slice s, const char *text);
bool slice_has(struct slice s, struct slice part);

/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice s);

/* Takes the next field off *rest. False once all are taken; "a," has two. */
bool slice_split(struct slice *rest, char separator, struct slice *field);

/* Decimal digits alone, without overflow. */
MUST_USE bool slice_to_u64(struct slice s, uint64_t *value);

/* A terminated copy, which the caller frees. */
MUST_USE char *slice_dup(struct slice s);

/* A terminated copy in out. False, and out is empty, if s does not fit or holds a NUL. */
MUST_USE bool slice_copy(struct slice s, char *out, size_t size);

/* FNV-1a, for tables whose keys no client chooses. */
uint32_t slice_hash(struct slice s);
