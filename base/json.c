#include "base/json.h"

#include "base/text.h"

json_t *
json_parse(struct slice text, struct error *err)
{
	size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
	const char *bytes = text.ptr ? text.ptr : "";
	json_error_t fault;
	json_t *value = json_loadb(bytes, text.len, flags, &fault);

	/* JavaScript writes whole numbers beyond 64 bits, which it reads as doubles. */
	if (value == NULL && json_error_code(&fault) == json_error_numeric_overflow)
		value = json_loadb(bytes, text.len, flags | JSON_DECODE_INT_AS_REAL, &fault);
	if (value == NULL) {
		/* What follows " near " quotes the input, which may be a secret. */
		const char *quote = strstr(fault.text, " near ");
		int len = (int)(quote ? (size_t)(quote - fault.text) : strlen(fault.text));
		error_set(err, "bad JSON: %.*s at line %d, column %d", len, fault.text, fault.line,
		          fault.column);
	}
	return value;
}

static int
add_piece(const char *piece, size_t len, void *out)
{
	buf_add(out, slice_at(piece, len));
	return 0;
}

void
json_append(struct buf *out, const json_t *value)
{
	if (value == NULL)
		buf_puts(out, "null");
	else if (json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY) != 0)
		abort();
}

json_t *
json_text(struct slice text)
{
	autobuf struct buf mended = { 0 };
	uint32_t point;

	if (utf8_valid(text))
		return json_stringn_nocheck(text.ptr ? text.ptr : "", text.len);
	while (text.len > 0) {
		size_t len = utf8_decode(text, &point);
		utf8_encode(&mended, len ? point : 0xfffd);
		text = slice_skip(text, len ? len : 1);
	}
	return json_stringn_nocheck(buf_str(&mended), mended.len);
}

struct slice
json_slice(const json_t *value)
{
	return slice_at(json_string_value(value), json_string_length(value));
}

const char *
json_get_str(const json_t *object, const char *key)
{
	struct slice text = json_slice(json_object_get(object, key));

	return text.ptr && strlen(text.ptr) == text.len ? text.ptr : NULL;
}

int64_t
json_get_int(const json_t *object, const char *key, int64_t otherwise)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

bool
json_member_is(const json_t *object, const char *key, const char *text)
{
	return slice_is(json_slice(json_object_get(object, key)), text);
}

void
json_set_text(json_t *object, const char *key, const char *text)
{
	if (text && *text)
		json_object_set_new(object, key, json_text(slice_of(text)));
}
