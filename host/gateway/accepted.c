#include "host/gateway/accepted.h"

#include "base/env.h"
#include "base/file.h"
#include "base/path.h"
#include "host/gateway.h"
#include "host/gateway/needs.h"

#define ACCEPTED "accepted.json"
#define ASKED "asked.json"

char *
accepted_folder(const struct site *site)
{
	if (site->config)
		return path_join(site->config->home, "gateway");
	return path_join(env_value("HOME") ?: "/", ".local/state/gatelatch-gateway");
}

static json_t *
load(const char *folder, const char *name, struct error *err)
{
	autofree char *path = path_join(folder, name);
	autobuf struct buf text = { 0 };

	if (!file_read(path, 2 * OPENCLAW_MAX_FILE, &text, err))
		return NULL;

	json_t *value = json_parse(buf_slice(&text), err);

	if (!value)
		error_prefix(err, "check the gateway's config, and remove %s", path);
	return value;
}

static bool
save(const char *folder, const char *name, const json_t *value, struct error *err)
{
	autofree char *path = path_join(folder, name);
	autobuf struct buf text = { 0 };

	json_append(&text, value);
	return file_replace(path, buf_slice(&text), 0600, err);
}

bool
accepted_begin(const char *folder, json_t *needs, struct error *err)
{
	return save(folder, ACCEPTED, needs, err);
}

bool
accepted_exist(const char *folder)
{
	autofree char *path = path_join(folder, ACCEPTED);

	return access(path, F_OK) == 0 || errno != ENOENT;
}

static bool
is_accepted(json_t *accepted, const char *key)
{
	const char *read = need_of(key, "ro");
	const char *path = read ?: need_of(key, "rw");

	return json_object_get(accepted, key) || (path && needs_cover(accepted, "rw", path)) ||
	       (read && (needs_cover(accepted, "ro", read) || path_within(read, "/usr")));
}

json_t *
accepted_among(const char *folder, json_t *needs, struct error *err)
{
	json_auto_t *accepted = load(folder, ACCEPTED, err);
	json_auto_t *granted = json_object();
	json_auto_t *asked = json_array();
	struct error ignored;
	json_auto_t *before = load(folder, ASKED, &ignored);
	const char *key;
	json_t *value;

	if (!accepted)
		return NULL;
	json_object_foreach (needs, key, value)
		if (is_accepted(accepted, key))
			json_object_set(granted, key, value);
		else
			json_array_append_new(asked, json_string(key));
	return json_equal(asked, before) || save(folder, ASKED, asked, err) ? TAKE(granted) : NULL;
}

void
accepted_end(const char *folder)
{
	autofree char *path = path_join(folder, ACCEPTED);

	unlink(path);
}

json_t *
gateway_asked(const struct site *site, struct error *err)
{
	autofree char *folder = accepted_folder(site);
	json_t *asked = load(folder, ASKED, err);

	return asked || err->errnum != ENOENT ? asked : json_array();
}

bool
gateway_accept(const struct site *site, json_t *asked, struct error *err)
{
	autofree char *folder = accepted_folder(site);
	json_auto_t *accepted = load(folder, ACCEPTED, err);
	json_auto_t *none = json_array();

	for (size_t i = 0; i < json_array_size(asked); i++)
		json_object_set(accepted, json_string_value(json_array_get(asked, i)), none);
	return accepted && save(folder, ACCEPTED, accepted, err) && save(folder, ASKED, none, err);
}
