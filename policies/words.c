#include "policies/words.h"

#include <ctype.h>

#include "base/text.h"

#define KELVIN_SIGN 0x212A

bool
words_is_space(uint32_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xA0 || c == 0x1680 ||
	       (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
	       c == 0x205F || c == 0x3000 || c == 0xFEFF;
}

/* The Kelvin sign is the one letter that lowers into ASCII. */
static char
fold(uint32_t c)
{
	return (char)(words_is_space(c)  ? ' '
	              : c < 0x80         ? tolower((int)c)
	              : c == KELVIN_SIGN ? 'k'
	                                 : '?');
}

void
words_fold(struct buf *out, struct slice text)
{
	bool escaped = false;

	for (size_t at = 0; at < text.len;) {
		uint32_t c = (unsigned char)text.ptr[at];
		size_t len = c < 0x80 ? 1 : utf8_decode(slice_skip(text, at), &c);

		at += len ? len : 1;
		/* The gateway removes these, \v and \f too, before it looks for spaces. */
		if ((c < ' ' || c == 0x7F) && c != '\t' && c != '\n' && c != '\r')
			continue;
		/* The gateway also takes a backslash and an n for a space. */
		if (escaped && c == 'n')
			out->data[out->len - 1] = ' ';
		else
			buf_putc(out, fold(c));
		escaped = c == '\\';
	}
}

static struct slice
skip_spaces(struct slice text)
{
	size_t at = 0;

	while (at < text.len && text.ptr[at] == ' ')
		at++;
	return slice_skip(text, at);
}

/* Up to the first of some characters. */
static struct slice
head_before(struct slice text, const char *ends)
{
	size_t len = 0;

	while (len < text.len && !strchr(ends, text.ptr[len]))
		len++;
	return slice_head(text, len);
}

struct slice
words_next(struct slice *rest)
{
	struct slice text = skip_spaces(*rest);
	struct slice word = head_before(text, " ");

	*rest = slice_skip(text, word.len);
	return word;
}

struct slice
words_unwrap(struct slice text)
{
	text = skip_spaces(text);
	while (slice_starts(text, "["))
		text = skip_spaces(slice_skip(text, head_before(text, "]").len + 1));
	return text;
}

struct slice
words_command(struct slice word)
{
	struct slice name = head_before(slice_skip(word, 1), ":@");

	if (!slice_starts(word, "/") || name.len == 0 || !isalpha((unsigned char)name.ptr[0]) ||
	    slice_has(name, SLICE("/")))
		return NO_SLICE;
	return name;
}

struct slice
words_directive(struct slice text)
{
	struct slice name = head_before(text, " :/");

	if (slice_has(name, SLICE("?")))
		return SLICE("?");
	return slice_head(text, name.len + slice_starts(slice_skip(text, name.len), "/"));
}
