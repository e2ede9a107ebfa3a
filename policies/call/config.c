/* A write to OpenClaw's config, as the leaves that it touches. */
#include "policies/call/config.h"

#include <ctype.h>

#include "base/json_input.h"
#include "policies/call/call.h"
#include "policies/merge.h"

#define PATH_MAX_LEN (SCOPE_MAX_LEN - sizeof("config:write:"))
#define CONTROL_UI_NOTE "control-ui prefs sync"
#define ESCAPE_LEN (sizeof("%20") - 1)

/* "${NAME}" anywhere, or "$NAME" alone, is replaced from the gateway's environment. */
static bool
names_variable(struct slice text)
{
	text = slice_trim(text);
	if (slice_has(text, SLICE("${")))
		return true;
	for (size_t i = 1; i < text.len; i++) {
		unsigned char c = (unsigned char)text.ptr[i];

		if (!isupper(c) && c != '_' && (i == 1 || !isdigit(c)))
			return false;
	}
	return text.len > 1 && text.ptr[0] == '$';
}

/* key is NULL for an item of an array. */
static void
read_value(struct call *call, const char *key, json_t *value)
{
	const struct catalog *catalog = call->policy->catalog;
	struct slice text = json_slice(value);
	const char *inner_key;
	json_t *inner;

	/* An included file can say anything, and no one has seen it. */
	if (key && strcmp(key, "$include") == 0)
		call_add(call, catalog->unguard);
	/* A reference to a secret sends it wherever its neighbours point. */
	if (names_variable(text) || (key && strcmp(key, "source") == 0 &&
	                             (slice_is(text, "env") || slice_is(text, "file") ||
	                              slice_is(text, "exec") || slice_is(text, "store"))))
		call_add(call, catalog->secrets);
	for (size_t i = 0; i < json_array_size(value); i++)
		read_value(call, NULL, json_array_get(value, i));
	json_object_foreach (value, inner_key, inner)
		read_value(call, inner_key, inner);
}

/* In a path, a space of any kind is spelt with escapes. */
static struct slice
unpadded(struct slice key)
{
	while (key.len > ESCAPE_LEN && key.ptr[0] == '%')
		key = slice_skip(key, ESCAPE_LEN);
	while (key.len > ESCAPE_LEN && key.ptr[key.len - ESCAPE_LEN] == '%')
		key.len -= ESCAPE_LEN;
	return key;
}

/* The gateway trims and lowers the id of a plugin or an agent, and merges the entries that meet. */
static const char *
path_of(const json_t *change, struct buf *out)
{
	const char *path = json_get_str(change, "path");
	struct slice rest = slice_of(path);
	struct slice section;
	struct slice id;

	if (!slice_starts(rest, "plugins.entries.") && !slice_starts(rest, "agents.entries."))
		return path;
	(void)slice_split(&rest, '.', &section);
	rest = slice_skip(rest, strlen("entries."));
	(void)slice_split(&rest, '.', &id);
	id = unpadded(id);
	buf_printf(out, "%.*s.entries.", SLICE_ARG(section));
	for (size_t i = 0; i < id.len; i++) {
		bool escaped = (i > 0 && id.ptr[i - 1] == '%') || (i > 1 && id.ptr[i - 2] == '%');

		buf_putc(out, (char)(escaped ? id.ptr[i] : tolower((unsigned char)id.ptr[i])));
	}
	if (rest.len > 0)
		buf_printf(out, ".%.*s", SLICE_ARG(rest));
	return buf_str(out);
}

static bool
read_known(struct call *call, const struct group *known, const json_t *change)
{
	autobuf struct buf text = { 0 };

	call_add_all(call, &known->effects);
	if (known->own.count > 0)
		json_append(&text, change);
	return call_read_cases(call, &known->own, buf_slice(&text));
}

/* Where another effect's resource is an agent, a config path could be about any. */
static bool
read_change(struct call *call, const json_t *change)
{
	const struct index *known = &call->policy->catalog->config_paths;
	autobuf struct buf scratch = { 0 };
	const char *path = path_of(change, &scratch);
	const char *dot = strrchr(path, '.');
	struct scope wanted = { SLICE("config:write"), slice_of(path) };

	for (size_t i = 0; i < known->count; i++) {
		if (scope_covers((struct scope){ wanted.name, known->items[i].name }, wanted) &&
		    !read_known(call, known->items[i].group, change))
			return false;
	}
	if (strstr(path, "$include"))
		call_add(call, call->policy->catalog->unguard);
	read_value(call, dot ? &dot[1] : path, json_object_get(change, "after"));
	return true;
}

