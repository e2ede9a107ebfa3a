/* Requests in the store. docs/reference/store-format.md lists the tables. */
#include "approvals/queue/queue.h"
#include "base/alloc.h"
#include "base/clock.h"

#define STORED_VERSION 1

void
stored_put(struct change *change, const char *table, const char *key, const json_t *value)
{
	json_auto_t *versioned = json_copy((json_t *)value);
	autobuf struct buf text = { 0 };

	json_object_set_new(versioned, "v", json_integer(STORED_VERSION));
	json_append(&text, versioned);
	change_put(change, table, slice_of(key), buf_slice(&text));
}

json_t *
stored_parse(struct slice text, struct error *err)
{
	json_auto_t *value = json_parse(text, err);

	if (json_get_int(value, "v", 0) != STORED_VERSION) {
		error_set(err, "the store's approvals are damaged, or from a newer gatelatch");
		return NULL;
	}
	json_object_del(value, "v");
	return TAKE(value);
}

bool
stored_damaged(const char *what, struct slice key, struct error *err)
{
	return error_set(err, "the store's %s \"%.*s\" is damaged; restore a backup", what,
	                 SLICE_ARG(key));
}

bool
stored_has_id(const json_t *object, struct slice key)
{
	const char *id = json_get_str(object, "id");

	return id && slice_is(key, id);
}

bool
stored_all_have(const json_t *list, const char *member)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_get_str(json_array_get(list, i), member))
			return false;
	return json_is_array(list);
}

void
stored_record(struct change *change, const char *kind, const json_t *members)
{
	autobuf struct buf text = { 0 };

	json_append(&text, members);
	change_record(change, kind, slice_head(slice_skip(buf_slice(&text), 1), text.len - 2));
}

static void
put_sealed(const struct held *held, struct change *change, const char *table, struct slice plain)
{
	autofree char *label = xasprintf("%s/%s", table, held->id);
	autobuf struct buf sealed = { 0 };

	seal(&sealed, &held->queue->key, slice_of(label), plain);
	change_put(change, table, slice_of(held->id), buf_slice(&sealed));
}

static bool
get_sealed(const struct held *held, const char *table, struct buf *plain)
{
	autofree char *label = xasprintf("%s/%s", table, held->id);
	autobuf struct buf sealed = { 0 };
	struct error err;
	bool found = false;

	return store_get(held->queue->env.store, table, slice_of(held->id), &sealed, &found,
	                 &err) &&
	       found && unseal(plain, &held->queue->key, slice_of(label), buf_slice(&sealed));
}

static char *
order_key(const struct held *held)
{
	return xasprintf("%s %s", held_text(held, "createdAt"), held->id);
}

void
stored_put_request(const struct held *held, struct change *change)
{
	autofree char *order = order_key(held);
	CLEANUP(buf_wipe) struct buf plain = { 0 };

	json_object_set_new(held->sealed, "v", json_integer(STORED_VERSION));
	json_append(&plain, held->sealed);
	put_sealed(held, change, TABLE_SEALED, buf_slice(&plain));
	stored_put(change, TABLE_SHOWN, held->id, held->shown);
	change_put(change, TABLE_ALL, slice_of(order), slice_of(held->id));
	change_put(change, TABLE_LIVE, slice_of(order), slice_of(held->id));
}

void
stored_put_summary(const struct held *held, const json_t *summary, struct change *change)
{
	stored_put(change, TABLE_SUMMARY, held->id, summary);
}

void
stored_put_answer(const struct held *held, struct change *change)
{
	put_sealed(held, change, TABLE_ANSWER, buf_slice(&held->answer));
}

