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

static bool
goes_by(const char *resource, const json_t *head, const char *name)
{
	struct slice rest = slice_of(resource), wanted = slice_of(name), agent;

	if (slice_is_nocase(rest, name))
		return true;
	if (!is_job(resource))
		return slice_split(&rest, '/', &agent) && slice_is_nocase(rest, name);
	if (is_job(name))
		wanted = slice_skip(wanted, strlen(JOB_PREFIX));
	rest = slice_skip(rest, strlen(JOB_PREFIX));
	return slice_eq(json_slice(json_at(head, "latest.name")), wanted) ||
	       (wanted.len >= MIN_ID_PREFIX && slice_eq(slice_head(rest, wanted.len), wanted));
}

const char *
resource_find(const struct history *history, const char *name, struct error *err)
{
	struct nearest nearest = { .word = slice_of(name) };
	autobuf struct buf matches = { 0 };
	const char *resource, *found = NULL;
	size_t count = 0;
	json_t *head;

	resource = json_str_at(json_object_get(history->heads, name), "latest.resource");
	if (resource)
		return resource;
	json_object_foreach (history->heads, resource, head) {
		if (!json_object_get(head, "latest"))
			continue;
		nearest_offer(&nearest, resource);
		if (goes_by(resource, head, name)) {
			found = resource;
			buf_printf(&matches, "%s%s", count++ ? ", " : "", resource);
		}
	}
	if (count == 1)
		return found;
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

static int
compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A new array of what describe gives for each head, by name; it may skip one with NULL. */
static json_t *
each_head(const struct history *history, json_t *(*describe)(const json_t *head))
{
	autofree const char **names = xcalloc(json_object_size(history->heads) + 1, sizeof(*names));
	json_t *list = json_array(), *head;
	const char *resource;
	size_t count = 0;

	json_object_foreach (history->heads, resource, head)
		names[count++] = resource;
	qsort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count; i++) {
		json_t *item = describe(json_object_get(history->heads, names[i]));

		if (item)
			json_array_append_new(list, item);
	}
	return list;
}

static json_t *
describe_latest(const json_t *head)
{
	json_t *latest = json_copy(json_object_get(head, "latest"));

	if (latest)
		json_object_set_new(latest, "drifted",
		                    json_boolean(json_object_get(head, "approved")));
	return latest;
}

static json_t *
describe_if_drifted(const json_t *head)
{
	return json_object_get(head, "approved") ? drift_describe(head) : NULL;
}

json_t *
history_list(const struct history *history)
{
	return each_head(history, describe_latest);
}

json_t *
history_drift(const struct history *history)
{
	return each_head(history, describe_if_drifted);
}

json_t *
history_versions(const struct history *history, const char *resource, struct error *err)
{
	resource = resource_find(history, resource, err);
	return resource ? versions_load(history, resource, err) : NULL;
}

bool
history_is_at(const struct history *history, const char *resource, int64_t version,
              struct error *err)
{
	resource = resource_find(history, resource, err);
	if (!resource)
		return false;

	const json_t *latest = json_at(json_object_get(history->heads, resource), "latest.version");

	return json_integer_value(latest) == version ||
	       error_set(err, "%s has changed again; look at it once more", resource);
}

/* The number of the version that `which` means; 0 is the time before the first. -1 for none. */
static int64_t
choose(const json_t *versions, const char *which, struct error *err)
{
	int64_t count = (int64_t)json_array_size(versions), at, time;
	uint64_t number;

	if (slice_to_u64(slice_of(which), &number)) {
		if (number <= (uint64_t)count)
			return (int64_t)number;
		error_as(err, REASON_NOT_FOUND, "there is no version %s; the latest is %" PRId64,
		         which, count);
		return -1;
	}
	if (!clock_parse(slice_of(which), &at)) {
		error_as(err, REASON_USAGE,
		         "\"%s\" is not a version's number, a time, \"approved\" or \"current\"",
		         which);
		return -1;
	}
	for (; count > 0; count--) {
		const json_t *version = json_array_get(versions, (size_t)count - 1);

		if (clock_parse(json_slice(json_object_get(version, "time")), &time) && time <= at)
			break;
	}
	return count;
}

static json_t *
stored_version(const struct history *history, const char *resource, const char *which,
               struct error *err)
{
	json_auto_t *versions = versions_load(history, resource, err);
	int64_t number = versions ? choose(versions, which, err) : -1;
	const json_t *first = json_array_get(versions, 0);

	if (number < 0)
		return NULL;
	if (number == 0 && slice_is(json_slice(json_object_get(first, "origin")), "baseline")) {
		error_as(err, REASON_NOT_FOUND,
		         "the history of %s only starts at %s, with version 1", resource,
		         json_get_str(first, "time"));
		return NULL;
	}
	if (number == 0)
		return json_pack("{sssisbsn}", "resource", resource, "version", 0, "deleted", true,
		                 "content");

	json_t *version = json_array_get(versions, (size_t)number - 1);

	if (json_object_set_new(version, "content", content_load(history, version, err)) != 0)
		return NULL;
	return json_incref(version);
}

static json_t *
find_version(const struct history *history, const char *resource, const char *which,
             struct error *err)
{
	const json_t *head = json_object_get(history->heads, resource);
	json_t *approved = json_object_get(head, "approved");

	/* After an approved edit of what had drifted, this is a state that never was live. */
	if (strcmp(which, "approved") == 0 && approved)
		return json_pack("{sssssO}", "resource", resource, "version", which, "content",
		                 approved);
	if (strcmp(which, "approved") != 0 && strcmp(which, "current") != 0)
		return stored_version(history, resource, which, err);

	json_t *latest = json_copy(json_object_get(head, "latest"));

	json_object_set(latest, "content", json_object_get(head, "content"));
	return latest;
}

json_t *
history_get(const struct history *history, const char *resource, const char *which,
            struct error *err)
{
	resource = resource_find(history, resource, err);

	json_t *version = resource ? find_version(history, resource, which, err) : NULL;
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
	return xasprintf("%" PRId64,
	                 json_get_int(json_object_get(head, "latest"), "version", 1) - 1);
}

json_t *
history_diff(const struct history *history, const char *resource, const char *from, const char *to,
             struct error *err)
{
	resource = resource_find(history, resource, err);
	if (!resource)
		return NULL;

	autofree char *previous = default_version(json_object_get(history->heads, resource));
	json_auto_t *old = find_version(history, resource, from ?: previous, err);
	json_auto_t *new = old ? find_version(history, resource, to ?: "current", err) : NULL;

	if (!new)
		return NULL;

	json_t *diff =
	    content_diff(json_object_get(old, "content"), json_object_get(new, "content"));

	json_object_del(old, "content");
	json_object_del(new, "content");
	return json_pack("{sssOsOso}", "resource", resource, "from", old, "to", new, "diff", diff);
}
