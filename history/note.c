#include "history/note.h"

#include "base/file.h"
#include "base/json_patch.h"
#include "base/path.h"

#define NOTE_FILE "harden.json"
#define NOTE_VERSION 1
#define MAX_NOTE ((size_t)1 << 20)

bool
note_leave(const char *home, const char *user, json_t *before, json_t *after, struct error *err)
{
	autofree char *path = path_join(home, NOTE_FILE);
	json_auto_t *note = json_pack("{sissso}", "version", NOTE_VERSION, "user", user, "patch",
	                              json_patch_between(before, after));
	autobuf struct buf text = { 0 };

	json_append(&text, note);
	/* Root may write it for another user's daemon. It holds only what hardening sets. */
	return file_replace(path, buf_slice(&text), 0644, err);
}

char *
note_take(const char *home, json_t *before, json_t *after)
{
	autofree char *path = path_join(home, NOTE_FILE);
	autobuf struct buf text = { 0 };
	struct error ignored;

	if (!file_read(path, MAX_NOTE, &text, &ignored))
		return NULL;

	json_auto_t *note = json_parse(buf_slice(&text), &ignored);
	json_auto_t *patch = json_patch_between(before, after);
	const char *user = json_get_str(note, "user");

	if (!user || json_get_int(note, "version", 0) != NOTE_VERSION ||
	    !json_equal(json_object_get(note, "patch"), patch) || unlink(path) != 0)
		return NULL;
	return xstrdup(user);
}
