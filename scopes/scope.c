#include "scopes/scope.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

static bool
is_word(struct slice word)
{
	for (size_t i = 0; i < word.len; i++) {
		unsigned char c = (unsigned char)word.ptr[i];

		if (!isalnum(c) && c != '.' && c != '-' && c != '_')
			return false;
	}
	return word.len > 0;
}

/* Printable ASCII alone, so that a scope reads the same in a token, a header and a terminal. */
static bool
is_resource(struct slice resource)
{
	for (size_t i = 0; i < resource.len; i++) {
		unsigned char c = (unsigned char)resource.ptr[i];

		if (c <= ' ' || c > '~' || c == '"' || c == ',')
			return false;
	}
	return resource.len > 0;
}

static bool
malformed(struct slice text, const char *cure, struct error *err)
{
	autobuf struct buf shown = { 0 };

	text_show(&shown, slice_head(text, SCOPE_MAX_LEN));
	return error_as(err, REASON_USAGE, "\"%s\" is not a scope: %s", buf_str(&shown), cure);
}

bool
scope_parse(struct slice text, struct scope *scope, struct error *err)
{
	struct slice rest = text;
	struct slice area;
	struct slice action;

	if (text.len > SCOPE_MAX_LEN)
		return malformed(text, "it is longer than 255 bytes", err);
	if (!slice_split(&rest, ':', &area) || !slice_split(&rest, ':', &action) ||
	    !is_word(area) || !is_word(action))
		return malformed(text, "write area:action[:resource], as in chat:send:main", err);

	scope->name = slice_head(text, area.len + 1 + action.len);
	scope->resource = NO_SLICE;
	if (scope->name.len == text.len)
		return true;
	scope->resource = slice_skip(text, scope->name.len + 1);
	if (!is_resource(scope->resource))
		return malformed(text, "a resource is ASCII, without spaces, commas or quotes",
		                 err);
	return true;
}

/*
 * A '*' in wanted can only be matched by a '*' in held, which also matches whatever it stands
 * for. So this one test serves for requests and for narrowing a token.
 */
bool
scope_covers(struct scope held, struct scope wanted)
{
	if (!slice_eq(held.name, wanted.name))
		return false;
	if (!held.resource.ptr || slice_is(held.resource, "*"))
		return true;
	if (!wanted.resource.ptr)
		return false;

	char separator = slice_starts(held.name, "config:") ? '.' : '/';

	for (size_t end = 1; end <= wanted.resource.len; end++) {
		if ((end == wanted.resource.len || wanted.resource.ptr[end] == separator) &&
		    text_match(held.resource, slice_head(wanted.resource, end)))
			return true;
	}
	return false;
}

/* An item's name starts its own terminated copy of the text. */
const char *
scopes_text(const struct scopes *set, size_t index)
{
	return set->items[index].name.ptr;
}

void
scopes_free(struct scopes *set)
{
	for (size_t i = 0; i < set->count; i++)
		free((void *)(uintptr_t)scopes_text(set, i));
	free(set->items);
	*set = (struct scopes){ 0 };
}

bool
scopes_add(struct scopes *set, struct slice text, struct error *err)
{
	struct scope scope;

	if (!scope_parse(text, &scope, err))
		return false;
	for (size_t i = 0; i < set->count; i++) {
		if (slice_is(text, scopes_text(set, i)))
			return true;
	}
	if (set->count == SCOPES_MAX)
		return error_as(err, REASON_USAGE,
		                "more than %d scopes: use '*' to cover several resources with one",
		                SCOPES_MAX);

	scope.name.ptr = slice_dup(text);
	if (scope.resource.ptr)
		scope.resource.ptr = scope.name.ptr + scope.name.len + 1;
	set->items = xreallocarray(set->items, set->count + 1, sizeof(*set->items));
	set->items[set->count++] = scope;
	return true;
}

bool
scopes_parse(struct scopes *set, struct slice list, struct error *err)
{
	struct slice text;

	while (slice_split(&list, ' ', &text)) {
		if (text.len > 0 && !scopes_add(set, text, err))
			return false;
	}
	return true;
}

bool
scopes_merge(struct scopes *set, const struct scopes *more, struct error *err)
{
	for (size_t i = 0; i < more->count; i++) {
		if (!scopes_add(set, slice_of(scopes_text(more, i)), err))
			return false;
	}
	return true;
}

void
scopes_format(struct buf *out, const struct scopes *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (i > 0)
			buf_putc(out, ' ');
		buf_puts(out, scopes_text(set, i));
	}
}

bool
scopes_cover(const struct scopes *set, struct scope wanted)
{
	for (size_t i = 0; i < set->count; i++) {
		if (scope_covers(set->items[i], wanted))
			return true;
	}
	return false;
}

bool
scopes_mention(const struct scopes *set, struct slice name)
{
	for (size_t i = 0; i < set->count; i++) {
		if (slice_eq(set->items[i].name, name))
			return true;
	}
	return false;
}

bool
scopes_name_method(const struct scopes *set, struct slice method)
{
	const struct slice area = SLICE("method:");

	for (size_t i = 0; i < set->count; i++) {
		struct scope held = set->items[i];

		if (held.name.len == area.len + method.len && slice_starts(held.name, area.ptr) &&
		    slice_eq(slice_skip(held.name, area.len), method) &&
		    (!held.resource.ptr || slice_is(held.resource, "*")))
			return true;
	}
	return false;
}

const char *
scopes_excess(const struct scopes *narrow, const struct scopes *wide)
{
	for (size_t i = 0; i < narrow->count; i++) {
		if (!scopes_cover(wide, narrow->items[i]))
			return scopes_text(narrow, i);
	}
	return NULL;
}
