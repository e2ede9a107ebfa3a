/* The history's tables. Each value is JSON with a "v". */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/crypto.h"
#include "history/state.h"

#define STORED_VERSION 1
#define MAX_VERSION INT64_C(9999999999)

#define TABLE_HEADS "history.heads"       /* by resource */
#define TABLE_VERSIONS "history.versions" /* by resource, a space, and ten digits */
#define TABLE_CONTENT "history.content"   /* by hash */
#define TABLE_CLAIMS "history.claims"     /* by id */
#define TABLE_FLAGS "history.flags"

static void
put(struct change *change, const char *table, const char *key, const json_t *value)
{
	autobuf struct buf text = { 0 };

	buf_printf(&text, "{\"v\":%d,\"value\":", STORED_VERSION);
	json_append(&text, value);
	buf_putc(&text, '}');
	change_put(change, table, slice_of(key), buf_slice(&text));
}

static json_t *
unwrap(struct slice text, struct error *err)
{
	json_auto_t *stored = json_parse(text, err);
	json_t *value = json_object_get(stored, "value");

	if (value && json_get_int(stored, "v", 0) == STORED_VERSION)
		return json_incref(value);
	error_set(err, "the store's history is damaged, or from a newer gatelatch");
	return NULL;
}

static bool
damaged(struct slice key, struct error *err)
{
	return error_set(err, "the store's history of \"%.*s\" is damaged; restore a backup",
	                 SLICE_ARG(key));
}

static bool
is_version(const json_t *version)
{
	int64_t number = json_get_int(version, "version", 0);

	return json_get_str(version, "resource") && json_get_str(version, "time") && number > 0 &&
	       number <= MAX_VERSION;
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
	return is_version(latest) && strcmp(json_get_str(latest, "resource"), resource) == 0 &&
	       is_content(resource, content) && (!approved || is_content(resource, approved));
}

static bool
add_head(void *heads, struct slice key, struct slice text, struct error *err)
{
	json_auto_t *head = unwrap(text, err);
	autofree char *resource = slice_dup(key);

	return head && ((is_head(resource, head) && json_object_set(heads, resource, head) == 0) ||
	                damaged(key, err));
}

static bool
add_version(void *versions, struct slice key, struct slice text, struct error *err)
{
	json_t *version = unwrap(text, err);

	return json_array_append_new(versions, version) == 0 &&
	       (is_version(version) || damaged(key, err));
}

static bool
add_claim(void *claims, struct slice key, struct slice text, struct error *err)
{
	json_t *what = unwrap(text, err);

	return json_array_append_new(claims, what) == 0 &&
	       (json_get_str(what, "id") || damaged(key, err));
}

static json_t *
load_all(const struct history *history, const char *table, const char *prefix, store_each_fn *add,
         struct error *err)
{
	json_auto_t *items = json_array();

	return store_each(history->env.store, table, slice_of(prefix), add, items, err)
	           ? TAKE(items)
	           : NULL;
}

bool
heads_load(struct history *history, struct error *err)
{
	autobuf struct buf ignored = { 0 };

	return store_each(history->env.store, TABLE_HEADS, SLICE(""), add_head, history->heads,
	                  err) &&
	       store_get(history->env.store, TABLE_FLAGS, SLICE(LOOK_JOBS), &ignored,
	                 &history->jobs_known, err);
}

void
head_save(const struct history *history, const char *resource, struct change *change)
{
	put(change, TABLE_HEADS, resource, json_object_get(history->heads, resource));
}

void
jobs_known_save(struct change *change)
{
	put(change, TABLE_FLAGS, LOOK_JOBS, json_true());
}

static struct digest_text
content_hash(const json_t *content)
{
	autobuf struct buf text = { 0 };

	content_text(&text, content);
	return sha256_hex(buf_slice(&text));
}

void
version_save(json_t *version, const json_t *content, struct change *change)
{
	autofree char *key = xasprintf("%s %010" PRId64, json_get_str(version, "resource"),
	                               json_get_int(version, "version", 0));

	if (json_is_null(content)) {
		json_object_set_new(version, "deleted", json_true());
	} else {
		struct digest_text hash = content_hash(content);
		/* A file and an object can have one text. */
		autofree char *name =
		    xasprintf("%s%s", hash.text, json_is_string(content) ? "" : "{}");

		json_object_set_new(version, "hash", json_string(hash.text));
		put(change, TABLE_CONTENT, name, content);
	}
	put(change, TABLE_VERSIONS, key, version);
}

json_t *
versions_load(const struct history *history, const char *resource, struct error *err)
{
	autofree char *prefix = xasprintf("%s ", resource);

	return load_all(history, TABLE_VERSIONS, prefix, add_version, err);
}

json_t *
content_load(const struct history *history, const json_t *version, struct error *err)
{
	const char *hash = json_get_str(version, "hash");
	const char *resource = json_get_str(version, "resource");
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!hash)
		return json_null();

	autofree char *name = xasprintf("%s%s", hash, is_file(resource) ? "" : "{}");

	if (!store_get(history->env.store, TABLE_CONTENT, slice_of(name), &text, &found, err))
		return NULL;

	json_auto_t *content = unwrap(buf_slice(&text), err);

	if (content && strcmp(content_hash(content).text, hash) == 0)
		return TAKE(content);
	error_set(err, "the stored content of %s does not match its hash", resource);
	return NULL;
}

void
claim_save(const json_t *what, struct change *change)
{
	put(change, TABLE_CLAIMS, json_get_str(what, "id"), what);
}

void
claim_forget(const json_t *what, struct change *change)
{
	change_delete(change, TABLE_CLAIMS, slice_of(json_get_str(what, "id")));
}

json_t *
claims_load(const struct history *history, struct error *err)
{
	return load_all(history, TABLE_CLAIMS, "", add_claim, err);
}

void
history_commit(const struct history *history, struct change *change)
{
	change->persist = true;
	store_commit(history->env.store, change, NULL, NULL);
}
