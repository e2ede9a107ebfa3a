#include "policies/params.h"

#include <ctype.h>

#include "base/text.h"

static bool
walk(struct slice value, struct slice path, value_fn *visit, void *ctx)
{
	struct slice step;
	struct slice item;
	char key[PARAM_KEY_SIZE];

	if (!value.ptr)
		return false;
	if (!slice_split(&path, '.', &step))
		return visit(ctx, value);

	bool each = slice_ends(step, "[]");

	if (!slice_copy(slice_head(step, step.len - (each ? 2 : 0)), key, sizeof(key)))
		return false;
	value = scan_get(value, key);
	if (!each)
		return walk(value, path, visit, ctx);
	if (scan_type(value) != SCAN_ARRAY)
		return false;
	while (scan_item(&value, &item)) {
		if (walk(item, path, visit, ctx))
			return true;
	}
	return false;
}

bool
params_any(struct slice root, const struct node *paths, value_fn *visit, void *ctx)
{
	for (size_t i = 0; paths && i < node_count(paths); i++) {
		if (walk(root, slice_of(list_text(paths, i)), visit, ctx))
			return true;
	}
	return false;
}

static bool
take_first(void *ctx, struct slice value)
{
	if (scan_type(value) == SCAN_NULL)
		return false;
	*(struct slice *)ctx = value;
	return true;
}

struct slice
params_first(struct slice root, const struct node *paths)
{
	struct slice first = NO_SLICE;

	params_any(root, paths, take_first, &first);
	return first;
}

struct slice
value_text(struct slice value, struct buf *scratch)
{
	struct slice text = scan_text(value, scratch);

	return text.ptr ? text : value;
}

bool
value_is_like(const struct node *patterns, struct slice value)
{
	autobuf struct buf text = { 0 };
	enum scan_type type = scan_type(value);
	struct slice key;
	struct slice inner;

	while ((type == SCAN_ARRAY && scan_item(&value, &inner)) ||
	       (type == SCAN_OBJECT && scan_member(&value, &key, &inner))) {
		if (value_is_like(patterns, inner))
			return true;
	}
	if (type != SCAN_STRING || !scan_string(value, &text))
		return false;
	for (size_t i = 0; i < text.len; i++)
		text.data[i] = (char)tolower((unsigned char)text.data[i]);
	for (size_t i = 0; i < node_count(patterns); i++) {
		if (text_match(slice_of(list_text(patterns, i)), buf_slice(&text)))
			return true;
	}
	return false;
}

static bool
fits(void *ctx, struct slice value)
{
	const struct when *when = *(const struct when **)ctx;
	autobuf struct buf scratch = { 0 };

	if (scan_type(value) == SCAN_NULL && !when->or_null)
		return false;
	return (!when->is || list_has(when->is, value_text(value, &scratch))) &&
	       (!when->is_not || !list_has(when->is_not, value_text(value, &scratch))) &&
	       (!when->like || value_is_like(when->like, value));
}

/* The gateway reads a blank string as a param left out. */
static bool
is_given(struct slice value)
{
	struct slice text = scan_plain(value);

	return slice_is(value, "true") || slice_is(value, "false") ||
	       (text.len > 0 && isgraph((unsigned char)text.ptr[0]));
}

static bool
is_set(UNUSED void *ctx, struct slice value)
{
	return scan_type(value) != SCAN_NULL && scan_type(value) != SCAN_FALSE;
}

bool
when_applies(const struct when *when, struct slice root)
{
	return params_any(root, when->params, fits, (void *)&when) &&
	       (!when->with || params_any(root, when->with, is_set, NULL)) &&
	       (!when->without || !is_given(params_first(root, when->without)));
}

struct slice
params_unlisted(struct slice object, const struct node *list)
{
	autobuf struct buf scratch = { 0 };
	struct slice key;
	struct slice value;

	if (scan_type(object) != SCAN_OBJECT)
		return NO_SLICE;
	while (scan_member(&object, &key, &value)) {
		if (!list_has(list, value_text(key, &scratch)))
			return key;
	}
	return NO_SLICE;
}

void
params_copy(struct buf *out, struct slice object, const struct node *except)
{
	autobuf struct buf scratch = { 0 };
	struct slice key;
	struct slice value;

	while (scan_member(&object, &key, &value)) {
		if (list_has(except, value_text(key, &scratch)))
			continue;
		if (!slice_ends(buf_slice(out), "{"))
			buf_putc(out, ',');
		buf_add(out, key);
		buf_putc(out, ':');
		buf_add(out, value);
	}
}

void
params_slim(struct buf *out, struct slice object, const struct node *bulk)
{
	autobuf struct buf scratch = { 0 };
	const char *separator = "";
	struct slice key;
	struct slice value;

	buf_putc(out, '{');
	while (scan_member(&object, &key, &value)) {
		bool stub =
		    scan_type(value) >= SCAN_STRING && list_has(bulk, value_text(key, &scratch));

		buf_puts(out, separator);
		buf_add(out, key);
		buf_putc(out, ':');
		buf_add(out, stub ? SLICE("true") : value);
		separator = ",";
	}
	buf_putc(out, '}');
}
