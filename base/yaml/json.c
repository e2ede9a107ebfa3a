#include "base/yaml/json.h"

#include "base/scan.h"
#include "base/text.h"

/* With its quotes. */
static size_t
string_length(struct slice text)
{
	size_t len = 1;

	while (text.ptr[len] != '"')
		len += text.ptr[len] == '\\' ? 2 : 1;
	return len + 1;
}

static void
add_string(struct buf *out, struct slice quoted)
{
	autobuf struct buf decoded = { 0 };
	uint32_t point;
	size_t len;

	scan_string(quoted, &decoded);
	buf_putc(out, '"');
	for (struct slice rest = buf_slice(&decoded);
	     rest.len > 0 && (len = utf8_decode(rest, &point)); rest = slice_skip(rest, len)) {
		if (point >= ' ' && point <= '~' && point != '"' && point != '\\')
			buf_putc(out, (char)point);
		else
			buf_printf(out, point > 0xffff ? "\\U%08x" : "\\u%04x", point);
	}
	buf_putc(out, '"');
}

bool
yaml_from_json(struct slice text, struct buf *out)
{
	if (!slice_starts(slice_trim(text), "{") || !scan_check(text, NULL))
		return false;
	for (size_t len; text.len > 0; text = slice_skip(text, len)) {
		len = text.ptr[0] == '"' ? string_length(text) : 1;
		if (text.ptr[0] == '"')
			add_string(out, slice_head(text, len));
		else
			buf_add(out, text.ptr[0] == '\t' ? SLICE(" ") : slice_head(text, 1));
	}
	return true;
}
