/* Validating JSON in one pass. */
#include "base/alloc.h"
#include "base/plain.h"
#include "base/scan.h"
#include "base/scan/token.h"
#include "base/text.h"

#define INLINE_KEYS 64
#define FEW_KEYS 12

struct key {
	struct slice text; /* decoded */
	char *copy;        /* holds text, for a key with an escape */
};

struct checker {
	const char *at, *end;
	const char *fault;
	/* The keys of every open object, outermost first. */
	struct key *keys;
	size_t count, room;
	struct key inline_keys[INLINE_KEYS];
	/* For scan_pick. */
	const char *const *names;
	struct slice *values;
};

static bool check_value(struct checker *c, unsigned depth);

static bool
fail(struct checker *c, const char *fault)
{
	c->fault = fault;
	return false;
}

static inline bool
take(struct checker *c, char wanted)
{
	if (c->at == c->end || *c->at != wanted)
		return false;
	c->at++;
	return true;
}

static inline bool
take_mark(struct checker *c, char wanted)
{
	c->at = space_skip(c->at, c->end);
	return take(c, wanted);
}

/* From just past the opening quote. */
static bool
check_string(struct checker *c, bool *escaped)
{
	uint32_t point;

	while ((c->at = plain_skip(c->at, c->end)) < c->end) {
		struct slice rest = slice_at(c->at, c->end - c->at);
		size_t len;

		if (take(c, '"'))
			return true;
		if (*c->at == '\\') {
			*escaped = true;
			if ((len = escape_decode(rest, &point)) == 0)
				return fail(c, "a bad escape or a lone surrogate");
		} else if ((unsigned char)*c->at < ' ') {
			return fail(c, "an unescaped control character");
		} else if ((len = utf8_decode(rest, &point)) == 0) {
			return fail(c, "bad UTF-8");
		}
		c->at += len;
	}
	return fail(c, "a string without its closing quote");
}

static bool
take_digits(struct checker *c)
{
	const char *start = c->at;

	while (c->at < c->end && *c->at >= '0' && *c->at <= '9')
		c->at++;
	return c->at > start;
}

static bool
check_number(struct checker *c)
{
	take(c, '-');
	if (!take(c, '0') && !take_digits(c))
		return fail(c, "a value is expected");
	if (take(c, '.') && !take_digits(c))
		return fail(c, "a digit is expected");
	if (!take(c, 'e') && !take(c, 'E'))
		return true;
	if (!take(c, '+'))
		take(c, '-');
	return take_digits(c) || fail(c, "a digit is expected");
}

static bool
check_word(struct checker *c, struct slice word)
{
	if ((size_t)(c->end - c->at) < word.len || memcmp(c->at, word.ptr, word.len) != 0)
		return fail(c, "a value is expected");
	c->at += word.len;
	return true;
}

static bool
check_key(struct checker *c)
{
	bool escaped = false;

	if (!take_mark(c, '"'))
		return fail(c, "a quoted key is expected");
	const char *start = c->at;
	if (!check_string(c, &escaped))
		return false;
	if (c->count == SCAN_MAX_KEYS)
		return fail(c, "an object with too many keys");
	if (c->count == c->room) {
		bool moving = c->keys == c->inline_keys;
		c->room *= 2;
		c->keys = xreallocarray(moving ? NULL : c->keys, c->room, sizeof(*c->keys));
		if (moving)
			memcpy(c->keys, c->inline_keys, sizeof(c->inline_keys));
	}
	struct key *key = &c->keys[c->count++];
	*key = (struct key){ slice_at(start, c->at - start - 1), NULL };
	if (escaped) {
		struct buf decoded = { 0 };
		scan_string(slice_at(start - 1, key->text.len + 2), &decoded);
		*key = (struct key){ buf_slice(&decoded), decoded.data };
	}
	return take_mark(c, ':') || fail(c, "a colon is expected");
}

static void
drop_keys(struct checker *c, size_t first)
{
	while (c->count > first) {
		if (c->keys[--c->count].copy)
			free(c->keys[c->count].copy);
	}
}

