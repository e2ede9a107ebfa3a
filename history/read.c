/* Answering questions: which resources, which versions, and what differs. */
#include <inttypes.h>

#include "approvals/review.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "base/text.h"
#include "history/history.h"
#include "history/state.h"

/* The shortest start of a job's id that names it. */
#define MIN_ID_PREFIX 4

const char *
head_name(const json_t *head)
{
	return json_str_at(head, "latest.resource");
}

static bool
goes_by(const json_t *latest, const char *name)
{
	const char *resource = json_get_str(latest, "resource");
	struct slice id = slice_skip(slice_of(resource), strlen(JOB_PREFIX));
	struct slice wanted = slice_skip(slice_of(name), is_job(name) ? strlen(JOB_PREFIX) : 0);

	if (slice_is_nocase(slice_of(resource), name))
		return true;
	if (!is_job(resource))
		return is_file(resource) && slice_is_nocase(file_path(resource), name);
	return slice_eq(json_slice(json_object_get(latest, "name")), wanted) ||
	       (wanted.len >= MIN_ID_PREFIX && slice_eq(slice_head(id, wanted.len), wanted));
}

static json_t *
find_loosely(const struct history *history, const json_t *all, const char *name, struct error *err)
{
	struct nearest nearest = { .word = slice_of(name) };
	autobuf struct buf matches = { 0 };
	size_t count = 0, i;
	json_t *latest;

	json_array_foreach (all, i, latest) {
		const char *resource = json_get_str(latest, "resource");

		nearest_offer(&nearest, resource);
		if (goes_by(latest, name))
			buf_printf(&matches, "%s%s", count++ ? ", " : "", resource);
	}
	if (count == 1)
		return head_load(history, buf_str(&matches), err);
	if (count > 1)
		error_as(err, REASON_USAGE, "\"%s\" could be any of %s", name, buf_str(&matches));
	else if (nearest.best)
		error_as(err, REASON_NOT_FOUND, "\"%s\" has no history; did you mean %s?", name,
		         nearest.best);
	else
		error_as(err, REASON_NOT_FOUND,
		         "\"%s\" has no history; `gatelatch history` lists what has", name);
	return NULL;
}

json_t *
head_find(const struct history *history, const char *name, struct error *err)
{
	json_auto_t *head = head_load(history, name, err);

	if (!head || head_name(head))
		return TAKE(head);

	json_auto_t *all = latest_load(history, err);

	return all ? find_loosely(history, all, name, err) : NULL;
}

static int64_t
number_of(const json_t *head)
{
	return json_integer_value(json_at(head, "latest.version"));
}

json_t *
history_list(const struct history *history, struct error *err)
{
	json_t *all = latest_load(history, err), *latest;
	size_t i;

	json_array_foreach (all, i, latest) {
		json_t *state = json_object_get(history->live, json_get_str(latest, "resource"));

		json_object_set_new(latest, "drifted",
		                    json_boolean(json_is_true(json_object_get(state, "drifted"))));
	}
	return all;
}

json_t *
history_drift(const struct history *history, struct error *err)
{
	json_auto_t *all = history_list(history, err);
	json_auto_t *list = all ? json_array() : NULL;
	json_t *latest;
	size_t i;

	json_array_foreach (all, i, latest) {
		if (!json_is_true(json_object_get(latest, "drifted")))
			continue;

		json_auto_t *head = head_load(history, json_get_str(latest, "resource"), err);

		if (!head)
			return NULL;
		json_array_append_new(list, drift_describe(head));
	}
	return TAKE(list);
}

json_t *
history_versions(const struct history *history, const char *resource, int64_t from, int64_t limit,
                 struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);
	json_auto_t *list = head ? json_array() : NULL;

	for (int64_t number = from; number <= number_of(head) && number - from < limit; number++)
		if (json_array_append_new(list,
		                          version_load(history, head_name(head), number, err)))
			return NULL;
	return TAKE(list);
}

bool
history_is_at(const struct history *history, const char *resource, int64_t version,
              struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);

	return head &&
	       (number_of(head) == version ||
	        error_set(err, "%s has changed again; look at it once more", head_name(head)));
}

static bool
was_there(const json_t *version, int64_t time)
{
	int64_t since;

	return clock_parse(json_slice(json_object_get(version, "time")), &since) && since <= time;
}

