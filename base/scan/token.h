/* What checking JSON and walking it have in common. */
#pragma once

#include "base/slice.h"

static inline const char *
space_skip(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

/* The length of the escape that starts text, a surrogate pair being one; 0 if it is invalid. */
size_t escape_decode(struct slice text, uint32_t *point);
