/* The inner loop of reading and of writing JSON strings. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/attr.h"

/* Steps over printable ASCII other than the quote and the backslash. */
static inline const char *
plain_skip(const char *at, const char *end)
{
#ifdef __SSE2__
	for (; end - at >= 16; at += 16) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)at);
		/* The comparison is signed, so it also stops at what is not ASCII. */
		__m128i stops = _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) |
		                _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
		                _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
		unsigned found = _mm_movemask_epi8(stops);
		if (found)
			return at + __builtin_ctz(found);
	}
#endif
	while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}
