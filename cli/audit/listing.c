/* Records for a person to read. Columns have fixed widths, so that rows print as they come. */
#include "audit/record.h"
#include "audit/story.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/audit/audit.h"

static const struct {
	const char *heading;
	const char *member;
	size_t width;
} columns[] = {
	{ "SEQ", "seq", 6 },          { "TIME", "time", TIME_LEN }, { "KIND", "kind", 10 },
	{ "SUBJECT", "subject", 12 }, { "TOKEN", "token", 16 },     { "DECISION", "decision", 8 },
};

static void
add_cell(struct buf *out, struct slice text, size_t width)
{
	size_t start = out->len;

	text_show(out, text.len ? text : SLICE("-"));
	while (out->len < start + width)
		buf_putc(out, ' ');
	buf_puts(out, "  ");
}

void
listing_indent(struct buf *out, struct slice lines)
{
	struct slice line;

	while (lines.len > 0 && slice_split(&lines, '\n', &line)) {
		buf_puts(out, "        | ");
		text_show_lines(out, line);
		buf_putc(out, '\n');
	}
}

static void
add_row(struct buf *out, struct slice record)
{
	struct slice story = scan_get(record, "story");
	autobuf struct buf scratch = { 0 };
	autobuf struct buf text = { 0 };

	for (size_t i = 0; i < COUNT(columns); i++) {
		struct slice value = scan_get(record, columns[i].member);

		add_cell(out, scan_type(value) == SCAN_STRING ? scan_text(value, &scratch) : value,
		         columns[i].width);
	}
	if (!scan_string(scan_get(story, "text"), &text))
		story_text(&text, record);
	text_show(out, text.len ? buf_slice(&text) : SLICE("-"));
	buf_putc(out, '\n');
	listing_indent(out, scan_text(scan_get(story, "diff"), &scratch));
}

bool
listing_add(void *ctx, struct slice record, struct error *err)
{
	struct listing *listing = ctx;
	autobuf struct buf out = { 0 };
	bool first = listing->count++ == 0;

	if (listing->json)
		return cli_write(record, err) && cli_write(SLICE("\n"), err);
	if (first) {
		for (size_t i = 0; i < COUNT(columns); i++)
			add_cell(&out, slice_of(columns[i].heading), columns[i].width);
		buf_puts(&out, "WHAT\n");
	}
	add_row(&out, record);
	return cli_write(buf_slice(&out), err);
}
