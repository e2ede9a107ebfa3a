#include "host/harden/keys.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/file.h"
#include "base/home.h"
#include "base/json_path.h"
#include "base/path.h"
#include "host/harden/program.h"

#define SECTION "\ncredentials:\n"

/* The string that holds a skill's key: under `env` by that name, or else its apiKey. */
static json_t *
key_of(const json_t *openclaw, const char *skill, const char *variable)
{
	const json_t *entry = json_object_get(json_at(openclaw, "skills.entries"), skill);
	json_t *key = json_object_get(json_object_get(entry, "env"), variable);

	key = key ? key : json_object_get(entry, "apiKey");
	return json_is_string(key) ? key : NULL;
}

static bool
plan_one(json_t *moves, struct slice order, const json_t *openclaw, struct error *err)
{
	struct slice first = NO_SLICE, second = NO_SLICE;
	struct url url;

	if (!slice_split(&order, ':', &first) || !slice_split(&order, '=', &second) ||
	    !url_parse(order, &url))
		return error_as(err, REASON_USAGE,
		                "--move-key takes SKILL:VARIABLE=URL, as in "
		                "weather:WEATHER_KEY=https://api.example.com");
	autofree char *skill = slice_dup(first);
	autofree char *variable = slice_dup(second);
	json_t *key = key_of(openclaw, skill, variable);

	if (!key || slice_has(json_slice(key), SLICE("${")))
		return error_as(err, REASON_USAGE,
		                "skills.entries.%s has no key written out as env.%s or apiKey; add "
		                "one that is kept elsewhere under `credentials` yourself",
		                skill, variable);
	if (!slice_starts(json_slice(key), PLACEHOLDER_PREFIX))
		json_array_append_new(moves,
		                      json_pack("{ss so so ss si sO}", "name", skill, "variable",
		                                json_text(second), "url", json_text(order), "host",
		                                url.to.host, "port", url.to.port, "key", key));
	return true;
}

static void
add_entry(struct buf *out, const json_t *move)
{
	static const char *const members[] = { "url", "variable", "gateway", "frames" };
	const char *name = json_get_str(move, "name");

	buf_printf(out, "  %s: {", name);
	for (size_t i = 0; i < COUNT(members); i++) {
		if (!json_object_get(move, members[i]))
			continue;
		buf_printf(out, "%s: ", members[i]);
		emit_quoted(out, json_slice(json_object_get(move, members[i])));
		buf_puts(out, ", ");
	}
	buf_printf(out, "file: " CREDENTIALS_FOLDER "/%s}\n", name);
}

/* Adds lines, so that comments stay. Parsing the result refuses a bad name. */
static bool
edit_config(const json_t *moves, const struct config *ours, struct buf *out, struct error *err)
{
	autobuf struct buf old = { 0 };

	if (!config_text(ours->home, &old, err))
		return false;
	if (!strstr(buf_str(&old), SECTION))
		buf_puts(&old, "\n# Keys that the daemon adds to a jail's requests." SECTION);

	struct slice rest = slice_skip(slice_of(strstr(old.data, SECTION)), strlen(SECTION));

	buf_add(out, slice_head(buf_slice(&old), old.len - rest.len));
	for (size_t i = 0; i < json_array_size(moves); i++)
		add_entry(out, json_array_get(moves, i));
	buf_add(out, rest);

	CLEANUP(config_cleanup)
	struct config *edited = config_parse(ours->home, buf_slice(out), err);

	return edited || error_wrap(err, "no key was moved, since the config would not load");
}

bool
keys_check(const json_t *moves, const struct config *ours, struct error *err)
{
	autobuf struct buf trial = { 0 };
	struct stat home;

	if (json_array_size(moves) == 0)
		return true;
	if (!ours || stat(ours->home, &home) < 0 || home.st_uid != geteuid())
		return error_set(
		    err, "the daemon's state is another user's; as that user, add the key under "
		         "`credentials` in " CONFIG_FILE);
	for (size_t i = 0; i < json_array_size(moves); i++) {
		const char *name = json_get_str(json_array_get(moves, i), "name");

		if (credential_find(&ours->credentials, slice_of(name)))
			return error_set(
			    err,
			    "there is a credential %s already; to replace it, delete it "
			    "from " CONFIG_FILE ", and its file too",
			    name);
	}
	return edit_config(moves, ours, &trial, err);
}

json_t *
keys_plan(const json_t *orders, const json_t *openclaw, const struct config *ours,
          struct error *err)
{
	json_auto_t *moves = json_array();