static int
key_order(const void *left, const void *right)
{
	struct slice a = ((const struct key *)left)->text;
	struct slice b = ((const struct key *)right)->text;

	if (a.len != b.len)
		return a.len < b.len ? -1 : 1;
	return memcmp(a.ptr, b.ptr, a.len);
}

/* Sorting, unlike hashing, has no worst case that a client could aim for. */
static bool
has_duplicate(struct key *keys, size_t count)
{
	bool sorted = count > FEW_KEYS;

	if (sorted)
		qsort(keys, count, sizeof(*keys), key_order);
	for (size_t i = 1; i < count; i++) {
		for (size_t j = sorted ? i - 1 : 0; j < i; j++) {
			if (slice_eq(keys[i].text, keys[j].text))
				return true;
		}
	}
	return false;
}

static bool
pick(struct checker *c, const char *value)
{
	for (size_t i = 0; c->names[i]; i++) {
		if (!slice_is(c->keys[c->count - 1].text, c->names[i]))
			continue;
		if (c->values[i].ptr)
			return fail(c, "a duplicate key");
		c->values[i] = slice_at(value, c->at - value);
		return true;
	}
	return fail(c, "an unknown member");
}

static bool
check_object(struct checker *c, unsigned depth)
{
	size_t first = c->count;

	if (take_mark(c, '}'))
		return true;
	do {
		if (!check_key(c))
			return false;
		const char *value = space_skip(c->at, c->end);
		if (!check_value(c, depth) || (depth == 1 && c->names && !pick(c, value)))
			return false;
	} while (take_mark(c, ','));
	if (!take(c, '}'))
		return fail(c, "a comma or a closing brace is expected");
	if (has_duplicate(c->keys + first, c->count - first))
		return fail(c, "a duplicate key in the object that ends");
	drop_keys(c, first);
	return true;
}

static bool
check_array(struct checker *c, unsigned depth)
{
	if (take_mark(c, ']'))
		return true;
	do {
		if (!check_value(c, depth))
			return false;
	} while (take_mark(c, ','));
	return take(c, ']') || fail(c, "a comma or a closing bracket is expected");
}

static bool
check_value(struct checker *c, unsigned depth)
{
	bool escaped;

	if (take_mark(c, '"'))
		return check_string(c, &escaped);
	switch (c->at < c->end ? *c->at : '\0') {
	case '{':
	case '[':
		if (depth == SCAN_MAX_DEPTH)
			return fail(c, "nesting deeper than 64 levels");
		return *c->at++ == '{' ? check_object(c, depth + 1) : check_array(c, depth + 1);
	case 't':
		return check_word(c, SLICE("true"));
	case 'f':
		return check_word(c, SLICE("false"));
	case 'n':
		return check_word(c, SLICE("null"));
	default:
		return check_number(c);
	}
}

static bool
check(struct slice text, const char *const *names, struct slice *values, struct error *err)
{
	struct checker c;

	if (text.ptr == NULL)
		text = SLICE("");
	/* Member by member, to leave inline_keys unwritten. */
	c.at = text.ptr;
	c.end = text.ptr + text.len;
	c.keys = c.inline_keys;
	c.count = 0;
	c.room = INLINE_KEYS;
	c.names = names;
	c.values = values;

	bool good =
	    names ? (take_mark(&c, '{') ? check_object(&c, 1) : fail(&c, "an object is expected"))
	          : check_value(&c, 0);
	if (good && space_skip(c.at, c.end) != c.end)
		good = fail(&c, "more text after the value");
	drop_keys(&c, 0);
	if (c.keys != c.inline_keys)
		free(c.keys);
	return good ||
	       error_set(err, "bad JSON: %s at byte %zu", c.fault, (size_t)(c.at - text.ptr));
}

bool
scan_check(struct slice text, struct error *err)
{
	return check(text, NULL, NULL, err);
}

bool
scan_pick(struct slice text, const char *const *names, struct slice *values, struct error *err)
{
	for (size_t i = 0; names[i]; i++)
		values[i] = NO_SLICE;
	return check(text, names, values, err);
}
