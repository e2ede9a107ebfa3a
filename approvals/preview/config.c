/* A config write: each path with its old and new value, as the gateway's merge will come out. */
#include "approvals/preview/preview.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/json_path.h"
#include "base/scan.h"
#include "policies/decide.h"
#include "policies/merge.h"

#define MAX_REVISIONS 256
#define PATHS_IN_SUMMARY 3

static json_t *
look(const struct live_state *live, const char **method)
{
	*method = "config.get";
	return json_array_size(live->answers) == 0 ? json_object() : NULL;
}

static bool
holds(const json_t *value, const char *text)
{
	autobuf struct buf json = { 0 };

	if (value)
		json_append(&json, value);
	return slice_has(buf_slice(&json), slice_of(text));
}

/* A new array of the paths whose old value the gateway hides. */
static json_t *
hidden_paths(const json_t *changes)
{
	json_t *paths = json_array();
	json_t *change;
	size_t at;

	json_array_foreach (changes, at, change)
		if (holds(json_object_get(change, "before"), CONFIG_REDACTED))
			json_array_append(paths, json_object_get(change, "path"));
	return paths;
}

static bool
read_config(struct live_state *live, struct error *err)
{
	json_t *payload = json_array_get(live->answers, 0);
	json_t *hash = json_object_get(payload, "hash");
	json_auto_t *by_path = json_object();
	struct error why;
	json_t *change;
	size_t at;

	live->before = json_incref(config_of_answer(payload));
	if (!live->before)
		return error_as(err, REASON_NO_UPSTREAM, "the gateway did not give its config");
	live->after = config_after(live->before, json_slice(live->method), live->params, &why);
	if (!live->after)
		return error_as(err, REASON_BAD_REQUEST, "%s", why.text);

	json_auto_t *raw = config_raw(live->params, NULL);

	if (!preview_can_show(raw, err))
		return false;
	live->guard_key = "baseHash";
	live->guard = json_is_string(hash) ? json_incref(hash) : NULL;

	json_auto_t *changes = config_changes_since(payload, live->after);

	/* The changes, not the whole config: a write to other paths leaves the preview true. */
	json_array_foreach (changes, at, change)
		json_object_set(by_path, json_get_str(change, "path"), change);
	live_state_rest_on(live, TAKE(by_path));
	json_object_set(live->basis, "revision", live->guard);
	json_object_set_new(live->basis, "hidden", hidden_paths(changes));
	return true;
}

void
preview_note_write(const struct live_state *live, struct slice payload, json_t *revisions)
{
	const char *from = json_get_str(live->basis, "revision");
	struct slice to = scan_plain(scan_get(payload, "hash"));

	if (!from || !to.ptr || slice_is(to, from))
		return;
	if (json_object_size(revisions) >= MAX_REVISIONS)
		json_object_clear(revisions);
	json_object_set_new(revisions, from,
	                    json_pack("{so sO}", "to", json_text(to), "hidden",
	                              json_object_get(live->basis, "hidden")));
}

bool
config_secrets_unchanged(const struct live_state *live, const json_t *basis,
                         const json_t *revisions)
{
	const json_t *hidden = json_object_get(basis, "hidden");
	const char *revision = json_get_str(basis, "revision");

	if (json_array_size(hidden) == 0)
		return true;
	for (int steps = 0; revision && steps <= MAX_REVISIONS; steps++) {
		const json_t *write = json_object_get(revisions, revision);
		json_t *path;
		size_t at;

		if (slice_is(json_slice(live->guard), revision))
			return true;
		json_array_foreach (json_object_get(write, "hidden"), at, path)
			if (json_has_str(hidden, json_string_value(path)))
				return false;
		revision = json_get_str(write, "to");
	}
	return false;
}

static const json_t *
counterpart(const json_t *array, const json_t *entry, size_t index)
{
	json_t *other;
	size_t at;

	json_array_foreach (array, at, other)
		if (json_equal(json_object_get(other, "id"), json_object_get(entry, "id")))
			return other;
	return json_array_get(array, index);
}

static bool
is_hidden(const json_t *value)
{
	return slice_is(json_slice(value), CONFIG_REDACTED);
}

/* Whatever replaces a value that the gateway hides is a secret too, whatever its name. */
static void
hide_replacements(struct redactor *redactor, const json_t *before, json_t *value)
{
	struct slice text = json_slice(value);
	autobuf struct buf stand_in = { 0 };
	const char *key;
	json_t *member;
	size_t at;

	json_object_foreach (value, key, member)
		hide_replacements(redactor, json_object_get(before, key), member);
	json_array_foreach (value, at, member)
		hide_replacements(redactor, counterpart(before, member, at), member);
	if (!is_hidden(before) || text.len == 0 || is_hidden(value) ||
	    slice_starts(text, REDACTED_PREFIX) || slice_starts(text, "${"))
		return;
	redact_secret(redactor, &stand_in, text);
	json_string_set(value, buf_str(&stand_in));
}

