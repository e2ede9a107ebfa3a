/* The store shows a row only once it is committed, and the history must read what it just wrote. */
#include "base/alloc.h"
#include "history/state.h"

void
row_put(const struct history *history, struct change *change, const char *table, const char *key,
        struct slice value)
{
	autofree char *name = xasprintf("%s %s", table, key);

	json_object_set_new_nocheck(history->unsaved, name,
	                            json_stringn_nocheck(value.ptr, value.len));
	change_put(change, table, slice_of(key), value);
}

bool
row_get(const struct history *history, const char *table, const char *key, struct buf *out,
        bool *found, struct error *err)
{
	autofree char *name = xasprintf("%s %s", table, key);
	const json_t *unsaved = json_object_get(history->unsaved, name);

	if (!unsaved)
		return store_get(history->env.store, table, slice_of(key), out, found, err);
	buf_add(out, json_slice(unsaved));
	*found = true;
	return true;
}

json_t *
row_unwrap(struct slice text, struct error *err)
{
	json_auto_t *stored = json_parse(text, err);
	json_t *value = json_object_get(stored, "value");

	if (value && json_get_int(stored, "v", 0) == ROW_VERSION)
		return json_incref(value);
	error_set(err, "the store's history is damaged, or from a newer gatelatch");
	return NULL;
}

bool
row_damaged(struct slice key, struct error *err)
{
	return error_set(err, "the store's history of \"%.*s\" is damaged; restore a backup",
	                 SLICE_ARG(key));
}

static void
on_committed(void *ctx, const struct error *err)
{
	struct history *history = ctx;

	if (--history->commits == 0 && !err)
		json_object_clear(history->unsaved);
}

void
history_commit(struct history *history, struct change *change)
{
	change->persist = true;
	history->commits++;
	store_commit(history->env.store, change, on_committed, history);
}