	for (size_t i = 0; i < json_array_size(orders); i++)
		if (!plan_one(moves, json_slice(json_array_get(orders, i)), openclaw, err))
			return NULL;
	return keys_check(moves, ours, err) ? TAKE(moves) : NULL;
}

bool
keys_replace(const json_t *moves, json_t *own, struct error *err)
{
	for (size_t i = 0; i < json_array_size(moves); i++) {
		const json_t *move = json_array_get(moves, i);
		const char *skill = json_get_str(move, "name");
		json_t *key = key_of(own, skill, json_get_str(move, "variable"));
		autofree char *placeholder = xasprintf(PLACEHOLDER_PREFIX "%s", skill);

		if (!key)
			return error_set(
			    err, "the key of %s is in an included file; move it by hand", skill);
		json_string_set(key, placeholder);
	}
	return true;
}

bool
keys_store(const json_t *moves, const struct config *ours, struct error *err)
{
	if (json_array_size(moves) == 0)
		return true;
	autofree char *folder = path_join(ours->home, CREDENTIALS_FOLDER);
	autobuf struct buf text = { 0 };

	if (!edit_config(moves, ours, &text, err) || !folder_make(folder, 0700, err))
		return false;
	for (size_t i = 0; i < json_array_size(moves); i++) {
		const json_t *move = json_array_get(moves, i);
		autofree char *path = path_join(folder, json_get_str(move, "name"));

		if (!file_create(path, json_slice(json_object_get(move, "key")), 0600, err))
			return false;
	}
	return config_save(ours->home, buf_slice(&text), err);
}

/* One whose key was changed since it moved may be the only copy, and so stays. */
json_t *
keys_returning(const json_t *before, const json_t *after, const struct config *ours)
{
	json_t *names = json_array();
	struct error ignored;

	for (size_t i = 0; ours && i < ours->credentials.count; i++) {
		const struct credential *each = &ours->credentials.items[i];
		autofree char *placeholder = xasprintf(PLACEHOLDER_PREFIX "%s", each->name);
		CLEANUP(buf_wipe) struct buf key = { 0 };

		if (each->variable &&
		    slice_is(json_slice(key_of(before, each->name, each->variable)), placeholder) &&
		    credential_read(each, &key, &ignored) &&
		    slice_eq(json_slice(key_of(after, each->name, each->variable)),
		             buf_slice(&key)))
			json_array_append_new(names, json_string(each->name));
	}
	return names;
}

/* Each line that is indented further goes with its entry. One that is indented otherwise stays. */
static bool
drop(const json_t *names, const struct config *ours, struct error *err)
{
	json_auto_t *files = json_array();
	autobuf struct buf old = { 0 };
	autobuf struct buf text = { 0 };
	bool in_section = false, dropping = false;

	if (!config_text(ours->home, &old, err))
		return false;
	for (struct slice line, rest = buf_slice(&old); slice_split(&rest, '\n', &line);) {
		struct slice entry = slice_skip(line, 2), key = NO_SLICE;
		autofree char *name = slice_split(&entry, ':', &key) ? slice_dup(key) : NULL;
		bool comment = slice_trim(line).len == 0 || slice_starts(slice_trim(line), "#");

		if (!comment && !slice_starts(line, " "))
			in_section = slice_starts(line, "credentials:");
		if (!comment && !slice_starts(line, "   ")) {
			dropping = in_section && slice_starts(line, "  ") && name &&
			           json_has_str(names, name);
			if (dropping)
				json_array_append_new(
				    files,
				    json_sprintf("%s/" CREDENTIALS_FOLDER "/%s", ours->home, name));
		}
		if (comment || !dropping)
			buf_printf(&text, "%.*s%s", SLICE_ARG(line), rest.ptr ? "\n" : "");
	}
	if (!config_save(ours->home, buf_slice(&text), err))
		return false;
	for (size_t i = 0; i < json_array_size(files); i++)
		unlink(json_string_value(json_array_get(files, i)));
	return true;
}

bool
keys_drop(const json_t *names, const struct config *ours, struct error *err)
{
	struct stat home;

	if (json_array_size(names) == 0)
		return true;
	if (stat(ours->home, &home) < 0)
		return error_sys(err, "cannot find %s", ours->home);
	/* Root would otherwise leave a config that the daemon's user cannot read. */
	program_write_as(&(struct openclaw){ .path = ours->home, .owner = home.st_uid });

	bool dropped = drop(names, ours, err);

	program_write_as(NULL);
	return dropped;
}
