#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

#define JOINER 0x200d
#define TEXT_STYLE 0xfe0e
#define EMOJI_STYLE 0xfe0f
#define NEAREST_MAX_LEN 96

struct range {
	uint32_t first, last;
};

/* Controls, formats, spaces that pass for the plain one, fillers, selectors, tags, private use. */
static const struct range hidden[] = {
	{ 0x0000, 0x001f },    { 0x007f, 0x00a0 },   { 0x00ad, 0x00ad },   { 0x034f, 0x034f },
	{ 0x061c, 0x061c },    { 0x115f, 0x1160 },   { 0x1680, 0x1680 },   { 0x17b4, 0x17b5 },
	{ 0x180b, 0x180f },    { 0x2000, 0x200f },   { 0x2028, 0x202f },   { 0x205f, 0x206f },
	{ 0x2800, 0x2800 },    { 0x3164, 0x3164 },   { 0xe000, 0xf8ff },   { 0xfdd0, 0xfdef },
	{ 0xfe00, 0xfe0f },    { 0xfeff, 0xfeff },   { 0xffa0, 0xffa0 },   { 0xfff0, 0xfffc },
	{ 0xfffe, 0xffff },    { 0x13430, 0x1343f }, { 0x1bca0, 0x1bca3 }, { 0x1d173, 0x1d17a },
	{ 0xe0000, 0x10ffff },
};

static const struct range pictures[] = {
	{ 0x00a9, 0x00a9 }, { 0x00ae, 0x00ae },   { 0x203c, 0x203c }, { 0x2049, 0x2049 },
	{ 0x2122, 0x27bf }, { 0x2934, 0x2b55 },   { 0x3030, 0x3030 }, { 0x303d, 0x303d },
	{ 0x3297, 0x3299 }, { 0x1f000, 0x1faff },
};

size_t
utf8_decode(struct slice s, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)s.ptr;

	if (s.len == 0)
		return 0;
	*point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || len > s.len)
		return 0;
	*point &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	return *point < least[len] || *point > 0x10ffff || utf16_is_surrogate(*point) ? 0 : len;
}

void
utf8_encode(struct buf *out, uint32_t point)
{
	static const unsigned char lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_putc(out, (char)(lead[more] | point >> (6 * more)));
	while (more-- > 0)
		buf_putc(out, (char)(0x80 | (point >> (6 * more) & 0x3f)));
}

bool
utf8_valid(struct slice s)
{
	uint32_t point;

	for (size_t len; (len = utf8_decode(s, &point)) > 0;)
		s = slice_skip(s, len);
	return s.len == 0;
}

bool
utf16_is_surrogate(uint32_t unit)
{
	return unit >= 0xd800 && unit <= 0xdfff;
}

bool
utf16_join(uint32_t *point, uint32_t low)
{
	if (*point >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
		return false;
	*point = 0x10000 + ((*point & 0x3ff) << 10 | (low & 0x3ff));
	return true;
}

static bool
within(uint32_t point, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count && ranges[i].first <= point; i++) {
		if (point <= ranges[i].last)
			return true;
	}
	return false;
}

/* Emoji are built with invisible characters, which are let through only there. */
static bool
builds_emoji(uint32_t before, uint32_t point, struct slice after)
{
	bool picture = within(before, pictures, COUNT(pictures));
	uint32_t next;

	if (point == TEXT_STYLE || point == EMOJI_STYLE)
		return picture || slice_starts(after, "\u20e3");
	return point == JOINER && (picture || before == EMOJI_STYLE) &&
	       utf8_decode(after, &next) > 0 && within(next, pictures, COUNT(pictures));
}

static void
show(struct buf *out, struct slice text, bool lines)
{
	uint32_t before = 0;
	uint32_t point;

	while (text.len > 0) {
		size_t len = utf8_decode(text, &point);
		struct slice after = slice_skip(text, len ? len : 1);

		if (len == 0) {
			buf_printf(out, "<0x%02X>", (unsigned char)text.ptr[0]);
			before = 0;
		} else if (!within(point, hidden, COUNT(hidden)) ||
		           (lines && (point == '\n' || point == '\t')) ||
		           builds_emoji(before, point, after)) {
			buf_add(out, slice_head(text, len));
			before = point;
		} else {
			buf_printf(out, "<U+%04X>", point);
			before = 0;
		}
		text = after;
	}
}

