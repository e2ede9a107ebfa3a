#include "audit/story.h"

#include "audit/record.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/text.h"

#define MAX_VALUE 400

/* In the order that they are told. Kinds share members' names, so one table serves them all. */
static const struct {
	const char *member;
	const char *label;
	bool prose;        /* gatelatch's own words, which need no quotes */
	const char *kinds; /* the only ones in which it is told; or NULL */
} parts[] = {
	{ "event", "" },
	{ "method", "" },
	{ "process", "" },
	{ "trigger", "", false, "turn" },
	{ "name", "", false, "turn" },
	{ "channel", "on ", false, "turn" },
	{ "sender", "from ", false, "turn" },
	{ "resource", "" },
	{ "change", "" },
	{ "command", "" },
	{ "syscall", "" },
	{ "limit", "" },
	{ "path", "" },
	{ "jail", "jail " },
	{ "holds", "named ", false, "jail" },
	{ "tool", "for ", false, "jail" },
	{ "version", "version " },
	{ "origin", "origin " },
	{ "role", "role " },
	{ "parent", "under " },
	{ "approval", "request " },
	{ "approver", "by " },
	{ "fingerprint", "signed with " },
	{ "grant", "grant " },
	{ "user", "user " },
	{ "peer", "from " },
	{ "host", "to " },
	{ "outcome", "-> " },
	{ "exitCode", "exit " },
	{ "status", "status " },
	{ "count", "count " },
	{ "reasons", "" },
	{ "reason", "- ", true },
	{ "summary", "- ", true },
	{ "message", "- ", true },
	{ "error", "- ", true },
	{ "brings", "bringing untrusted text from " },
	{ "run", "in turn ", false, "turn version egress" },
	{ "untrusted", "after untrusted text from ", false, "turn version approval" },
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
	struct slice whole = string ? scan_text(value, &scratch) : value;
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
	if (!value.ptr || scan_type(value) == SCAN_NULL || slice_is(value, "[]"))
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

	/* A connection's address is told once, when it connects. */
	if (strcmp(member, "peer") == 0)
		return scan_get(record, "conn").ptr &&
		       !scan_string_is(scan_get(record, "kind"), "connect");
	for (size_t i = 0; i < COUNT(pairs); i++)
		if (strcmp(member, pairs[i][0]) == 0)
			return slice_eq(value, scan_get(record, pairs[i][1]));
	return false;
}

/* Appends, as JSON, the name of the job that the record is about, if it is known. */
static void
find_job(struct buf *out, struct slice record, struct slice name)
{
	struct slice method = scan_plain(scan_get(record, "method"));

	if (slice_starts(scan_plain(scan_get(record, "resource")), "job:"))
		buf_add(out, scan_get(record, "name"));
	else if (name.ptr)
		emit_quoted(out, name);
	else if (slice_is(method, "cron.add") && !scan_get(record, "summary").ptr)
		buf_add(out, scan_get(scan_get(record, "params"), "name"));
}

void
story_text_of_job(struct buf *out, struct slice record, struct slice name)
{
	struct slice values[COUNT(parts)] = { 0 };
	struct slice kind = scan_plain(scan_get(record, "kind"));
	autobuf struct buf job = { 0 };
	struct slice key;
	struct slice value;
	size_t start = out->len;

	for (struct slice rest = record; scan_member(&rest, &key, &value);) {
		struct slice member = scan_plain(key);

		for (size_t i = 0; i < COUNT(parts); i++)
			if (slice_is(member, parts[i].member))
				values[i] = value;
	}
	find_job(&job, record, name);
	for (size_t i = 0; i < COUNT(parts); i++) {
		if (job.len > 0 && strcmp(parts[i].member, "resource") == 0)
			add_part(out, start, "job ", buf_slice(&job), false);
		else if (values[i].ptr &&
		         (!parts[i].kinds || text_is_among(kind, parts[i].kinds)) &&
		         !says_nothing_new(record, parts[i].member, values[i]))
			add_part(out, start, parts[i].label, values[i], parts[i].prose);
		/* Before a turn's id, since a narrow terminal cuts off the end. */
		if (strcmp(parts[i].member, "error") == 0)
			add_part(out, start, "saying ",
			         scan_get(scan_get(record, "params"), "message"), false);
	}
}

void
story_text(struct buf *out, struct slice record)
{
	story_text_of_job(out, record, NO_SLICE);
}

void
story_add(struct buf *out, struct slice record, const char *members)
{
	for (size_t i = 0; i < COUNT(parts); i++)
		if (text_is_among(slice_of(parts[i].member), members))
			add_part(out, 0, parts[i].label, scan_get(record, parts[i].member),
			         parts[i].prose);
}

/* Each line of value, after a mark and a name. */
static void
add_lines(struct buf *out, const char *mark, struct slice name, struct slice value)
{
	autobuf struct buf scratch = { 0 };
	struct slice line;

	for (struct slice rest = scan_text(value, &scratch);
	     rest.len > 0 && slice_split(&rest, '\n', &line);) {
		buf_puts(out, mark);
		if (scan_string(name, out))
			buf_puts(out, ": ");
		buf_add(out, line);
		buf_putc(out, '\n');
	}
}

/* One of a held request's preview, as docs/reference/control-api.md has it. */
static void
add_section(struct buf *out, struct slice section)
{
	struct slice row;

	add_lines(out, "# ", NO_SLICE, scan_get(section, "title"));
	add_lines(out, "", NO_SLICE, scan_get(section, "diff"));
	for (struct slice rows = scan_get(section, "changes"); scan_item(&rows, &row);) {
		add_lines(out, "-", scan_get(row, "path"), scan_get(row, "old"));
		add_lines(out, "+", scan_get(row, "path"), scan_get(row, "new"));
	}
	for (struct slice rows = scan_get(section, "fields"); scan_item(&rows, &row);)
		add_lines(out, " ", scan_get(row, "name"), scan_get(row, "value"));
}

void
story_diff(struct buf *out, struct slice record)
{
	struct slice preview = scan_get(record, "preview");
	struct slice content = scan_get(scan_get(record, "params"), "content");
	struct slice item;

	add_lines(out, "", NO_SLICE, scan_get(record, "diff"));
	if (scan_get(record, "diff").ptr && scan_get(record, "truncated").ptr)
		buf_puts(out, "# Cut short; `gatelatch diff` shows it all\n");
	/* Where no version has the diff of an allowed write, what it replaced is not known. */
	if (scan_type(content) == SCAN_STRING && !scan_get(record, "versioned").ptr &&
	    scan_string_is(scan_get(record, "decision"), "allow")) {
		buf_puts(out, "# The whole new text\n");
		add_lines(out, " ", NO_SLICE, content);
	}
	for (struct slice items = scan_get(preview, "warnings"); scan_item(&items, &item);)
		add_lines(out, "! ", NO_SLICE, scan_get(item, "text"));
	for (struct slice items = scan_get(preview, "sections"); scan_item(&items, &item);)
		add_section(out, item);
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
