#include "policies/merge.h"

#include <ctype.h>

#include "base/json5.h"

#define MAX_MEMBERS 20000
#define MAX_PATH 512

/* jansson's iterators and reference counts take no const. */
static json_t *
unconst(const json_t *value)
{
	return (json_t *)(uintptr_t)value;
}

json_t *
config_of_answer(const json_t *payload)
{
	static const char *const names[] = { "sourceConfig", "resolved", "parsed", "config" };

	for (size_t i = 0; i < COUNT(names); i++) {
		if (json_is_object(json_object_get(payload, names[i])))
			return json_object_get(payload, names[i]);
	}
	return NULL;
}

/* Each leaf gets a copy of its path, so long keys above many leaves would multiply. */
static bool
is_modest(json_t *value, size_t path_len, size_t *members)
{
	const char *key;
	json_t *inner;

	for (size_t i = 0; i < json_array_size(value); i++) {
		if (!is_modest(json_array_get(value, i), path_len, members))
			return false;
	}
	json_object_foreach (value, key, inner) {
		if (++*members > MAX_MEMBERS ||
		    !is_modest(inner, path_len + strlen(key) + 1, members))
			return false;
	}
	return path_len <= MAX_PATH;
}

json_t *
config_raw(const json_t *params, struct error *err)
{
	struct slice text = json_slice(json_object_get(params, "raw"));
	json_auto_t *raw = NULL;
	size_t members = 0;

	if (!text.ptr)
		error_set(err, "raw must be a string of JSON5");
	else if (!(raw = json5_parse_input(text, err)))
		error_wrap(err, "raw is not JSON5");
	else if (!json_is_object(raw))
		error_set(err, "raw must spell an object");
	else if (!is_modest(raw, 0, &members))
		error_set(err,
		          "raw has more than %d members, or a path of more than %d bytes; write it "
		          "in parts",
		          MAX_MEMBERS, MAX_PATH);
	else
		return TAKE(raw);
	return NULL;
}

struct merge {
	json_t *replaced; /* a set of paths */
	struct buf path;  /* in the gateway's spelling, where an array's entries are "[]" */
};

static json_t *merge_object(struct merge *merge, const json_t *base, const json_t *patch);

/* The gateway reads "a[0].b" as "a[].b", and "a[]" as "a". */
static void
add_replaced(json_t *set, struct slice text)
{
	autobuf struct buf path = { 0 };

	text = slice_trim(text);
	if (slice_ends(text, "[]"))
		text.len -= 2;
	while (text.len > 0) {
		size_t end = 1;

		while (text.ptr[0] == '[' && end < text.len &&
		       isdigit((unsigned char)text.ptr[end]))
			end++;
		buf_putc(&path, text.ptr[0]);
		text = slice_skip(text, slice_starts(slice_skip(text, end), "].") ? end : 1);
	}
	json_object_set_new(set, buf_str(&path), json_true());
}

static const json_t *
entry_id(const json_t *entry)
{
	const json_t *id = json_object_get(entry, "id");

	return json_string_length(id) > 0 ? id : NULL;
}

static bool
is_keyed(const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		if (!entry_id(json_array_get(array, i)))
			return false;
	}
	return json_is_array(array);
}

static json_t *
merge_array(struct merge *merge, const json_t *base, const json_t *patch)
{
	json_auto_t *places = json_object();
	json_t *merged = json_array();
	size_t known = json_array_size(base);

	buf_puts(&merge->path, "[]");
	for (size_t i = 0; i < known + json_array_size(patch); i++) {
		json_t *entry =
		    i < known ? json_array_get(base, i) : json_array_get(patch, i - known);
		struct slice id = json_slice(entry_id(entry));
		json_t *place =
		    id.ptr && i >= known ? json_object_getn(places, id.ptr, id.len) : NULL;
		size_t at = place ? (size_t)json_integer_value(place) : json_array_size(merged);

		if (place)
			json_array_set_new(merged, at,
			                   merge_object(merge, json_array_get(merged, at), entry));
		else
			json_array_append(merged, entry);
		if (id.ptr)
			json_object_setn_new(places, id.ptr, id.len, json_integer((json_int_t)at));
	}
	return merged;
}

/* The gateway skips the keys that would reach an object's prototype. */
static bool
is_skipped(const struct merge *merge, const char *key)
{
	if (strcmp(key, "constructor") == 0 || strcmp(key, "prototype") == 0)
		return !slice_is(buf_slice(&merge->path), "browser.profiles");
	return strcmp(key, "__proto__") == 0;
}

