/* Finding and decoding values in JSON that is known to be valid. */
#include <ctype.h>

#include "base/scan.h"
#include "base/scan/token.h"
#include "base/text.h"

static bool
unit_decode(struct slice text, uint32_t *unit)
{
	if (text.len < 6 || text.ptr[0] != '\\' || text.ptr[1] != 'u')
		return false;
	*unit = 0;
	for (size_t i = 2; i < 6; i++) {
		unsigned char digit = text.ptr[i];
		if (!isxdigit(digit))
			return false;
		*unit = *unit << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
	}
	return true;
}

size_t
escape_decode(struct slice text, uint32_t *point)
{
	static const unsigned char meanings[256] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
	};
	uint32_t low;

	if (text.len >= 2 && (*point = meanings[(unsigned char)text.ptr[1]]) != 0)
		return 2;
	if (!unit_decode(text, point))
		return 0;
	if (!utf16_is_surrogate(*point))
		return 6;
	return unit_decode(slice_skip(text, 6), &low) && utf16_join(point, low) ? 12 : 0;
}

/* From the opening quote. A quote closes the string if an even run of backslashes is before it. */
static const char *
string_skip(const char *start, const char *end)
{
	for (const char *at = start + 1; at < end && (at = memchr(at, '"', end - at)); at++) {
		const char *run = at;
		while (run[-1] == '\\')
			run--;
		if ((at - run) % 2 == 0)
			return at + 1;
	}
	return end;
}

static const char *
value_skip(const char *at, const char *end)
{
	size_t depth = 0;

	while (at < end) {
		switch (*at) {
		case '"':
			at = string_skip(at, end);
			if (depth == 0)
				return at;
			continue;
		case '{':
		case '[':
			depth++;
			break;
		case '}':
		case ']':
			if (depth <= 1)
				return at + depth;
			depth--;
			break;
		default:
			if (depth == 0 && (*at == ',' || *at == ':' || (unsigned char)*at <= ' '))
				return at;
		}
		at++;
	}
	return end;
}

/* Takes one of two marks and the value after it. */
static bool
step(struct slice *cursor, char first, char later, struct slice *value)
{
	if (cursor->ptr == NULL)
		return false;
	const char *end = cursor->ptr + cursor->len;
	const char *at = space_skip(cursor->ptr, end);
	if (at == end || (*at != first && *at != later))
		return false;
	at = space_skip(at + 1, end);
	const char *past = value_skip(at, end);
	*value = slice_at(at, past - at);
	*cursor = slice_at(past, end - past);
	return past > at;
}

bool
scan_member(struct slice *cursor, struct slice *key, struct slice *value)
{
	return step(cursor, '{', ',', key) && step(cursor, ':', ':', value);
}

bool
scan_item(struct slice *cursor, struct slice *value)
{
	return step(cursor, '[', ',', value);
}

enum scan_type
scan_type(struct slice value)
{
	if (value.len == 0)
		return SCAN_ABSENT;
	const char *at = space_skip(value.ptr, value.ptr + value.len - 1);
	switch (*at) {
	case '{':
		return SCAN_OBJECT;
	case '[':
		return SCAN_ARRAY;
	case '"':
		return SCAN_STRING;
	case 't':
		return SCAN_TRUE;
	case 'f':
		return SCAN_FALSE;
	case 'n':
		return SCAN_NULL;
	default:
		return SCAN_NUMBER;
	}
}

static struct slice
between_quotes(struct slice value)
{
	if (value.len > 0 && (value.ptr[0] != '"' || value.ptr[value.len - 1] != '"'))
		value = slice_trim(value);
	if (value.len < 2 || value.ptr[0] != '"')
		return NO_SLICE;
	return slice_at(value.ptr + 1, value.len - 2);
}

bool
scan_string(struct slice value, struct buf *out)
{
	struct slice rest = between_quotes(value);
	uint32_t point;

	if (rest.ptr == NULL)
		return false;
	buf_reserve(out, rest.len);
	for (const char *at; (at = memchr(rest.ptr, '\\', rest.len));) {
		buf_add(out, slice_head(rest, at - rest.ptr));
		rest = slice_skip(rest, at - rest.ptr);
		size_t len = escape_decode(rest, &point);
		utf8_encode(out, len ? point : 0xfffd);
		/* The gateway's own JSON is not checked, and may hold a lone surrogate. */
		rest = slice_skip(rest, len ? len : unit_decode(rest, &point) ? 6 : 1);
	}
	buf_add(out, rest);
	return true;
}

struct slice
scan_plain(struct slice value)
{
	struct slice text = between_quotes(value);

	return text.ptr && !memchr(text.ptr, '\\', text.len) ? text : NO_SLICE;
}

struct slice
scan_text(struct slice value, struct buf *scratch)
{
	struct slice plain = scan_plain(value);

	if (plain.ptr)
		return plain;
	buf_truncate(scratch, 0);
	return scan_string(value, scratch) ? buf_slice(scratch) : NO_SLICE;
}

static bool
string_eq(struct slice value, struct slice wanted)
{
	struct slice written = between_quotes(value);

	/* An escape is longer than what it stands for, by six times at most. */
	if (written.ptr == NULL || written.len < wanted.len || written.len > 6 * wanted.len)
		return false;
	if (!memchr(written.ptr, '\\', written.len))
		return slice_eq(written, wanted);
	autobuf struct buf decoded = { 0 };
	return scan_string(value, &decoded) && slice_eq(buf_slice(&decoded), wanted);
}

bool
scan_string_is(struct slice value, const char *text)
{
	return string_eq(value, slice_of(text));
}

struct slice
scan_get(struct slice object, const char *key)
{
	struct slice wanted = slice_of(key);
	struct slice name, value;

	while (scan_member(&object, &name, &value)) {
		if (string_eq(name, wanted))
			return value;
	}
	return NO_SLICE;
}

bool
scan_int(struct slice value, int64_t *number)
{
	uint64_t size;

	value = slice_trim(value);
	bool negative = slice_starts(value, "-");
	if (!slice_to_u64(slice_skip(value, negative), &size) || size > INT64_MAX)
		return false;
	*number = negative ? -(int64_t)size : (int64_t)size;
	return true;
}
