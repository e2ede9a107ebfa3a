#include "base/json5_edit.h"

#include "base/emit.h"

struct editor {
	struct slice text;
	struct buf *out;
	size_t copied; /* the text before this is dealt with */
	const char *newline;
	struct slice step; /* one level of indentation */
};

/* An object or array while its entries are walked. */
struct container {
	bool lines;          /* each entry has a line of its own */
	struct slice outer;  /* the indentation of the line that opens it */
	struct buf inner;    /* that of its entries */
	size_t written;      /* entries so far */
	size_t last_end;     /* in out, just past the last entry */
	size_t last_comma;   /* in out, of the comma after it, or 0 */
	bool trailing_comma; /* the author ends the last entry with one */
};

static void edit_value(struct editor *e, struct json5_span span, const json_t *old,
                       const json_t *wanted);

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static void
copy_to(struct editor *e, size_t at)
{
	if (at <= e->copied)
		return;
	buf_add(e->out, slice_skip(slice_head(e->text, at), e->copied));
	e->copied = at;
}

static size_t
back_over_blanks(struct slice text, size_t at)
{
	while (at > 0 && is_blank(text.ptr[at - 1]))
		at--;
	return at;
}

static bool
starts_line(struct slice text, size_t at)
{
	at = back_over_blanks(text, at);
	return at > 0 && text.ptr[at - 1] == '\n';
}

static struct slice
indentation_at(struct slice text, size_t at)
{
	size_t len = 0;

	while (at > 0 && text.ptr[at - 1] != '\n')
		at--;
	while (at + len < text.len && is_blank(text.ptr[at + len]))
		len++;
	return slice_head(slice_skip(text, at), len);
}

/* An absent indent keeps the value on one line. */
static void
write_value(struct editor *e, const json_t *value, struct slice indent)
{
	if (!indent.ptr || json_object_size(value) == 0) {
		autofree char *line = json_dumps(value, JSON_ENCODE_ANY);

		buf_puts(e->out, line);
		return;
	}

	autobuf struct buf deeper = { 0 };
	const char *key, *before = "{";
	json_t *member;

	buf_add(&deeper, indent);
	buf_add(&deeper, e->step);
	json_object_foreach ((json_t *)value, key, member) {
		buf_printf(e->out, "%s%s%s", before, e->newline, buf_str(&deeper));
		emit_quoted(e->out, slice_of(key));
		buf_puts(e->out, ": ");
		write_value(e, member, buf_slice(&deeper));
		before = ",";
	}
	buf_printf(e->out, "%s%.*s}", e->newline, SLICE_ARG(indent));
}

static void
splice(struct buf *out, size_t at, size_t drop, const char *text)
{
	autofree char *tail = slice_dup(slice_skip(buf_slice(out), at));
	size_t len = out->len - at;

	buf_truncate(out, at);
	buf_puts(out, text);
	buf_add(out, slice_skip(slice_at(tail, len), drop));
}

static void
keep_entry(struct editor *e, struct container *c, struct json5_span span, const json_t *old,
           const json_t *wanted)
{
	edit_value(e, span, old, wanted);
	copy_to(e, span.end);
	c->written++;
	c->last_end = e->out->len;
	copy_to(e, span.comma);
	c->last_comma = span.comma ? e->out->len : 0;
	copy_to(e, span.comma + 1);
}

/* Takes the entry's line with it, unless a comment shares that line. */
static void
drop_entry(struct editor *e, struct json5_span span)
{
	size_t start = back_over_blanks(e->text, span.start);
	size_t end = span.comma ? span.comma + 1 : span.end;
	struct slice after = slice_skip(e->text, end);

	while (after.len > 0 && is_blank(after.ptr[0]))
		after = slice_skip(after, 1);
	if (starts_line(e->text, start)) {
		if (slice_starts(after, e->newline))
			after = slice_skip(after, strlen(e->newline));
		else
			start = span.start;
		end = e->text.len - after.len;
	}
	copy_to(e, start);
	e->copied = end;
}

static void
add_entry(struct editor *e, struct container *c, const char *key, const json_t *value)
{
	if (c->written > 0 && !c->last_comma)
		splice(e->out, c->last_end, 0, ",");
	if (c->lines)
		buf_printf(e->out, "%s%s", e->newline, buf_str(&c->inner));
	else if (c->written > 0)
		buf_putc(e->out, ' ');
	if (key) {
		emit_quoted(e->out, slice_of(key));
		buf_puts(e->out, ": ");
	}
	write_value(e, value, c->lines ? buf_slice(&c->inner) : NO_SLICE);
	c->written++;
	c->last_end = c->last_comma = e->out->len;
	buf_putc(e->out, ',');
}

