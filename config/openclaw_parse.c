/* A config's text and the files that it leads to. The static launcher can link this much. */
#include <ctype.h>

#include "base/file.h"
#include "base/json5.h"
#include "base/path.h"
#include "config/dotenv.h"
#include "config/openclaw.h"

#define INCLUDE "$include"
#define MAX_INCLUDE_DEPTH 10
/* Depth alone would let ten small files multiply into millions of reads. */
#define MAX_INCLUDES 256

static json_t *resolve(struct openclaw *oc, const char *file, json_t *value, unsigned depth,
                       struct error *err);

char *
openclaw_expand_home(const char *home, const char *path)
{
	if (strcmp(path, "~") == 0 || slice_starts(slice_of(path), "~/"))
		return xasprintf("%s%s", home, &path[1]);
	return xstrdup(path);
}

char *
openclaw_path(const struct openclaw *oc, const char *written)
{
	autofree char *expanded = openclaw_expand_home(oc->user_home, written);

	return path_join(oc->state, expanded);
}

json_t *
openclaw_files(const struct openclaw *oc)
{
	json_t *files = json_copy(oc->includes), *provider;
	const char *alias;

	json_object_foreach (json_at(oc->config, "secrets.providers"), alias, provider) {
		const char *written = json_get_str(provider, "path");
		autofree char *file = written ? openclaw_path(oc, written) : NULL;

		if (file)
			json_array_append_new(files, json_string_nocheck(file));
	}
	return files;
}

json_t *
openclaw_agents(const json_t *config)
{
	json_t *agents = json_object(), *entry;
	size_t i;

	json_object_update(agents, json_at(config, "agents.entries"));
	json_array_foreach (json_at(config, "agents.list"), i, entry) {
		autofree char *id = slice_dup(slice_trim(slice_of(json_get_str(entry, "id"))));

		for (char *at = id; *at; at++)
			*at = (char)tolower((unsigned char)*at);
		if (id[0] && !json_object_get(agents, id))
			json_object_set(agents, id, entry);
	}
	return agents;
}

/* Takes both references. Objects merge, arrays join, and otherwise the later value wins. */
static json_t *
merge(json_t *base, json_t *later)
{
	const char *key;
	json_t *value;

	if (json_is_array(base) && json_is_array(later)) {
		json_array_extend(base, later);
	} else if (json_is_object(base) && json_is_object(later)) {
		json_object_foreach (later, key, value)
			json_object_set_new(
			    base, key,
			    merge(json_incref(json_object_get(base, key)), json_incref(value)));
	} else {
		json_decref(base);
		return later;
	}
	json_decref(later);
	return base;
}

static json_t *
parse_file(struct openclaw *oc, const char *file, struct slice text, unsigned depth,
           struct error *err)
{
	json_auto_t *value = json5_parse(text, err);

	if (value)
		return resolve(oc, file, value, depth, err);
	if (slice_starts(text, "\xFF\xFE") || slice_starts(text, "\xFE\xFF"))
		error_set(err, "this is UTF-16, which OpenClaw cannot read; save it as UTF-8");
	error_wrap(err, "%s", file);
	return NULL;
}

static bool
is_same_file(const char *path, const char *real)
{
	autofree char *found = realpath(path, NULL);

	return found && strcmp(found, real) == 0;
}

static json_t *
include(struct openclaw *oc, const char *from, const json_t *name, unsigned depth,
        struct error *err)
{
	if (!json_is_string(name)) {
		error_set(err, "%s: " INCLUDE " takes a path or a list of paths", from);
		return NULL;
	}
	if (depth == MAX_INCLUDE_DEPTH || json_array_size(oc->includes) == MAX_INCLUDES) {
		error_set(err, "%s: too many " INCLUDE "s; does a file include itself?", from);
		return NULL;
	}

	autofree char *folder = path_parent(from);
	autofree char *file = path_join(folder, json_string_value(name));
	CLEANUP(buf_wipe) struct buf text = { 0 };

