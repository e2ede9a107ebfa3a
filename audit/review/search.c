#include "audit/review/search.h"

#include "audit/story.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/text.h"

#define MIDDLE_DOT 0xb7

/* Of ASCII, Latin-1, Greek and Cyrillic. A confined process can load no locale. */
static uint32_t
lower(uint32_t point)
{
	static const uint32_t ranges[][3] = {
		{ 'A', 'Z', 0x20 },     { 0xc0, 0xd6, 0x20 },   { 0xd8, 0xde, 0x20 },
		{ 0x391, 0x3a9, 0x20 }, { 0x400, 0x40f, 0x50 }, { 0x410, 0x42f, 0x20 },
	};

	for (size_t i = 0; i < COUNT(ranges) && point >= ranges[i][0]; i++)
		if (point <= ranges[i][1])
			return point + ranges[i][2];
	return point;
}

/* In lower case, with one space for each run of spaces and of the dots between a row's parts. */
static void
fold(struct buf *out, struct slice text)
{
	bool gap = false;
	uint32_t point;

	buf_truncate(out, 0);
	for (size_t len; (len = utf8_decode(text, &point)) > 0; text = slice_skip(text, len)) {
		if (point <= ' ' || point == MIDDLE_DOT) {
			gap = out->len > 0;
			continue;
		}
		if (gap)
			buf_putc(out, ' ');
		gap = false;
		utf8_encode(out, lower(point));
	}
}

void
search_for(struct search *search, struct slice text)
{
	fold(&search->wanted, text);
	emit_quoted(&search->escaped, buf_slice(&search->wanted));
}

static bool
has(struct search *search, struct slice text, struct slice wanted)
{
	fold(&search->scratch, text);
	return slice_has(buf_slice(&search->scratch), wanted);
}

bool
search_finds(struct search *search, struct slice record)
{
	static const char *const first[] = { "kind", "subject", "decision" };
	struct slice quoted = buf_slice(&search->escaped);
	autobuf struct buf row = { 0 };

	if (search->wanted.len == 0 ||
	    has(search, record, slice_skip(slice_head(quoted, quoted.len - 1), 1)))
		return true;
	for (size_t i = 0; i < COUNT(first); i++) {
		(void)scan_string(scan_get(record, first[i]), &row);
		buf_putc(&row, ' ');
	}
	story_text(&row, record);
	buf_puts(&row, " token ");
	(void)scan_string(scan_get(record, "token"), &row);
	buf_putc(&row, ' ');
	story_diff(&row, record);
	return has(search, buf_slice(&row), buf_slice(&search->wanted));
}

void
search_free(struct search *search)
{
	buf_free(&search->wanted);
	buf_free(&search->escaped);
	buf_free(&search->scratch);
}
