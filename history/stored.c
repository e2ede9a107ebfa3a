/* The history's tables of JSON. Memory holds no version and no content. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/scan.h"
#include "history/state.h"

#define MAX_VERSION INT64_C(9999999999)

#define TABLE_HEADS "history.heads"       /* by resource */
#define TABLE_VERSIONS "history.versions" /* by version_key */
#define TABLE_CLAIMS "history.claims"     /* by id */
#define TABLE_FLAGS "history.flags"       /* by a look's target */

static void
put(const struct history *history, struct change *change, const char *table, const char *key,
    const json_t *value)
{
	autobuf struct buf text = { 0 };

	buf_printf(&text, "{\"v\":%d,\"value\":", ROW_VERSION);
	json_append(&text, value);
	buf_putc(&text, '}');
	row_put(history, change, table, key, buf_slice(&text));
}

static bool
is_version(const json_t *version, struct slice resource)
{
	int64_t number = json_get_int(version, "version", 0);
	const char *named = json_get_str(version, "resource");

	return named && slice_is(resource, named) && json_get_str(version, "time") &&
	       json_get_str(version, "origin") && number > 0 && number <= MAX_VERSION;
}

static bool
is_content(const char *resource, const json_t *content)
{
	return json_is_null(content) ||
	       (is_file(resource) ? json_is_string(content) : json_is_object(content));
}

static bool
is_head(const char *resource, const json_t *head)
{
	const json_t *latest = json_object_get(head, "latest");
	const json_t *content = json_object_get(head, "content");
	const json_t *approved = json_object_get(head, "approved");

	if (!latest)
		return json_is_null(content) && !approved;
	return is_version(latest, slice_of(resource)) && is_content(resource, content) &&
	       (!approved || is_content(resource, approved));
}

static json_t *
head_parse(const char *resource, struct slice text, struct error *err)
{
	json_auto_t *head = row_unwrap(text, err);

	return head && (is_head(resource, head) || row_damaged(slice_of(resource), err))
	           ? TAKE(head)
	           : NULL;
}

static void
note_live(const struct history *history, const char *resource, json_t *head)
{
	bool drifted = json_object_get(head, "approved");

	if (drifted || !json_is_null(json_object_get(head, "content")))
		json_object_set_new(history->live, resource,
		                    json_pack("{sO*sb}", "stamp", json_object_get(head, "stamp"),
		                              "drifted", drifted));
	else
		json_object_del(history->live, resource);
}

static bool
add_head(void *history, struct slice key, struct slice text, struct error *err)
{
	autofree char *resource = slice_dup(key);
	json_auto_t *head = head_parse(resource, text, err);

	if (head)
		note_live(history, resource, head);
	return head != NULL;
}

static bool
add_flag(void *listed, struct slice key, UNUSED struct slice text, UNUSED struct error *err)
{
	json_object_setn_new(listed, key.ptr, key.len, json_true());
	return true;
}

bool
heads_open(struct history *history, struct error *err)
{
	return store_each(history->env.store, TABLE_HEADS, SLICE(""), add_head, history, err) &&
	       store_each(history->env.store, TABLE_FLAGS, SLICE(""), add_flag, history->listed,
	                  err);
}

json_t *
head_load(const struct history *history, const char *resource, struct error *err)
{
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!row_get(history, TABLE_HEADS, resource, &text, &found, err))
		return NULL;
	return found ? head_parse(resource, buf_slice(&text), err) : json_object();
}

void
head_save(const struct history *history, const char *resource, json_t *head, struct change *change)
{
	note_live(history, resource, head);
	put(history, change, TABLE_HEADS, resource, head);
}

/* It leaves the content unparsed, which is nearly all of a head. */
static bool
add_latest(void *list, struct slice key, struct slice text, struct error *err)
{
	struct slice latest = scan_get(scan_get(text, "value"), "latest");
	json_t *version = latest.ptr ? json_parse(latest, err) : NULL;

	return !latest.ptr || (json_array_append_new(list, version) == 0 &&
	                       (is_version(version, key) || row_damaged(key, err)));
}

static json_t *
load_all(const struct history *history, const char *table, store_each_fn *add, struct error *err)
{
	json_auto_t *items = json_array();

	return store_each(history->env.store, table, SLICE(""), add, items, err) ? TAKE(items)
	                                                                         : NULL;
}

json_t *
latest_load(const struct history *history, struct error *err)
{
	return load_all(history, TABLE_HEADS, add_latest, err);
}

void
listed_save(struct history *history, const char *target)
{
	struct change change = { 0 };

	if (json_object_get(history->listed, target))
		return;
	json_object_set_new(history->listed, target, json_true());
	put(history, &change, TABLE_FLAGS, target, json_true());
	history_commit(history, &change);
}

char *
version_key(const char *resource, int64_t number)
{
	return xasprintf("%s %010" PRId64, resource, number);
}

void
version_save(const struct history *history, const json_t *version, struct change *change)
{
	autofree char *key =
	    version_key(json_get_str(version, "resource"), json_get_int(version, "version", 0));

	put(history, change, TABLE_VERSIONS, key, version);
}

json_t *
version_load(const struct history *history, const char *resource, int64_t number, struct error *err)
{
	autofree char *key = version_key(resource, number);
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!row_get(history, TABLE_VERSIONS, key, &text, &found, err))
		return NULL;

	json_auto_t *version = row_unwrap(buf_slice(&text), err);

	if (is_version(version, slice_of(resource)) &&
	    json_get_int(version, "version", 0) == number)
		return TAKE(version);
	row_damaged(slice_of(key), err);
	return NULL;
}

void
claim_save(const struct history *history, const json_t *what, struct change *change)
{
	put(history, change, TABLE_CLAIMS, json_get_str(what, "id"), what);
}

void
claim_forget(const json_t *what, struct change *change)
{
	change_delete(change, TABLE_CLAIMS, slice_of(json_get_str(what, "id")));
}

static bool
add_claim(void *claims, struct slice key, struct slice text, struct error *err)
{
	json_t *what = row_unwrap(text, err);

	return json_array_append_new(claims, what) == 0 &&
	       (json_get_str(what, "id") || row_damaged(key, err));
}

json_t *
claims_load(const struct history *history, struct error *err)
{
	return load_all(history, TABLE_CLAIMS, add_claim, err);
}