static json_t *
merge_object(struct merge *merge, const json_t *base, const json_t *patch)
{
	json_t *merged = json_is_object(base) ? json_copy(unconst(base)) : json_object();
	size_t parent = merge->path.len;
	const char *key;
	json_t *value;

	json_object_foreach (unconst(patch), key, value) {
		const json_t *old = json_object_get(merged, key);

		if (is_skipped(merge, key))
			continue;
		buf_printf(&merge->path, "%s%s", parent ? "." : "", key);
		if (json_is_null(value))
			json_object_del(merged, key);
		else if (json_is_object(value))
			json_object_set_new(merged, key, merge_object(merge, old, value));
		else if (json_is_array(value) && is_keyed(old) &&
		         !json_object_get(merge->replaced, buf_str(&merge->path)))
			json_object_set_new(merged, key, merge_array(merge, old, value));
		else
			json_object_set(merged, key, value);
		buf_truncate(&merge->path, parent);
	}
	return merged;
}

json_t *
config_merge(const json_t *before, const json_t *patch, const json_t *replace_paths)
{
	json_auto_t *replaced = json_object();
	struct merge merge = { .replaced = replaced };

	for (size_t i = 0; i < json_array_size(replace_paths); i++)
		add_replaced(replaced, json_slice(json_array_get(replace_paths, i)));

	json_t *merged = merge_object(&merge, before, patch);

	buf_free(&merge.path);
	return merged;
}

json_t *
config_after(const json_t *before, struct slice method, const json_t *params, struct error *err)
{
	json_auto_t *raw = config_raw(params, err);

	if (!raw || !slice_is(method, "config.patch"))
		return TAKE(raw);
	return config_merge(before, raw, json_object_get(params, "replacePaths"));
}

static void
path_add(struct buf *path, const char *key)
{
	if (path->len > 0)
		buf_putc(path, '.');
	if (!key[0])
		buf_puts(path, "%");
	for (size_t i = 0; key[i]; i++) {
		unsigned char c = (unsigned char)key[i];

		if (c <= ' ' || c > '~' || strchr(".*%\",\\", c))
			buf_printf(path, "%%%02X", c);
		else
			buf_putc(path, key[i]);
	}
}

static bool
is_same(const json_t *a, const json_t *b)
{
	if (json_is_number(a) && json_is_number(b))
		return json_number_value(a) == json_number_value(b);
	return a == b || json_equal(a, b);
}

/* written is the file as its author wrote it, or NULL. */
static void
compare(json_t *changes, struct buf *path, json_t *before, json_t *after, const json_t *written)
{
	json_t *old_leaf = json_object_size(before) > 0 ? NULL : before;
	json_t *new_leaf = json_object_size(after) > 0 ? NULL : after;
	size_t parent = path->len;
	const char *key;
	json_t *value;

	if (is_same(before, after) || (before && new_leaf && is_same(new_leaf, written)))
		return;
	if ((old_leaf || new_leaf) && parent > 0 &&
	    !(json_is_object(before) && json_is_object(after)))
		json_array_append_new(changes, json_pack("{ss sO* sO*}", "path", buf_str(path),
		                                         "before", old_leaf, "after", new_leaf));

	json_object_foreach (before, key, value) {
		path_add(path, key);
		compare(changes, path, value, json_object_get(after, key),
		        json_object_get(written, key));
		buf_truncate(path, parent);
	}
	json_object_foreach (after, key, value) {
		if (json_object_get(before, key))
			continue;
		path_add(path, key);
		compare(changes, path, NULL, value, NULL);
		buf_truncate(path, parent);
	}
}

static json_t *
changes_between(const json_t *before, const json_t *after, const json_t *written)
{
	autobuf struct buf path = { 0 };
	json_t *changes = json_array();

	compare(changes, &path, unconst(before), unconst(after), written);
	return changes;
}

json_t *
config_changes(const json_t *before, const json_t *after)
{
	return changes_between(before, after, NULL);
}

/* An editor sends back "${NAME}" as the file has it, where the loaded config has its value. */
json_t *
config_changes_since(const json_t *payload, const json_t *after)
{
	return changes_between(config_of_answer(payload), after,
	                       json_object_get(payload, "parsed"));
}
