#include "audit/csv.h"

#include "audit/record.h"
#include "base/scan.h"
#include "base/text.h"

/* Excel spills a cell of over 32,767 characters into a new row, whose start nobody has checked. */
#define MAX_CELL 32000
#define CUT_MARK "[cut: see gatelatch audit show]"

/* The whole record follows them. */
static const char *const columns[] = {
	"seq",      "time",     "gateway", "kind",     "event",   "subject", "token",
	"user",     "peer",     "method",  "decision", "effect",  "agent",   "resource",
	"approval", "approver", "outcome", "reason",   "command",
};

void
csv_heading(struct buf *out)
{
	for (size_t i = 0; i < COUNT(columns); i++)
		buf_printf(out, "%s,", columns[i]);
	buf_puts(out, "record\r\n");
}

/* The last four are the full-width forms, which Excel accepts in East Asian locales. */
static bool
starts_formula(struct slice text)
{
	static const char *const marks[] = {
		"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20",
	};

	for (size_t i = 0; i < COUNT(marks); i++)
		if (slice_starts(slice_trim(text), marks[i]))
			return true;
	return false;
}

static void
add_cell(struct buf *out, struct slice text)
{
	autobuf struct buf shown = { 0 };
	size_t len = MAX_CELL;

	if (text.len == 0)
		return;
	text_show(&shown, slice_head(text, 2 * (size_t)MAX_CELL));
	if (shown.len > len) {
		while ((shown.data[len] & 0xc0) == 0x80)
			len--;
		buf_truncate(&shown, len);
		buf_puts(&shown, CUT_MARK);
	}
	buf_puts(out, starts_formula(buf_slice(&shown)) ? "\"'" : "\"");
	for (size_t i = 0; i < shown.len; i++) {
		buf_putc(out, shown.data[i]);
		if (shown.data[i] == '"')
			buf_putc(out, '"');
		/* Where the semicolon is the separator, a cell starts after each. */
		if (shown.data[i] == ';' && starts_formula(slice_skip(buf_slice(&shown), i + 1)))
			buf_putc(out, '\'');
	}
	buf_putc(out, '"');
}

void
csv_row(struct buf *out, struct slice record)
{
	autobuf struct buf scratch = { 0 };

	for (size_t i = 0; i < COUNT(columns); i++) {
		struct slice value = scan_get(record, columns[i]);

		add_cell(out, scan_type(value) == SCAN_STRING ? scan_text(value, &scratch) : value);
		buf_putc(out, ',');
	}
	add_cell(out, record);
	buf_puts(out, "\r\n");
}