int64_t
version_at(const struct history *history, const json_t *latest, int64_t time, struct error *err)
{
	int64_t number = json_get_int(latest, "version", 0);

	for (bool found = was_there(latest, time); !found && --number > 0;) {
		json_auto_t *version =
		    version_load(history, json_get_str(latest, "resource"), number, err);

		if (!version)
			return -1;
		found = was_there(version, time);
	}
	return number;
}

/* The number of the version that `which` means; 0 is the time before the first. -1 for none. */
static int64_t
choose(const struct history *history, const json_t *head, const char *which, struct error *err)
{
	uint64_t number;
	int64_t time;

	if (slice_to_u64(slice_of(which), &number)) {
		if (number <= (uint64_t)number_of(head))
			return (int64_t)number;
		error_as(err, REASON_NOT_FOUND, "there is no version %s; the latest is %" PRId64,
		         which, number_of(head));
		return -1;
	}
	if (clock_parse(slice_of(which), &time))
		return version_at(history, json_object_get(head, "latest"), time, err);
	error_as(err, REASON_USAGE,
	         "\"%s\" is not a version's number, a time, \"approved\" or \"current\"", which);
	return -1;
}

static json_t *
stored_version(const struct history *history, const json_t *head, const char *which,
               struct error *err)
{
	const char *resource = head_name(head);
	int64_t number = choose(history, head, which, err);
	json_auto_t *version =
	    number < 0 ? NULL : version_load(history, resource, number ?: 1, err);

	if (!version)
		return NULL;
	if (number == 0 && json_member_is(version, "origin", "baseline")) {
		error_as(err, REASON_NOT_FOUND,
		         "the history of %s only starts at %s, with version 1", resource,
		         json_get_str(version, "time"));
		return NULL;
	}
	if (number == 0)
		return json_pack("{sssisbsn}", "resource", resource, "version", 0, "deleted", true,
		                 "content");
	if (json_object_set_new(version, "content", content_load(history, version, err)) != 0)
		return NULL;
	return TAKE(version);
}

json_t *
version_find(const struct history *history, const json_t *head, const char *which,
             struct error *err)
{
	json_t *approved = json_object_get(head, "approved");

	/* After an approved edit of what had drifted, this is a state that never was live. */
	if (strcmp(which, "approved") == 0 && approved)
		return json_pack("{sssssO}", "resource", head_name(head), "version", which,
		                 "content", approved);
	if (strcmp(which, "approved") != 0 && strcmp(which, "current") != 0)
		return stored_version(history, head, which, err);

	json_t *latest = json_copy(json_object_get(head, "latest"));

	json_object_set(latest, "content", json_object_get(head, "content"));
	return latest;
}

json_t *
history_get(const struct history *history, const char *resource, const char *which,
            struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);
	json_t *version = head ? version_find(history, head, which, err) : NULL;
	autobuf struct buf text = { 0 };

	if (!version)
		return NULL;
	content_text(&text, json_object_get(version, "content"));
	json_object_set_new(version, "text", json_text(buf_slice(&text)));
	return version;
}

char *
default_version(const json_t *head)
{
	if (json_object_get(head, "approved"))
		return xstrdup("approved");
	return xasprintf("%" PRId64, number_of(head) - 1);
}

/* What came before a baseline is not known, so all of that is shown as new. */
static json_t *
diff_base(const struct history *history, const json_t *head, const char *which, struct error *err)
{
	json_t *version = version_find(history, head, which, err);

	if (version || strcmp(which, "0") != 0 || strcmp(err->reason, REASON_NOT_FOUND) != 0)
		return version;
	return json_pack("{sssisb}", "resource", head_name(head), "version", 0, "unknown", true);
}

json_t *
history_diff(const struct history *history, const char *resource, const char *from, const char *to,
             struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);

	if (!head)
		return NULL;

	autofree char *previous = default_version(head);
	json_auto_t *old = diff_base(history, head, from ?: previous, err);
	json_auto_t *new = old ? version_find(history, head, to ?: "current", err) : NULL;

	if (!new)
		return NULL;

	json_t *diff =
	    content_diff(json_object_get(old, "content"), json_object_get(new, "content"));

	json_object_del(old, "content");
	json_object_del(new, "content");
	return json_pack("{sssOsOso}", "resource", head_name(head), "from", old, "to", new, "diff",
	                 diff);
}
