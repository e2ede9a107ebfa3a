#include "base/slice.h"

#include <strings.h>

#include "base/alloc.h"

bool
slice_is_nocase(struct slice s, const char *text)
{
	return s.len == strlen(text) && (s.len == 0 || strncasecmp(s.ptr, text, s.len) == 0);
}

bool
slice_has(struct slice s, struct slice part)
{
	return part.len == 0 || (s.len >= part.len && memmem(s.ptr, s.len, part.ptr, part.len));
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

struct slice
slice_trim(struct slice s)
{
	while (s.len > 0 && is_space(s.ptr[s.len - 1]))
		s.len--;
	while (s.len > 0 && is_space(s.ptr[0]))
		s = slice_at(s.ptr + 1, s.len - 1);
	return s;
}

bool
slice_split(struct slice *rest, char separator, struct slice *field)
{
	if (rest->ptr == NULL)
		return false;
	const char *at = memchr(rest->ptr, separator, rest->len);
	*field = at ? slice_head(*rest, at - rest->ptr) : *rest;
	*rest = at ? slice_skip(*rest, field->len + 1) : NO_SLICE;
	return true;
}

bool
slice_to_u64(struct slice s, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < s.len; i++) {
		if (s.ptr[i] < '0' || s.ptr[i] > '9' || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, s.ptr[i] - '0', &sum))
			return false;
	}
	*value = sum;
	return s.len > 0;
}

char *
slice_dup(struct slice s)
{
	char *copy = xcalloc(s.len + 1, 1);

	if (s.len > 0)
		memcpy(copy, s.ptr, s.len);
	return copy;
}

bool
slice_copy(struct slice s, char *out, size_t size)
{
	out[0] = '\0';
	if (s.len == 0)
		return true;
	if (s.len >= size || memchr(s.ptr, '\0', s.len))
		return false;
	memcpy(out, s.ptr, s.len);
	out[s.len] = '\0';
	return true;
}

uint32_t
slice_hash(struct slice s)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < s.len; i++)
		hash = (hash ^ (unsigned char)s.ptr[i]) * 16777619U;
	return hash;
}
