#include "base/json5.h"

#include <ctype.h>
#include <math.h>

#include "base/json_input.h"
#include "base/text.h"

#define END UINT32_MAX
#define BAD_BYTE (UINT32_MAX - 1)
/* Beyond this, JavaScript rounds whole numbers. */
#define MAX_EXACT 9007199254740992.0

struct parser {
	struct slice text;
	size_t at;
	unsigned depth;
	bool bounded;
	size_t values;
	struct error *err;
};

struct range {
	uint32_t first, last;
};

static const struct range spaces[] = {
	{ 0x09, 0x0D },     { 0x20, 0x20 },     { 0xA0, 0xA0 },     { 0x1680, 0x1680 },
	{ 0x2000, 0x200A }, { 0x2028, 0x2029 }, { 0x202F, 0x202F }, { 0x205F, 0x205F },
	{ 0x3000, 0x3000 }, { 0xFEFF, 0xFEFF },
};

/* Letters in every version of Unicode: Latin, Greek, Cyrillic, Hebrew, Arabic and CJK. */
static const struct range letters[] = {
	{ '$', '$' },       { 'A', 'Z' },       { '_', '_' },       { 'a', 'z' },
	{ 0xC0, 0xD6 },     { 0xD8, 0xF6 },     { 0xF8, 0x2AF },    { 0x391, 0x3A1 },
	{ 0x3A3, 0x3F5 },   { 0x400, 0x481 },   { 0x5D0, 0x5EA },   { 0x620, 0x64A },
	{ 0x1E00, 0x1EFF }, { 0x3041, 0x3096 }, { 0x30A1, 0x30FA }, { 0x4E00, 0x9FA5 },
	{ 0xAC00, 0xD7A3 },
};

static json_t *parse_value(struct parser *p);

static bool
within(const struct range *ranges, size_t count, uint32_t point)
{
	for (size_t i = 0; i < count; i++)
		if (point >= ranges[i].first && point <= ranges[i].last)
			return true;
	return false;
}

static bool
is_digit(uint32_t point)
{
	return point >= '0' && point <= '9';
}

static bool
is_line_end(uint32_t point)
{
	return point == '\n' || point == '\r' || point == 0x2028 || point == 0x2029;
}

/* Never quotes the text, which may hold secrets. */
static bool
fail(const struct parser *p, const char *problem)
{
	size_t line = 1, column = 1;

	for (size_t i = 0; i < p->at; i++) {
		if (p->text.ptr[i] == '\n') {
			line++;
			column = 1;
		} else if ((p->text.ptr[i] & 0xC0) != 0x80) {
			column++;
		}
	}
	return error_set(p->err, "line %zu, column %zu: %s%s", line, column, problem,
	                 p->at == p->text.len ? " at the end of the text" : "");
}

static uint32_t
next(struct parser *p)
{
	uint32_t point;

	if (p->at == p->text.len)
		return END;
	size_t len = utf8_decode(slice_skip(p->text, p->at), &point);
	p->at += len;
	return len ? point : BAD_BYTE;
}

static uint32_t
peek(const struct parser *p)
{
	struct parser ahead = *p;

	return next(&ahead);
}

static bool
take(struct parser *p, const char *word)
{
	if (!slice_starts(slice_skip(p->text, p->at), word))
		return false;
	p->at += strlen(word);
	return true;
}

static bool
skip_space(struct parser *p)
{
	for (;;) {
		if (take(p, "//")) {
			while (peek(p) < BAD_BYTE && !is_line_end(peek(p)))
				next(p);
		} else if (take(p, "/*")) {
			while (!take(p, "*/"))
				if (next(p) >= BAD_BYTE)
					return fail(p, "expected the */ that ends a comment");
		} else if (within(spaces, COUNT(spaces), peek(p))) {
			next(p);
		} else {
			return peek(p) != BAD_BYTE || fail(p, "this is not UTF-8");
		}
	}
}

