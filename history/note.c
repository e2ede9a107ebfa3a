/*
 * The note is {version, user, steps}. A step has, under `from` and `to`, the paths that one write
 * changed. A value may be a secret, so each stands there as a keyed hash, or as null if absent.
 */
#include "history/note.h"

#include "base/file.h"
#include "base/json_patch.h"
#include "base/path.h"
#include "base/scan.h"
#include "policies/merge.h"

#define NOTE_FILE "harden.json"
#define NOTE_VERSION 2
#define MAX_NOTE ((size_t)1 << 20)
#define MAX_STEPS 16

static json_t *
hash_of(struct redactor *redactor, const json_t *value)
{
	autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
	autobuf struct buf hash = { 0 };

	redact_secret(redactor, &hash, slice_of(text));
	return json_text(buf_slice(&hash));
}

/* A new object of each leaf's hash by its path; true for one that the gateway hides. */
static json_t *
leaves_of(struct redactor *redactor, const json_t *config)
{
	json_auto_t *all = config_changes(NULL, config);
	json_t *leaves = json_object(), *leaf;
	size_t i;

	json_array_foreach (all, i, leaf)
		json_object_set_new(leaves, json_get_str(leaf, "path"),
		                    json_member_is(leaf, "after", CONFIG_REDACTED)
		                        ? json_true()
		                        : hash_of(redactor, json_object_get(leaf, "after")));
	return leaves;
}

/* The same, for a config as the history would keep it. */
static json_t *
kept_leaves_of(struct redactor *redactor, const json_t *config)
{
	CLEANUP(buf_wipe) struct buf plain = { 0 };
	CLEANUP(buf_wipe) struct buf redacted = { 0 };
	struct error ignored;

	json_append(&plain, config);
	if (!scan_check(buf_slice(&plain), &ignored))
		return json_object();
	redact_json(redactor, &redacted, buf_slice(&plain), &(struct redaction){ .whole = true });

	json_auto_t *kept = json_parse(buf_slice(&redacted), &ignored);

	return leaves_of(redactor, kept);
}

static json_t *
read_note(const char *path)
{
	autobuf struct buf text = { 0 };
	struct error ignored;
	json_auto_t *note = file_read(path, MAX_NOTE, &text, &ignored)
	                        ? json_parse(buf_slice(&text), &ignored)
	                        : NULL;

	return json_get_int(note, "version", 0) == NOTE_VERSION ? TAKE(note) : NULL;
}

bool
note_leave(const char *home, const char *user, json_t *before, json_t *after, struct error *err)
{
	struct error ignored;
	struct redactor *redactor = redactor_open(home, &ignored);

	/* No daemon starts without that key, and an undo must work even then. */
	if (!redactor)
		return true;

	json_auto_t *old = kept_leaves_of(redactor, before);
	json_auto_t *new = kept_leaves_of(redactor, after);
	autofree char *path = path_join(home, NOTE_FILE);
	json_auto_t *earlier = read_note(path);
	json_t *steps = json_array();
	json_auto_t *note =
	    json_pack("{sissso}", "version", NOTE_VERSION, "user", user, "steps", steps);
	autobuf struct buf text = { 0 };

	redactor_close(redactor);
	/* The daemon may not have looked since. */
	json_array_extend(steps, json_object_get(earlier, "steps"));
	json_array_append_new(steps, json_pack("{soso}", "from", json_patch_between(new, old), "to",
	                                       json_patch_between(old, new)));
	while (json_array_size(steps) > MAX_STEPS)
		json_array_remove(steps, 0);
	json_append(&text, note);
	/* Root may write it for another user's daemon. */
	return file_replace(path, buf_slice(&text), 0644, err);
}

/* False if the step started from other values: then someone else has written in between. */
static bool
replay(json_t *leaves, const json_t *step)
{
	const char *path;
	json_t *to;

	json_object_foreach (json_object_get(step, "to"), path, to) {
		const json_t *now = json_object_get(leaves, path) ?: json_null();

		/* It looks the same whatever it holds. config.secrets watches it. */
		if (json_is_true(now))
			continue;
		if (!json_equal(now, json_object_get(json_object_get(step, "from"), path)))
			return false;
		if (json_is_null(to))
			json_object_del(leaves, path);
		else
			json_object_set(leaves, path, to);
	}
	return true;
}

/* Always up to the last step, or an outsider could repeat an undo that harden has overruled. */
static bool
leads_to(const json_t *steps, size_t first, json_t *old, const json_t *new)
{
	json_auto_t *leaves = json_copy(old);

	for (size_t i = first; i < json_array_size(steps); i++)
		if (!replay(leaves, json_array_get(steps, i)))
			return false;
	return json_equal(leaves, new);
}

char *
note_take(const char *home, struct redactor *redactor, json_t *before, json_t *after)
{
	autofree char *path = path_join(home, NOTE_FILE);
	json_auto_t *note = read_note(path);
	const json_t *steps = json_object_get(note, "steps");
	const char *user = json_get_str(note, "user");

	if (!user)
		return NULL;

	json_auto_t *old = leaves_of(redactor, before);
	json_auto_t *new = leaves_of(redactor, after);

	/* The first steps may be ones that the daemon saw together with drift. */
	for (size_t first = 0; first < json_array_size(steps); first++)
		if (leads_to(steps, first, old, new))
			return unlink(path) == 0 ? xstrdup(user) : NULL;
	return NULL;
}