void
stored_shed(struct held *held)
{
	static const char *const bulky[] = { "result", "warnings", "votes", "summary", "effects" };

	if (!held->shown || held->unsaved)
		return;

	json_auto_t *sealed = held->sealed;
	json_auto_t *summary = held->summary;

	held->sealed = json_pack("{sO* sO* sO*}", "identity", json_object_get(sealed, "identity"),
	                         "applier", json_object_get(sealed, "applier"), "resource",
	                         json_object_get(sealed, "resource"));
	held->summary = json_copy(summary);
	for (size_t i = 0; i < COUNT(bulky); i++)
		json_object_del(held->summary, bulky[i]);
	json_decref(TAKE(held->shown));
	buf_free(&held->answer);
}

void
stored_get_answer(struct held *held)
{
	if (held->answer.len == 0 && !get_sealed(held, TABLE_ANSWER, &held->answer))
		buf_free(&held->answer);
}

void
stored_drop(const struct held *held, struct change *change)
{
	autofree char *order = order_key(held);

	change_delete(change, TABLE_LIVE, slice_of(order));
	change_delete(change, TABLE_SEALED, slice_of(held->id));
	change_delete(change, TABLE_ANSWER, slice_of(held->id));
}

bool
stored_not_found(struct slice id, struct error *err)
{
	return error_as(err, REASON_NOT_FOUND,
	                "no request has the id %.*s; `gatelatch approvals list --all` shows them",
	                SLICE_ARG(id));
}

static json_t *
get_object(struct store *store, const char *table, struct slice id, struct error *err)
{
	autobuf struct buf text = { 0 };
	bool found = false;

	if (!store_get(store, table, id, &text, &found, err))
		return NULL;
	if (found)
		return stored_parse(buf_slice(&text), err);
	stored_not_found(id, err);
	return NULL;
}

json_t *
stored_get_summary(struct store *store, struct slice id, struct error *err)
{
	json_auto_t *summary = get_object(store, TABLE_SUMMARY, id, err);

	if (!summary)
		return NULL;
	if (stored_has_id(summary, id) && state_of(summary) != STATE_NEW &&
	    json_get_str(summary, "subject") && json_get_str(summary, "summary") &&
	    stored_all_have(json_object_get(summary, "warnings"), "code") &&
	    stored_all_have(json_object_get(summary, "votes"), "approver"))
		return TAKE(summary);
	stored_damaged("request", id, err);
	return NULL;
}

json_t *
stored_get_shown(struct store *store, struct slice id, struct error *err)
{
	return get_object(store, TABLE_SHOWN, id, err);
}

bool
stored_id_taken(struct store *store, const char *id)
{
	struct error err;
	json_auto_t *summary = get_object(store, TABLE_SUMMARY, slice_of(id), &err);

	return summary != NULL;
}

static bool
load_one(void *ctx, UNUSED struct slice order, struct slice id, struct error *err)
{
	autofree char *name = slice_dup(id);
	bool repeated = held_find(ctx, name) != NULL;
	struct held *held = held_new(ctx);
	struct store *store = held->queue->env.store;
	CLEANUP(buf_wipe) struct buf plain = { 0 };

	held->summary = stored_get_summary(store, id, err);
	held->shown = held->summary ? stored_get_shown(store, id, err) : NULL;
	if (!held->shown)
		return false;
	if (repeated || !slice_copy(id, held->id, sizeof(held->id)) ||
	    !clock_parse(slice_of(held_text(held, "expiresAt")), &held->expires))
		return stored_damaged("request", id, err);
	held->state = state_of(held->summary);
	if (!get_sealed(held, TABLE_SEALED, &plain)) {
		held->cancel = "the key that sealed it is lost";
		return true;
	}
	held->sealed = stored_parse(buf_slice(&plain), err);
	if (held->state == STATE_APPLIED || held->state == STATE_FAILED)
		held->outdated = !get_sealed(held, TABLE_ANSWER, &held->answer);
	if (held->sealed && !state_is_open(held->state))
		stored_shed(held);
	return held->sealed != NULL;
}

bool
stored_load(struct approvals *queue, struct error *err)
{
	return store_each(queue->env.store, TABLE_LIVE, SLICE(""), load_one, queue, err);
}