	if (oc->draft && is_same_file(file, oc->draft->path)) {
		buf_add(&text, oc->draft->text);
	} else if (!file_read(file, OPENCLAW_MAX_FILE, &text, err)) {
		err->errnum = 0;
		error_wrap(err, "%s: " INCLUDE, from);
		return NULL;
	}
	json_array_append_new(oc->includes, json_text(slice_of(file)));
	return parse_file(oc, file, buf_slice(&text), depth + 1, err);
}

static json_t *
resolve_object(struct openclaw *oc, const char *file, json_t *object, unsigned depth,
               struct error *err)
{
	json_t *names = json_object_get(object, INCLUDE), *member;
	size_t count = json_is_array(names) ? json_array_size(names) : names != NULL;
	json_auto_t *base = NULL;
	json_auto_t *own = json_object();
	const char *key;

	for (size_t i = 0; i < count; i++) {
		json_t *part = include(oc, file, json_array_get(names, i) ?: names, depth, err);

		if (!part)
			return NULL;
		base = merge(base, part);
	}
	json_object_foreach (object, key, member)
		if (strcmp(key, INCLUDE) != 0 &&
		    json_object_set_new(own, key, resolve(oc, file, member, depth, err)) != 0)
			return NULL;
	return base && json_object_size(own) == 0 ? TAKE(base) : merge(TAKE(base), TAKE(own));
}

/* A new reference to value with its includes in place. */
static json_t *
resolve(struct openclaw *oc, const char *file, json_t *value, unsigned depth, struct error *err)
{
	if (json_is_object(value))
		return resolve_object(oc, file, value, depth, err);
	if (!json_is_array(value))
		return json_incref(value);

	json_auto_t *items = json_array();

	for (size_t i = 0; i < json_array_size(value); i++)
		if (json_array_append_new(items,
		                          resolve(oc, file, json_array_get(value, i), depth, err)))
			return NULL;
	return TAKE(items);
}

static json_t *
load_dotenv(const char *state)
{
	autofree char *path = path_join(state, ".env");
	CLEANUP(buf_wipe) struct buf text = { 0 };
	struct error ignored;

	if (!file_read_text(path, OPENCLAW_MAX_FILE, &text, &ignored))
		return json_object();
	return dotenv_parse(buf_slice(&text));
}

static struct openclaw *
parse(const char *path, struct slice text, const char *state, const char *user_home,
      const struct openclaw_draft *draft, struct error *err)
{
	CLEANUP(openclaw_cleanup) struct openclaw *oc = NEW(struct openclaw);

	oc->path = path_absolute(path);
	oc->state = xstrdup(state);
	oc->user_home = xstrdup(user_home);
	oc->includes = json_array();
	oc->dotenv = load_dotenv(oc->state);
	buf_add(&oc->text, text);
	oc->draft = draft;
	oc->config = parse_file(oc, oc->path, buf_slice(&oc->text), 0, err);
	oc->draft = NULL;

	if (json_is_object(oc->config))
		return TAKE(oc);
	if (oc->config)
		error_set(err, "%s: OpenClaw's config must be an object", path);
	strcpy(err->reason, REASON_CONFIG);
	return NULL;
}

struct openclaw *
openclaw_parse_at(const char *path, struct slice text, const char *state, const char *user_home,
                  struct error *err)
{
	return parse(path, text, state, user_home, NULL, err);
}

struct openclaw *
openclaw_with(const struct openclaw *oc, const struct openclaw_draft *draft, struct error *err)
{
	struct slice text =
	    is_same_file(oc->path, draft->path) ? draft->text : buf_slice(&oc->text);

	return parse(oc->path, text, oc->state, oc->user_home, draft, err);
}

static void
openclaw_free(struct openclaw *oc)
{
	if (!oc)
		return;
	free(oc->path);
	free(oc->state);
	free(oc->user_home);
	buf_wipe(&oc->text);
	json_decref(oc->config);
	json_decref(oc->includes);
	json_decref(oc->dotenv);
	free(oc);
}

void
openclaw_cleanup(struct openclaw **oc)
{
	openclaw_free(*oc);
}