/* New entries go after any last comment, and before the space that leads to the bracket. */
static void
close_container(struct editor *e, struct container *c, size_t close, const json_t *fresh)
{
	bool object = json_is_object(fresh),
	     adds = json_object_size(fresh) || json_array_size(fresh);
	size_t end, i;
	const char *key;
	json_t *value;

	copy_to(e, close);
	for (end = e->out->len; strchr(" \t\r\n", e->out->data[end - 1]);)
		end--;

	autofree char *space = slice_dup(slice_skip(buf_slice(e->out), end));
	bool own_line = strpbrk(space, "\r\n") != NULL;

	buf_truncate(e->out, end);
	/* After what may be a // comment, only a new line will do. */
	c->lines = c->lines || own_line || (object && c->written == 0);
	json_object_foreach ((json_t *)fresh, key, value)
		add_entry(e, c, key, value);
	json_array_foreach (fresh, i, value)
		add_entry(e, c, NULL, value);
	if (c->last_comma && !c->trailing_comma)
		splice(e->out, c->last_comma, 1, "");
	if (adds && c->lines && !own_line)
		buf_printf(e->out, "%s%.*s", e->newline, SLICE_ARG(c->outer));
	else
		buf_puts(e->out, space);
}

/*
 * What the array's item at index becomes, taken off the front of rest; NULL to drop it. Arrays of
 * one length are edited in place, and otherwise items that match in order stay.
 */
static json_t *
take_item(const json_t *old, size_t index, json_t *rest)
{
	json_t *first = json_array_get(rest, 0);

	if (json_array_size(rest) != json_array_size(old) - index &&
	    !json_equal(first, json_array_get(old, index)))
		return NULL;
	json_incref(first);
	json_array_remove(rest, 0);
	return first;
}

static json_t *
take_member(const char *key, json_t *rest)
{
	json_t *value = json_incref(json_object_get(rest, key));

	json_object_del(rest, key);
	return value;
}

static void
edit_container(struct editor *e, size_t open, const json_t *old, const json_t *wanted)
{
	struct container c = { .outer = indentation_at(e->text, open) };
	json_auto_t *rest = json_copy((json_t *)wanted);
	autobuf struct buf key = { 0 };
	bool object = json_is_object(old);
	struct json5_span span;
	size_t cursor = open + 1;

	buf_add(&c.inner, c.outer);
	buf_add(&c.inner, e->step);
	for (size_t i = 0; json5_next(e->text, &cursor, object ? &key : NULL, &span); i++) {
		json_auto_t *next =
		    object ? take_member(buf_str(&key), rest) : take_item(old, i, rest);

		c.trailing_comma = span.comma != 0;
		if (starts_line(e->text, span.start)) {
			c.lines = true;
			buf_truncate(&c.inner, 0);
			buf_add(&c.inner, indentation_at(e->text, span.start));
		}
		if (next)
			keep_entry(e, &c, span,
			           object ? json_object_get(old, buf_str(&key))
			                  : json_array_get(old, i),
			           next);
		else
			drop_entry(e, span);
	}
	close_container(e, &c, cursor, rest);
	buf_free(&c.inner);
}

static void
edit_value(struct editor *e, struct json5_span span, const json_t *old, const json_t *wanted)
{
	if (json_equal(old, wanted))
		return;
	if ((json_is_object(old) && json_is_object(wanted)) ||
	    (json_is_array(old) && json_is_array(wanted))) {
		edit_container(e, span.value, old, wanted);
		return;
	}
	copy_to(e, span.value);
	write_value(e, wanted,
	            starts_line(e->text, span.start) ? indentation_at(e->text, span.start)
	                                             : NO_SLICE);
	e->copied = span.end;
}

bool
json5_edit(struct buf *out, struct slice text, const json_t *wanted, struct error *err)
{
	json_auto_t *old = json5_parse(text, err);

	if (!old)
		return false;

	size_t root = json5_skip(text, 0), first = json5_skip(text, root + 1), start = out->len;
	struct editor e = {
		.text = text,
		.out = out,
		.newline = slice_has(text, SLICE("\r\n")) ? "\r\n" : "\n",
		.step = starts_line(text, first) ? indentation_at(text, first) : NO_SLICE,
	};

	if (e.step.len == 0)
		e.step = SLICE("  ");
	edit_value(&e, (struct json5_span){ root, root, text.len }, old, wanted);
	copy_to(&e, text.len);

	json_auto_t *result = json5_parse(slice_skip(buf_slice(out), start), err);

	return json_equal(result, wanted) ||
	       error_set(err,
	                 "cannot edit a file laid out like this one; reformat it and try again");
}