/* A new object of an array's entries by id; NULL unless each has one of its own. */
static json_t *
by_id(const json_t *array)
{
	json_auto_t *entries = json_object();
	json_t *entry;
	size_t at;

	json_array_foreach (array, at, entry)
		if (json_get_str(entry, "id"))
			json_object_set(entries, json_get_str(entry, "id"), entry);
	return json_is_array(array) && json_object_size(entries) == json_array_size(array)
	           ? TAKE(entries)
	           : NULL;
}

/* The changes inside an array of entries that keep their places; NULL for any other value. */
static json_t *
entry_changes(const json_t *old, const json_t *now)
{
	json_auto_t *old_entries = by_id(old);
	json_auto_t *new_entries = by_id(now);
	json_t *entry;
	size_t at;

	json_array_foreach (old, at, entry)
		if (!json_equal(json_object_get(entry, "id"),
		                json_object_get(json_array_get(now, at), "id")))
			return NULL;
	return old_entries && new_entries ? config_changes(old_entries, new_entries) : NULL;
}

static void
show_change(struct page *page, json_t *rows, const char *path, const json_t *old, const json_t *now)
{
	json_t *row = page_change(rows, path, old, now);

	if (is_hidden(old))
		json_object_set_new(row, "old", json_string("(a secret)"));
	if (is_hidden(old) || slice_starts(json_slice(now), REDACTED_PREFIX))
		json_object_set_new(row, "secret", json_string(now ? "changed" : "removed"));
	warn_of_setting(page, path, old, now);
	warn_of_text(page, old, now);
}

static void
show_changes(struct page *page, json_t *rows, const char *parent, const json_t *changes)
{
	json_t *change;
	size_t at;

	json_array_foreach (changes, at, change) {
		autofree char *path = xasprintf("%s%s", parent, json_get_str(change, "path"));
		autofree char *prefix = xasprintf("%s[].", path);
		json_t *old = json_object_get(change, "before");
		json_t *now = json_object_get(change, "after");
		json_auto_t *inner = entry_changes(old, now);

		if (inner)
			show_changes(page, rows, prefix, inner);
		else
			show_change(page, rows, path, old, now);
	}
}

static void
show_kept_secrets(struct page *page, const json_t *raw)
{
	json_auto_t *leaves = config_changes(NULL, raw);
	json_t *fields = NULL;
	json_t *leaf;
	size_t at;

	json_array_foreach (leaves, at, leaf) {
		if (!is_hidden(json_object_get(leaf, "after")))
			continue;
		fields = fields ? fields : page_fields(page, "Secrets");
		page_field(fields, json_get_str(leaf, "path"), SLICE("unchanged"));
	}
}

static void
summarise(struct page *page, const json_t *changes)
{
	size_t count = json_array_size(changes);
	autobuf struct buf paths = { 0 };

	for (size_t i = 0; i < count && i < PATHS_IN_SUMMARY; i++)
		buf_printf(&paths, "%s%s", i ? ", " : "",
		           json_get_str(json_array_get(changes, i), "path"));
	if (count > PATHS_IN_SUMMARY)
		buf_printf(&paths, " and %zu more", count - PATHS_IN_SUMMARY);
	page_summary(page, "Change the config: %s", count ? buf_str(&paths) : "no value changes");
}

/* A new reference to the redacted params' raw, which it also rewrites without further secrets. */
static json_t *
hide_in_params(const struct live_state *live, struct page *page)
{
	json_t *raw = config_raw(page->params, NULL);
	size_t hidden = redactor_hidden(page->redactor);
	autobuf struct buf text = { 0 };

	if (!raw)
		return NULL;
	hide_replacements(page->redactor, live->before, raw);
	page->hidden += redactor_hidden(page->redactor) - hidden;
	json_append(&text, raw);
	json_object_set_new(page->params, "raw", json_text(buf_slice(&text)));
	return raw;
}

static void
show(const struct live_state *live, struct page *page)
{
	json_t *parsed = json_object_get(json_array_get(live->answers, 0), "parsed");
	json_auto_t *payload =
	    json_pack("{so* so*}", "sourceConfig", page_redact(page->redactor, live->before, NULL),
	              "parsed", page_redact(page->redactor, parsed, NULL));
	json_auto_t *after = page_redact(page->redactor, live->after, NULL);
	json_auto_t *raw = hide_in_params(live, page);
	json_auto_t *others = json_copy(page->params);

	hide_replacements(page->redactor, live->before, after);

	json_auto_t *changes = config_changes_since(payload, after);

	summarise(page, changes);
	if (json_array_size(changes) > 0)
		show_changes(page, page_changes(page, "Config"), "", changes);
	show_kept_secrets(page, raw);
	json_object_del(others, "raw");
	json_object_del(others, "baseHash");
	if (json_object_size(others) > 0)
		page_leaves(page_fields(page, "Other parameters"), "", others);
}

const struct previewer config_previewer = {
	.kind = "config",
	.changed = "the config has changed",
	.look = look,
	.read = read_config,
	.show = show,
};
