/* Writing a preview. Every piece of text passes through base/text.h here, once, for all viewers. */
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/text.h"

#define MAX_ALIKE 5
#define MORE_ALIKE "There are more warnings of the kind "

static json_t *
shown(struct slice text, bool lines)
{
	autobuf struct buf safe = { 0 };

	(lines ? text_show_lines : text_show)(&safe, text);
	return json_text(buf_slice(&safe));
}

json_t *
page_redact(struct redactor *redactor, const json_t *value, const char *secrets)
{
	autobuf struct buf plain = { 0 };
	autobuf struct buf redacted = { 0 };

	if (!value)
		return NULL;
	json_append(&plain, value);
	redact_json(redactor, &redacted, buf_slice(&plain),
	            &(struct redaction){ .secrets = secrets, .whole = true });
	return json_parse(buf_slice(&redacted), NULL);
}

void
page_plain(struct buf *out, const json_t *value)
{
	/* Seventeen digits would show 0.1 as 0.10000000000000001. */
	autofree char *text = json_is_string(value)
	                          ? NULL
	                          : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

	buf_add(out, text ? slice_of(text) : json_slice(value));
}

void
page_summary(struct page *page, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	page->summary = shown(buf_slice(&text), false);
}

void
page_warn(struct page *page, const char *code, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;
	json_t *given;
	size_t at;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);

	json_auto_t *said = shown(buf_slice(&text), false);
	size_t alike = 0;

	json_array_foreach (page->warnings, at, given) {
		if (json_equal(json_object_get(given, "text"), said))
			return;
		alike += strcmp(json_get_str(given, "code"), code) == 0;
	}
	if (alike < MAX_ALIKE)
		json_array_append_new(page->warnings,
		                      json_pack("{ss sO}", "code", code, "text", said));
	else if (alike == MAX_ALIKE)
		json_array_append_new(page->warnings,
		                      json_pack("{ss ss++}", "code", code, "text", MORE_ALIKE, code,
		                                "; read the whole change."));
}

bool
warning_is_vague(const json_t *warning)
{
	struct slice code = json_slice(json_object_get(warning, "code"));
	struct slice text = json_slice(json_object_get(warning, "text"));

	return slice_is(code, WARNING_SECRET) || slice_is(code, WARNING_UNSEEN) ||
	       slice_is(code, WARNING_REPLACES) || slice_starts(text, MORE_ALIKE) ||
	       slice_ends(text, CUT_SHORT);
}

static json_t *
add_section(struct page *page, const char *type, const char *title, json_t *content)
{
	json_array_append_new(page->sections,
	                      json_pack("{ss so so}", "type", type, "title",
	                                shown(slice_of(title), false), type, content));
	return content;
}

void
page_diff(struct page *page, const char *title, struct slice diff)
{
	add_section(page, "diff", title, shown(diff, true));
}

json_t *
page_fields(struct page *page, const char *title)
{
	return add_section(page, "fields", title, json_array());
}

json_t *
page_changes(struct page *page, const char *title)
{
	return add_section(page, "changes", title, json_array());
}

static void
add_field(json_t *fields, struct slice name, struct slice text)
{
	json_array_append_new(
	    fields, json_pack("{so so}", "name", shown(name, false), "value", shown(text, true)));
}

void
page_field(json_t *fields, const char *name, struct slice text)
{
	add_field(fields, slice_of(name), text);
}

/* In JSON, so that "1" differs from 1, and an empty string from none. */
static json_t *
shown_value(const json_t *value)
{
	autofree char *text =
	    value ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) : NULL;

	return text ? shown(slice_of(text), false) : NULL;
}

json_t *
page_change(json_t *changes, const char *path, const json_t *old, const json_t *now)
{
	json_t *row = json_pack("{so so* so*}", "path", shown(slice_of(path), false), "old",
	                        shown_value(old), "new", shown_value(now));

	json_array_append_new(changes, row);
	return row;
}

static void
add_leaves(json_t *fields, struct buf *path, const json_t *value)
{
	autobuf struct buf text = { 0 };
	size_t len = path->len;
	const char *key;
	json_t *member;

	if (json_object_size(value) == 0) {
		page_plain(&text, value);
		add_field(fields, buf_slice(path), text.len > 0 ? buf_slice(&text) : SLICE("\"\""));
	}
	json_object_foreach ((json_t *)value, key, member) {
		buf_printf(path, "%s%s", len > 0 ? "." : "", key);
		add_leaves(fields, path, member);
		buf_truncate(path, len);
	}
}

void
page_leaves(json_t *fields, const char *name, const json_t *value)
{
	autobuf struct buf path = { 0 };

	buf_puts(&path, name);
	add_leaves(fields, &path, value);
}
