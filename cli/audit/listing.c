/*
 * Records for a person to read. Columns have fixed widths, so that rows print as they come. On a
 * terminal no line is wider than it; a pipe gets everything, a record to a line.
 */
#include <sys/ioctl.h>

#include "audit/record.h"
#include "audit/story.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/audit/audit.h"
#include "cli/table.h"

#define INDENT "        "
/* A terminal that is narrower gets fewer columns, with the decision in the text. */
#define WIDE 150
#define NARROWEST 52
#define QUERY_LINES 2

static const struct {
	const char *heading;
	const char *member;
	size_t width, narrow;
} columns[] = {
	{ "SEQ", "seq", 6, 6 },      { "TIME", "time", TIME_LEN, 15 },
	{ "KIND", "kind", 10, 8 },   { "SUBJECT", "subject", 12, 14 },
	{ "TOKEN", "token", 16, 0 }, { "DECISION", "decision", 8, 0 },
};

/* 0 for a pipe. */
static size_t
terminal_width(void)
{
	struct winsize size = { 0 };

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
		return 0;
	return size.ws_col < NARROWEST ? NARROWEST : size.ws_col;
}

static bool
is_narrow(size_t terminal)
{
	return terminal > 0 && terminal < WIDE;
}

/* text is safe. What does not fit the rest of this line, and then so many more, is left out. */
static void
add_wrapped(struct buf *out, struct slice text, const char *indent, size_t lines, size_t terminal)
{
	const char *start = memrchr(buf_str(out), '\n', out->len);
	size_t used = width_of(slice_of(start ? start + 1 : buf_str(out)));

	while (terminal > 0 && used + width_of(slice_head(text, 8 * terminal)) > terminal) {
		size_t room = terminal > used ? terminal - used : 0;
		struct slice head = width_cut(text, room - (room > 0 && lines == 1));
		const char *space = memrchr(head.ptr, ' ', head.len);

		if (--lines == 0) {
			buf_printf(out, "%.*s…\n", SLICE_ARG(head));
			return;
		}
		if (space && (size_t)(space - head.ptr) > head.len / 2)
			head.len = (size_t)(space - head.ptr) + 1;
		buf_printf(out, "%.*s\n%s", SLICE_ARG(head), indent);
		text = slice_skip(text, head.len);
		used = strlen(indent);
	}
	buf_add(out, text);
	buf_putc(out, '\n');
}

static void
add_cell(struct buf *out, struct slice text, size_t column, size_t terminal)
{
	bool narrow = is_narrow(terminal);
	size_t width = narrow ? columns[column].narrow : columns[column].width;
	autobuf struct buf shown = { 0 };

	if (width == 0)
		return;
	/* Without the year and the milliseconds. */
	if (narrow && text.len == TIME_LEN && strcmp(columns[column].member, "time") == 0)
		buf_printf(&shown, "%.5s %.8sZ", &text.ptr[5], &text.ptr[11]);
	else
		text_show(&shown, text.len ? text : SLICE("-"));
	if (terminal > 0 && column > 0 && width_of(buf_slice(&shown)) > width) {
		buf_truncate(&shown, width_cut(buf_slice(&shown), width - 1).len);
		buf_puts(&shown, "…");
	}
	buf_add(out, buf_slice(&shown));
	for (size_t used = width_of(buf_slice(&shown)); used < width; used++)
		buf_putc(out, ' ');
	buf_puts(out, narrow ? " " : "  ");
}

void
listing_indent(struct buf *out, struct slice lines)
{
	size_t terminal = lines.len > 0 ? terminal_width() : 0;
	struct slice line;

	while (lines.len > 0 && slice_split(&lines, '\n', &line)) {
		autobuf struct buf shown = { 0 };

		buf_puts(out, INDENT "| ");
		text_show_lines(&shown, line);
		for (size_t i = 0; terminal > 0 && i < shown.len; i++)
			if (shown.data[i] == '\t')
				shown.data[i] = ' ';
		/* Another mark, so that a wrapped line cannot pass for a line of the diff. */
		add_wrapped(out, buf_slice(&shown), INDENT ":  ", SIZE_MAX, terminal);
	}
}

static void
add_row(struct buf *out, struct slice record, size_t terminal)
{
	struct slice story = scan_get(record, "story");
	struct slice decision = scan_plain(scan_get(record, "decision"));
	autobuf struct buf scratch = { 0 };
	autobuf struct buf text = { 0 };
	autobuf struct buf shown = { 0 };

	for (size_t i = 0; i < COUNT(columns); i++) {
		struct slice value = scan_get(record, columns[i].member);

		add_cell(out, scan_type(value) == SCAN_STRING ? scan_text(value, &scratch) : value,
		         i, terminal);
	}
	if (!scan_string(scan_get(story, "text"), &text))
		story_text(&text, record);
	if (is_narrow(terminal) && (slice_is(decision, "deny") || slice_is(decision, "hold")))
		buf_printf(&shown, "%.*s: ", SLICE_ARG(decision));
	text_show(&shown, text.len ? buf_slice(&text) : SLICE("-"));
	add_wrapped(out, buf_slice(&shown), INDENT, story.ptr ? SIZE_MAX : QUERY_LINES, terminal);
	listing_indent(out, scan_text(scan_get(story, "diff"), &scratch));
}

bool
listing_add(void *ctx, struct slice record, struct error *err)
{
	struct listing *listing = ctx;
	autobuf struct buf out = { 0 };
	bool first = listing->count++ == 0;

	if (listing->json)
		return cli_write_line(NULL, record, err);
	if (first) {
		listing->terminal = terminal_width();
		for (size_t i = 0; i < COUNT(columns); i++)
			add_cell(&out, slice_of(columns[i].heading), i, listing->terminal);
		buf_puts(&out, "WHAT\n");
	}
	add_row(&out, record, listing->terminal);
	return cli_write(buf_slice(&out), err);
}
