/*
 * Finding the files that the gateway has no fixed name for: skills, notes and a few more. One call
 * at a time lists a folder, or reads a file whose stamp has changed. The plugin answers if it is
 * there, since it knows the time of change that no writer can set; otherwise the gateway does.
 */
#include <inttypes.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "base/path.h"
#include "history/state.h"

#define ENTRIES_A_PAGE 500
#define MAX_ENTRIES 20000
/* With an agent's id and a mark, it has to fit a table's key. */
#define MAX_PATH 300
/* A file that changed this lately can change again under the same stamp. */
#define FRESH_MS (2 * SECOND_MS)

struct walk {
	struct history *history;
	struct sweep *sweep; /* or NULL */
	char *target;
	const char *agent;
	bool only_notes;
	bool by_plugin;
	uint64_t first, number; /* of its first call, and of the one under way */

	json_t *entry; /* what that call is about */
	json_t *todo;
	json_t *found;  /* by path, when each entry changed */
	json_t *unread; /* the folders that could not be listed */
	json_t *drift;
	bool cut_off;
};

static const char *
path_of(const json_t *entry)
{
	return json_get_str(entry, "path") ?: "";
}

static bool
is_folder(const json_t *entry)
{
	return json_member_is(entry, "kind", "directory");
}

static int64_t
changed_at(const json_t *entry)
{
	return json_get_int(entry, "changedAtMs", json_get_int(entry, "updatedAtMs", 0));
}

static json_t *
stamp_of(const json_t *entry)
{
	if (imaxabs(clock_now() - changed_at(entry)) < FRESH_MS)
		return NULL;
	return json_pack("[O? O? O*]", json_object_get(entry, "size"),
	                 json_object_get(entry, "updatedAtMs"),
	                 json_object_get(entry, "changedAtMs"));
}

static void
restamp(struct history *history, const char *resource, json_t *stamp)
{
	struct error ignored;
	json_auto_t *head = head_load(history, resource, &ignored);

	if (json_object_get(head, "content"))
		observe(history, (struct sighting){ resource, json_object_get(head, "content"),
		                                    .stamp = stamp });
}

/* The gateway's stamps lack the last of the plugin's three numbers. */
static bool
is_unchanged(struct history *history, const char *resource, const json_t *entry)
{
	json_t *known = json_object_get(json_object_get(history->live, resource), "stamp");
	json_auto_t *stamp = stamp_of(entry);

	if (!known || !stamp)
		return false;
	for (size_t i = 0; i < json_array_size(known) && i < json_array_size(stamp); i++)
		if (!json_equal(json_array_get(known, i), json_array_get(stamp, i)))
			return false;
	if (json_array_size(stamp) > json_array_size(known))
		restamp(history, resource, stamp);
	return true;
}

/* Not as a passing fault, or an agent could hold up every restore with one such folder. */
static void
fail(struct walk *walk, const char *why)
{
	struct error err;

	error_set(&err, "%s/%s: %s", walk->agent, path_of(walk->entry), why);
	sweep_fail(walk->sweep, &err, true);
}

static void
add_entry(struct walk *walk, json_t *entry)
{
	struct slice path = slice_of(path_of(entry));
	autofree char *resource = xasprintf("%s/%s", walk->agent, path.ptr);
	bool notes = path_within(path.ptr, "memory");

	if (!(is_folder(entry) ? folder_is_listed(path) : path_is_listed(path)) ||
	    (walk->only_notes && !notes) || json_object_get(walk->found, path.ptr))
		return;
	if (path.len > MAX_PATH) {
		fail(walk, "a path in it is too long to keep");
		return;
	}
	json_object_set_new(walk->found, path.ptr, json_integer(changed_at(entry)));
	/* The notes come last, so that no number of them can hide a skill. */
	if (is_folder(entry) || !is_unchanged(walk->history, resource, entry))
		json_array_insert(
		    walk->todo, slice_is(path, "memory") ? 0 : json_array_size(walk->todo), entry);
}

/* An earlier release's plugin lists nothing, and stays loaded until the gateway restarts. */
static const char *
why_unlisted(const struct walk *walk)
{
	return *path_of(walk->entry) || !walk->by_plugin
	           ? "it cannot be listed"
	           : "the gateway's plugin cannot list it; if that is an earlier release's, run "
	             "`gatelatch harden` and restart the gateway";
}