void
text_show(struct buf *out, struct slice text)
{
	show(out, text, false);
}

void
text_show_lines(struct buf *out, struct slice text)
{
	show(out, text, true);
}

void
text_vprint(FILE *out, const char *prefix, const char *format, va_list args)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf shown = { 0 };

	buf_vprintf(&text, format, args);
	buf_puts(&shown, prefix);
	text_show(&shown, buf_slice(&text));
	buf_putc(&shown, '\n');
	/* To stderr, fprintf writes in pieces, between which a jailed command's output can land. */
	fputs(buf_str(&shown), out);
}

void
text_clip(struct buf *text, size_t limit, const char *mark)
{
	if (text->len <= limit)
		return;
	while (!utf8_valid(slice_head(buf_slice(text), limit)))
		limit--;
	buf_truncate(text, limit);
	buf_puts(text, mark);
}

bool
text_match(struct slice pattern, struct slice text)
{
	struct slice piece = NO_SLICE;

	if (!slice_split(&pattern, '*', &piece) || pattern.ptr == NULL)
		return slice_eq(piece, text);
	if (!slice_eq(slice_head(text, piece.len), piece))
		return false;
	text = slice_skip(text, piece.len);
	/* Taking each middle piece as early as it fits leaves the most for the rest. */
	while (slice_split(&pattern, '*', &piece) && pattern.ptr != NULL) {
		if (piece.len == 0)
			continue;
		const char *at = text.len ? memmem(text.ptr, text.len, piece.ptr, piece.len) : NULL;
		if (at == NULL)
			return false;
		text = slice_skip(text, at - text.ptr + piece.len);
	}
	return text.len >= piece.len && slice_eq(slice_skip(text, text.len - piece.len), piece);
}

bool
text_match_any(const char *const *patterns, struct slice text)
{
	for (size_t i = 0; patterns[i]; i++)
		if (text_match(slice_of(patterns[i]), text))
			return true;
	return false;
}

static bool
same_letter(struct slice a, size_t i, struct slice b, size_t j)
{
	return tolower((unsigned char)a.ptr[i]) == tolower((unsigned char)b.ptr[j]);
}

/* Edits between two words, where swapping neighbours is one edit and case is none. */
static size_t
distance(struct slice a, struct slice b)
{
	size_t rows[3][NEAREST_MAX_LEN + 1];

	for (size_t i = 0; i <= a.len; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b.len; j++) {
			if (i == 0 || j == 0) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
			             above[j - 1] + !same_letter(a, i - 1, b, j - 1));
			if (i > 1 && j > 1 && same_letter(a, i - 1, b, j - 2) &&
			    same_letter(a, i - 2, b, j - 1))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a.len % 3][b.len];
}

void
nearest_offer(struct nearest *n, const char *name)
{
	struct slice offered = slice_of(name);

	if (n->word.len > NEAREST_MAX_LEN || offered.len > NEAREST_MAX_LEN)
		return;
	size_t edits = distance(n->word, offered);
	bool shortened = n->word.len >= 3 && slice_eq(slice_head(offered, n->word.len), n->word);
	if ((edits <= 1 + n->word.len / 4 || shortened) && (!n->best || edits < n->distance)) {
		n->best = name;
		n->distance = edits;
	}
}

bool
text_is_word(struct slice text, const char *others)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isalnum((unsigned char)text.ptr[i]) &&
		    (text.ptr[i] == '\0' || !strchr(others, text.ptr[i])))
			return false;
	return text.len > 0;
}

bool
text_is_among(struct slice word, const char *words)
{
	struct slice each;

	for (struct slice rest = slice_of(words); slice_split(&rest, ' ', &each);)
		if (slice_eq(each, word))
			return true;
	return false;
}