const char *
config_effect_beyond(const struct policy *policy, const json_t *change, const char *effects)
{
	const struct index *known = &policy->catalog->config_paths;
	autobuf struct buf scratch = { 0 };
	struct scope wanted = { SLICE("config:write"), slice_of(path_of(change, &scratch)) };

	for (size_t i = 0; i < known->count; i++) {
		const struct effect_list *list = &known->items[i].group->effects;

		if (!scope_covers((struct scope){ wanted.name, known->items[i].name }, wanted))
			continue;
		for (size_t j = 0; j < list->count; j++)
			if (!effects_name(effects, list->items[j]->name.ptr))
				return list->items[j]->name.ptr;
	}
	return NULL;
}

static bool
add_paths(struct call *call, const json_t *changes, json_t *seen)
{
	for (size_t i = 0; i < json_array_size(changes); i++) {
		autobuf struct buf scratch = { 0 };
		const char *path = path_of(json_array_get(changes, i), &scratch);

		if (strlen(path) > PATH_MAX_LEN)
			return call_malformed(call, "the config path ", slice_of(path),
			                      "... is too long");
		if (!json_object_get(seen, path))
			buf_printf(&call->paths, "%s ", path);
		json_object_set_new(seen, path, json_true());
	}
	return true;
}

/* The record's resource: the deepest path that all the leaves lie beneath. */
static void
name_resource(struct call *call)
{
	struct slice rest = buf_slice(&call->paths);
	struct slice common = NO_SLICE;
	struct slice path;

	while (slice_split(&rest, ' ', &path) && path.len > 0) {
		if (!common.ptr)
			common = path;
		while (common.len > 0 && (!slice_eq(common, slice_head(path, common.len)) ||
		                          (path.len > common.len && path.ptr[common.len] != '.')))
			common.len--;
	}
	VERDICT_SET(call->verdict->resource, common);
}

/* After its next restart, the gateway tells a session of its last patch, with the note. */
static bool
speaks(const json_t *params)
{
	const json_t *note = json_object_get(params, "note");

	return json_object_get(params, "sessionKey") ||
	       json_object_get(params, "deliveryContext") ||
	       (note && !slice_is(json_slice(note), CONTROL_UI_NOTE));
}

/* A patch within a path such as ui.prefs has that path's effect, for a token that may have it. */
static void
read_instead(struct call *call)
{
	const struct index *known = &call->policy->catalog->config_paths;
	struct scope all = { SLICE("config:write"), slice_of(call->verdict->resource) };

	for (size_t i = 0; i < known->count && all.resource.len > 0; i++) {
		const struct effect *instead = known->items[i].group->instead.items[0];

		if (instead &&
		    scope_covers((struct scope){ all.name, known->items[i].name }, all) &&
		    scopes_cover(call->request->scopes, (struct scope){ instead->scope }))
			call->effects[0] = instead;
	}
}

/* A new reference to the leaves that would change; NULL with a denial. */
static json_t *
fetch_changes(struct call *call, const json_t *params, json_t *raw)
{
	struct slice answer;
	struct error err;

	if (!call_fetch_snapshot(call, &answer))
		return NULL;

	json_auto_t *payload = json_parse(answer, &err);
	const json_t *before = config_of_answer(payload);

	if (!before) {
		verdict_deny(call->verdict, REASON_NO_UPSTREAM, "facts",
		             "the gateway did not show its config; run `openclaw doctor`");
		return NULL;
	}

	json_auto_t *after =
	    call->group->config == WRITES_PATCH
	        ? config_merge(before, raw, json_object_get(params, "replacePaths"))
	        : json_incref(raw);

	return config_changes_since(payload, after);
}

/*
 * A patch needs the scope for each leaf that it names, changed or not, so that it cannot be used to
 * guess at values. Only a changed leaf has further effects. A whole config needs the whole scope.
 */
bool
call_read_config(struct call *call)
{
	struct error err = { .text = "params are missing" };

	if (!call_plausible(call))
		return true;

	json_auto_t *params =
	    call->request->params.ptr ? json_parse_input(call->request->params, &err) : NULL;
	json_auto_t *raw = params ? config_raw(params, &err) : NULL;

	if (!raw)
		return verdict_deny(call->verdict, REASON_BAD_REQUEST, "catalog", "%.*s: %s",
		                    SLICE_ARG(call->request->method), err.text);

	json_auto_t *seen = json_object();
	json_auto_t *named = call->group->config == WRITES_PATCH ? config_changes(NULL, raw) : NULL;
	json_auto_t *changes =
	    add_paths(call, named, seen) ? fetch_changes(call, params, raw) : NULL;

	if (!changes || !add_paths(call, changes, seen))
		return false;
	for (size_t i = 0; i < json_array_size(changes); i++) {
		if (!read_change(call, json_array_get(changes, i)))
			return false;
	}
	name_resource(call);
	if (call->group->config == WRITES_PATCH && !speaks(params))
		read_instead(call);
	return true;
}