static void
read_folder(struct walk *walk, const json_t *body, bool ok)
{
	const json_t *entries = json_object_get(body, "entries");
	int64_t next = json_get_int(body, "offset", 0) + (int64_t)json_array_size(entries);
	const char *path = path_of(walk->entry);
	json_t *entry;
	size_t i;

	/* A new agent has no workspace yet. */
	if (!*path &&
	    slice_is(json_slice(json_at(body, "details.type")), "workspace_path_not_found"))
		return;
	if (!ok || json_object_size(walk->found) > MAX_ENTRIES ||
	    json_get_int(body, "totalEntries", 0) > MAX_ENTRIES) {
		json_array_append_new(walk->unread, json_string(path));
		fail(walk, ok ? "there are too many files to keep" : why_unlisted(walk));
		return;
	}
	if (json_array_size(entries) > 0 && next < json_get_int(body, "totalEntries", 0))
		json_array_append_new(walk->todo,
		                      json_pack("{ss ss sI}", "path", path, "kind", "directory",
		                                "offset", (json_int_t)next));
	json_array_foreach (entries, i, entry)
		add_entry(walk, entry);
}

/* What is no text, or is too large, is known by its size and by its hash or time. */
static json_t *
content_of(struct walk *walk, const char *resource, const json_t *file)
{
	const json_t *text = json_object_get(file, "content");
	int64_t size = json_get_int(walk->entry, "size", 0);

	if (json_is_true(json_object_get(file, "missing")))
		return json_null();
	if (json_is_string(text) && !slice_is(json_slice(json_at(file, "encoding")), "base64"))
		return content_redact(walk->history, resource, text);
	if (json_get_str(file, "hash"))
		return json_sprintf(OMITTED_PREFIX "%" PRId64 ":sha256:%s]", size,
		                    json_get_str(file, "hash"));
	return json_sprintf(OMITTED_PREFIX "%" PRId64 ":modified:%" PRId64 "]", size,
	                    json_get_int(walk->entry, "updatedAtMs", 0));
}

static bool
see(struct walk *walk, const char *resource, json_t *content, json_t *stamp, int64_t time)
{
	return observe(walk->history,
	               (struct sighting){ resource, content, .stamp = stamp, .drift = walk->drift,
	                                  .writer = writer_of(walk->history, resource, time) });
}

static void
read_file(struct walk *walk, const json_t *body, bool ok)
{
	struct history *history = walk->history;
	autofree char *resource = xasprintf("%s/%s", walk->agent, path_of(walk->entry));
	const json_t *file = json_object_get(body, "file");
	json_auto_t *stamp = stamp_of(walk->entry);
	bool being_replaced =
	    !ok && !stamp &&
	    slice_is(json_slice(json_at(body, "details.type")), "workspace_file_not_found");

	if (being_replaced || !look_is_newest(history, resource, walk->number))
		return;

	json_auto_t *content = content_of(walk, resource, file);
	bool listed = json_object_get(history->listed, walk->target) || walk->only_notes;

	if (content &&
	    see(walk, resource, content, stamp,
	        json_get_int(file, "changedAtMs", changed_at(walk->entry))) &&
	    listed && path_is_note(file_path(resource)))
		history->env.noted(history->env.ctx, walk->agent, json_string_length(content));
}

/* When the nearest folder above it changed; -1 if that could not be listed. */
static int64_t
removed_at(const struct walk *walk, struct slice path)
{
	int64_t time = 0;

	for (size_t len = 0; len < path.len; len++) {
		autofree char *folder =
		    len == 0 || path.ptr[len] == '/' ? slice_dup(slice_head(path, len)) : NULL;

		if (folder && json_has_str(walk->unread, folder))
			return -1;
		if (folder)
			time = json_get_int(walk->found, folder, time);
	}
	return time;
}

static void
see_removals(struct walk *walk)
{
	json_auto_t *live = json_copy(walk->history->live);
	const char *resource;
	json_t *unused;

	json_object_foreach (live, resource, unused) {
		struct slice path = file_path(resource);

		if (!is_file(resource) || !slice_is(file_agent(resource), walk->agent) ||
		    !(walk->only_notes ? path_is_note(path) : path_is_listed(path)) ||
		    json_object_get(walk->found, path.ptr))
			continue;

		int64_t time = removed_at(walk, path);

		if (time >= 0 && look_is_newest(walk->history, resource, walk->first))
			see(walk, resource, json_null(), NULL, time);
	}
}

