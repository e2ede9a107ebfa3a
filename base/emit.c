#include "base/emit.h"

#include "base/clock.h"
#include "base/plain.h"
#include "base/text.h"

/* Returns how many bytes of text it wrote. */
static size_t
emit_special(struct buf *out, struct slice text)
{
	static const char *const short_forms[] = {
		['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\",
	};
	uint32_t point;
	size_t len = utf8_decode(text, &point);

	if (len == 0)
		buf_puts(out, "\ufffd");
	else if (point < COUNT(short_forms) && short_forms[point])
		buf_puts(out, short_forms[point]);
	else if (point < ' ')
		buf_printf(out, "\\u%04x", point);
	else
		buf_add(out, slice_head(text, len));
	return len ? len : 1;
}

void
emit_quoted(struct buf *out, struct slice text)
{
	buf_putc(out, '"');
	while (text.len > 0) {
		size_t len = plain_skip(text.ptr, text.ptr + text.len) - text.ptr;
		if (len > 0)
			buf_add(out, slice_head(text, len));
		else
			len = emit_special(out, text);
		text = slice_at(text.ptr + len, text.len - len);
	}
	buf_putc(out, '"');
}

void
emit_key(struct buf *out, const char *key)
{
	size_t len = strlen(key);
	char *start = buf_reserve(out, len + 4);
	char *at = start;

	if (out->len > 0 && at[-1] != '{')
		*at++ = ',';
	*at++ = '"';
	at = mempcpy(at, key, len);
	*at++ = '"';
	*at++ = ':';
	buf_grew(out, at - start);
}

void
emit_str(struct buf *out, const char *key, const char *text)
{
	emit_slice(out, key, slice_of(text));
}

void
emit_slice(struct buf *out, const char *key, struct slice text)
{
	if (text.ptr == NULL)
		return;
	emit_key(out, key);
	emit_quoted(out, text);
}

void
emit_int(struct buf *out, const char *key, int64_t value)
{
	emit_key(out, key);
	buf_int(out, value);
}

void
emit_bool(struct buf *out, const char *key, bool value)
{
	emit_key(out, key);
	buf_puts(out, value ? "true" : "false");
}

void
emit_time(struct buf *out, const char *key, int64_t ms)
{
	struct time_text time = clock_format(ms);

	emit_str(out, key, time.text);
}

void
emit_raw(struct buf *out, const char *key, struct slice json)
{
	if (json.len == 0)
		return;
	emit_key(out, key);
	char *copy = buf_reserve(out, json.len);
	for (size_t i = 0; i < json.len; i++)
		copy[i] = (char)(json.ptr[i] == '\n' || json.ptr[i] == '\r' ? ' ' : json.ptr[i]);
	buf_grew(out, json.len);
}