static bool
read_hex(struct parser *p, unsigned digits, uint32_t *value)
{
	for (*value = 0; digits > 0; digits--) {
		uint32_t c = peek(p);

		if (c > 0x7F || !isxdigit((int)c))
			return fail(p, "expected a hexadecimal digit");
		*value = *value << 4 | (is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
		p->at++;
	}
	return true;
}

/* What follows a \u. */
static bool
read_unicode(struct parser *p, uint32_t *point)
{
	uint32_t low;

	if (!read_hex(p, 4, point))
		return false;
	if (!utf16_is_surrogate(*point))
		return true;
	return (take(p, "\\u") && read_hex(p, 4, &low) && utf16_join(point, low)) ||
	       fail(p, "half of a surrogate pair");
}

static bool
read_escape(struct parser *p, struct buf *out)
{
	static const char names[] = "bfnrtv0", values[] = "\b\f\n\r\t\v\0";

	if (take(p, "\r\n"))
		return true;
	uint32_t point = next(p);
	const char *named = point > 0 && point < 0x80 ? strchr(names, (int)point) : NULL;

	if (is_line_end(point))
		return true;
	if (point >= BAD_BYTE || (is_digit(point) && (point != '0' || is_digit(peek(p)))))
		return fail(p, "expected an escape");
	if (named)
		point = (uint32_t)values[named - names];
	else if (point == 'x' ? !read_hex(p, 2, &point) : point == 'u' && !read_unicode(p, &point))
		return false;
	utf8_encode(out, point);
	return true;
}

static bool
read_string(struct parser *p, struct buf *out)
{
	uint32_t quote = next(p);

	for (uint32_t point; (point = peek(p)) != quote;) {
		if (point == BAD_BYTE)
			return fail(p, "this is not UTF-8");
		if (point == END || point == '\n' || point == '\r')
			return fail(p, "expected a closing quote");
		if (next(p) != '\\')
			utf8_encode(out, point);
		else if (!read_escape(p, out))
			return false;
	}
	p->at++;
	return true;
}

static bool
read_identifier(struct parser *p, struct buf *out)
{
	for (;;) {
		struct parser ahead = *p;
		uint32_t point = next(&ahead);

		if (point == '\\' && take(&ahead, "u") && !read_hex(&ahead, 4, &point))
			return false;
		if (!within(letters, COUNT(letters), point) && !(out->len && is_digit(point)))
			return out->len > 0 || fail(p, "expected a key");
		utf8_encode(out, point);
		*p = ahead;
	}
}

/* A key and its colon. */
static bool
read_key(struct parser *p, struct buf *key)
{
	bool quoted = peek(p) == '"' || peek(p) == '\'';

	buf_truncate(key, 0);
	if (!(quoted ? read_string(p, key) : read_identifier(p, key)) || !skip_space(p))
		return false;
	if (strlen(buf_str(key)) != key->len)
		return fail(p, "a key may not hold a NUL");
	if (!take(p, ":"))
		return fail(p,
		            quoted ? "expected a colon" : "expected a colon, or a key in quotes");
	return skip_space(p);
}

static size_t
skip_digits(struct parser *p, bool hex)
{
	size_t start = p->at;

	while (is_digit(peek(p)) || (hex && peek(p) < 0x80 && isxdigit((int)peek(p))))
		p->at++;
	return p->at - start;
}

static bool
skip_magnitude(struct parser *p)
{
	if (take(p, "Infinity") || take(p, "NaN"))
		return true;
	if (take(p, "0x") || take(p, "0X"))
		return skip_digits(p, true) > 0 || fail(p, "expected a hexadecimal digit");

	bool zero = peek(p) == '0';
	size_t digits = skip_digits(p, false);

	if (zero && digits > 1)
		return fail(p, "a number may not start with 0");
	if (take(p, "."))
		digits += skip_digits(p, false);
	if (digits == 0)
		return fail(p, "expected a value");
	if (!take(p, "e") && !take(p, "E"))
		return true;
	if (!take(p, "+"))
		take(p, "-");
	return skip_digits(p, false) > 0 || fail(p, "expected an exponent");
}

static json_t *
parse_number(struct parser *p)
{
	size_t start = p->at;

	if (!take(p, "+"))
		take(p, "-");
	if (!skip_magnitude(p))
		return NULL;

	autofree char *literal = slice_dup(slice_at(p->text.ptr + start, p->at - start));
	double number = strtod(literal, NULL);

	if (isnan(number))
		return json_string("NaN");
	if (isinf(number))
		return json_string(number < 0 ? "-Infinity" : "Infinity");
	if (number >= -MAX_EXACT && number <= MAX_EXACT && number == (double)(json_int_t)number)
		return json_integer((json_int_t)number);
	return json_real(number);
}

/* One member, or with a NULL key one item, and the comma that may follow it. */
static json_t *
parse_entry(struct parser *p, struct buf *key, struct json5_span *span)
{
	*span = (struct json5_span){ .start = p->at };
	if (key && !read_key(p, key))
		return NULL;
	span->value = p->at;

	json_auto_t *value = parse_value(p);

	span->end = p->at;
	if (!value || !skip_space(p))
		return NULL;
	if (peek(p) == ',') {
		span->comma = p->at++;
	} else if (peek(p) != (key ? '}' : ']')) {
		fail(p, key ? "expected a comma or }" : "expected a comma or ]");
		return NULL;
	}
	return skip_space(p) ? TAKE(value) : NULL;
}

static bool
fill_container(struct parser *p, json_t *container)
{
	bool object = json_is_object(container);
	autobuf struct buf key = { 0 };
	struct json5_span span;

	if (++p->depth > JSON5_MAX_DEPTH)
		return fail(p, "nested too deeply");
	if (!skip_space(p))
		return false;
	while (!take(p, object ? "}" : "]")) {
		if (p->bounded && ++p->values > JSON_INPUT_VALUES)
			return fail(p, "too many values; send it in parts");

		json_auto_t *value = parse_entry(p, object ? &key : NULL, &span);

		if (!value)
			return false;
		if (json_object_get(container, buf_str(&key))) {
			p->at = span.start;
			return fail(p, "duplicate key; keep one of the two");
		}
		if (object)
			json_object_set(container, buf_str(&key), value);
		else
			json_array_append(container, value);
	}
	p->depth--;
	return true;
}

static json_t *
parse_value(struct parser *p)
{
	uint32_t first = peek(p);

	if (take(p, "{") || take(p, "[")) {
		json_auto_t *container = first == '{' ? json_object() : json_array();

		return fill_container(p, container) ? TAKE(container) : NULL;
	}
	if (first == '"' || first == '\'') {
		CLEANUP(buf_wipe) struct buf text = { 0 };

		return read_string(p, &text) ? json_stringn(buf_str(&text), text.len) : NULL;
	}
	if (take(p, "null"))
		return json_null();
	if (take(p, "true") || take(p, "false"))
		return json_boolean(first == 't');
	return parse_number(p);
}

static json_t *
parse_text(struct slice text, bool bounded, struct error *err)
{
	struct parser p = { .text = text, .bounded = bounded, .err = err };
	json_auto_t *value = skip_space(&p) ? parse_value(&p) : NULL;

	if (!value || !skip_space(&p))
		return NULL;
	return peek(&p) == END || fail(&p, "expected nothing after the value") ? TAKE(value) : NULL;
}

json_t *
json5_parse(struct slice text, struct error *err)
{
	return parse_text(text, false, err);
}

json_t *
json5_parse_input(struct slice text, struct error *err)
{
	return parse_text(text, true, err);
}

size_t
json5_skip(struct slice text, size_t at)
{
	struct error ignored;
	struct parser p = { .text = text, .at = at, .err = &ignored };

	return skip_space(&p) ? p.at : text.len;
}

bool
json5_next(struct slice text, size_t *cursor, struct buf *key, struct json5_span *span)
{
	struct error ignored;
	struct parser p = { .text = text, .at = json5_skip(text, *cursor), .err = &ignored };

	*cursor = p.at;
	if (peek(&p) == '}' || peek(&p) == ']')
		return false;

	json_auto_t *value = parse_entry(&p, key, span);

	*cursor = p.at;
	return value != NULL;
}