static void
finish(struct walk *walk)
{
	struct history *history = walk->history;
	bool again = !walk->sweep && json_is_true(json_object_get(history->walking, walk->target));

	if (!walk->cut_off)
		see_removals(walk);
	if (!walk->cut_off && !walk->only_notes && !json_has_str(walk->unread, ""))
		listed_save(history, walk->target);
	if (json_array_size(walk->drift) > 0)
		history->env.drifted(history->env.ctx, walk->drift);
	if (!walk->sweep)
		json_object_del(history->walking, walk->target);
	if (again)
		look_now(history, walk->target);
	history->looking--;
	sweep_release(walk->sweep);
	json_decref(walk->entry);
	json_decref(walk->todo);
	json_decref(walk->found);
	json_decref(walk->unread);
	json_decref(walk->drift);
	free(walk->target);
	free(walk);
}

static void ask_next(struct walk *walk);

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct walk *walk = ctx;
	bool answered = answer->status == ANSWER_OK || answer->status == ANSWER_ERROR;
	json_auto_t *body = answered ? json_parse(answer->body, NULL) : NULL;
	struct error err;

	walk->cut_off =
	    !body || walk->history->stopped || json_member_is(body, "code", "UNAVAILABLE");
	if (walk->cut_off) {
		error_as(&err, REASON_NO_UPSTREAM, "the workspace of %s could not be read",
		         walk->agent);
		sweep_fail(walk->sweep, &err, answer->status != ANSWER_NOT_SENT);
	} else if (is_folder(walk->entry)) {
		read_folder(walk, body, answer->status == ANSWER_OK);
	} else {
		read_file(walk, body, answer->status == ANSWER_OK);
	}
	if (walk->cut_off || json_array_size(walk->todo) == 0)
		finish(walk);
	else
		ask_next(walk);
}

static void
ask_next(struct walk *walk)
{
	const struct history_env *env = &walk->history->env;
	size_t last = json_array_size(walk->todo) - 1;
	/* One that attaches meanwhile may list nothing, and half a list would pass for whole. */
	bool plugin = walk->by_plugin && env->has_plugin(env->ctx);
	autobuf struct buf text = { 0 };

	json_decref(walk->entry);
	walk->entry = json_incref(json_array_get(walk->todo, last));
	json_array_remove(walk->todo, last);
	walk->number = ++walk->history->looks;

	bool folder = is_folder(walk->entry);
	const char *method = plugin ? (folder ? "workspace.files.list" : "workspace.files.get")
	                            : (folder ? "agents.workspace.list" : "agents.workspace.get");
	json_auto_t *params =
	    json_pack("{ss ss sO* so*}", "agentId", walk->agent, plugin ? "name" : "path",
	              path_of(walk->entry), "offset", json_object_get(walk->entry, "offset"),
	              "limit", folder ? json_integer(ENTRIES_A_PAGE) : NULL);

	json_append(&text, params);
	caller_call(plugin ? env->plugin : env->gateway,
	            (struct outcall){ method, buf_slice(&text), NATIVE_READ, on_answer, walk },
	            no_obstacle);
}

void
walk_start(struct history *history, struct sweep *sweep, const char *target)
{
	bool under_way = !sweep && json_object_get(history->walking, target);

	/* True asks the one that is under way to go round again. */
	if (!sweep)
		json_object_set_new(history->walking, target, json_boolean(under_way));
	if (under_way)
		return;

	struct walk *walk = NEW(struct walk);

	*walk = (struct walk){
		.history = history,
		.sweep = sweep,
		.target = xstrdup(target),
		.only_notes = slice_starts(slice_of(target), LOOK_NOTES),
		.by_plugin = history->env.has_plugin(history->env.ctx),
		.first = ++history->looks,
		.todo = json_pack("[{ss ss}]", "path", "", "kind", "directory"),
		.found = json_object(),
		.unread = json_array(),
		.drift = json_array(),
	};
	walk->agent = strchr(walk->target, ':') + 1;
	history->looking++;
	sweep_hold(sweep);
	ask_next(walk);
}
