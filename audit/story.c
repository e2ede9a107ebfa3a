#include "audit/story.h"

#include "audit/record.h"
#include "base/emit.h"
#include "base/scan.h"

#define MAX_VALUE 400

/* In the order that they are told. Kinds share members' names, so one table serves them all. */
static const struct {
	const char *member;
	const char *label;
	bool prose; /* gatelatch's own words, which need no quotes */
} parts[] = {
	{ "event", "" },           { "method", "" },
	{ "resource", "" },        { "path", "" },
	{ "command", "" },         { "role", "role " },
	{ "parent", "under " },    { "approval", "request " },
	{ "approver", "by " },     { "fingerprint", "signed with " },
	{ "grant", "grant " },     { "user", "user " },
	{ "peer", "from " },       { "host", "to " },
	{ "outcome", "-> " },      { "exitCode", "exit " },
	{ "count", "count " },     { "reasons", "" },
	{ "reason", "- ", true },  { "summary", "- ", true },
	{ "message", "- ", true }, { "error", "- ", true },
};

static bool
is_one_word(struct slice text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((signed char)text.ptr[i] <= ' ' || text.ptr[i] == '"')
			return false;
	return text.len > 0;
}

/* Quoted unless it is one word, so that a value cannot pass for the parts after it. */
static void
add_value(struct buf *out, struct slice value, bool prose)
{
	autobuf struct buf scratch = { 0 };
	bool string = scan_type(value) == SCAN_STRING;
	struct slice whole = string ? string_text(value, &scratch) : value;
	struct slice text = slice_head(whole, MAX_VALUE);

	while (text.len > 0 && text.len < whole.len && (whole.ptr[text.len] & 0xc0) == 0x80)
		text.len--;
	if (!string || prose || is_one_word(text))
		buf_add(out, text);
	else
		emit_quoted(out, text);
	if (text.len < whole.len)
		buf_printf(out, " (and %zu bytes more)", whole.len - text.len);
}

static void
add_part(struct buf *out, size_t start, const char *label, struct slice value, bool prose)
{
	if (!value.ptr || scan_type(value) == SCAN_NULL)
		return;
	if (out->len > start)
		buf_putc(out, ' ');
	buf_puts(out, label);
	add_value(out, value, prose);
}

static bool
says_nothing_new(struct slice record, const char *member, struct slice value)
{
	static const char *const pairs[][2] = { { "outcome", "event" }, { "user", "approver" } };

	for (size_t i = 0; i < COUNT(pairs); i++)
		if (strcmp(member, pairs[i][0]) == 0)
			return slice_eq(value, scan_get(record, pairs[i][1]));
	return false;
}

void
story_text(struct buf *out, struct slice record)
{
	struct slice values[COUNT(parts)] = { 0 };
	struct slice rest = record;
	struct slice key;
	struct slice value;
	size_t start = out->len;

	while (scan_member(&rest, &key, &value)) {
		struct slice name = scan_plain(key);

		for (size_t i = 0; i < COUNT(parts); i++)
			if (slice_is(name, parts[i].member))
				values[i] = value;
	}
	for (size_t i = 0; i < COUNT(parts); i++)
		if (values[i].ptr && !says_nothing_new(record, parts[i].member, values[i]))
			add_part(out, start, parts[i].label, values[i], parts[i].prose);
}

static void
add_side(struct buf *out, char sign, struct slice path, struct slice value)
{
	if (!value.ptr)
		return;
	buf_putc(out, sign);
	if (path.ptr) {
		add_value(out, path, false);
		buf_puts(out, ": ");
	}
	buf_add(out, value);
	buf_putc(out, '\n');
}

static void
add_changes(struct buf *out, struct slice holder)
{
	struct slice changes = scan_get(holder, "changes");
	struct slice change;

	if (scan_string(scan_get(holder, "diff"), out) && out->len > 0 &&
	    !slice_ends(buf_slice(out), "\n"))
		buf_putc(out, '\n');
	while (scan_item(&changes, &change)) {
		add_side(out, '-', scan_get(change, "path"), scan_get(change, "before"));
		add_side(out, '+', scan_get(change, "path"), scan_get(change, "after"));
	}
}

void
story_diff(struct buf *out, struct slice record)
{
	struct slice preview = scan_get(record, "preview");
	size_t start = out->len;

	add_changes(out, record);
	add_changes(out, preview);
	/* A request with nothing to compare with is shown by what it asks. */
	if (preview.ptr && out->len == start)
		add_side(out, '+', NO_SLICE, scan_get(record, "params"));
}

bool
story_is_read(struct slice record)
{
	struct record read;

	record_read(record, &read);

	struct slice effect = scan_plain(read.fields[FIELD_EFFECT]);

	return scan_string_is(read.fields[FIELD_KIND], "call") &&
	       scan_string_is(read.fields[FIELD_DECISION], "allow") &&
	       (slice_is(effect, "status") || slice_ends(effect, "-read"));
}

void
story_attach(struct buf *out, struct slice record, struct slice text, int64_t repeats)
{
	autobuf struct buf diff = { 0 };

	story_diff(&diff, record);
	buf_add(out, slice_head(record, record.len - 1));
	emit_key(out, "story");
	buf_putc(out, '{');
	emit_slice(out, "text", text);
	emit_slice(out, "diff", diff.len ? buf_slice(&diff) : NO_SLICE);
	emit_int(out, "repeats", repeats);
	buf_puts(out, "}}");
}
