/* Reading the state tables. */
#include "audit/store/private.h"
#include "audit/store/step.h"

#define PAGE_BYTES ((size_t)256 << 10)

struct lookup {
	struct slice key;
	struct buf *out;
	bool *found;
};

static bool
look_up(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	struct lookup *lookup = ctx;
	struct slice value = txn_get(txn, DB_STATE, lookup->key);

	*lookup->found = value.ptr != NULL;
	if (value.ptr)
		buf_add(lookup->out, value);
	return true;
}

bool
store_get(struct store *store, const char *table, struct slice key, struct buf *out, bool *found,
          struct error *err)
{
	autobuf struct buf name = { 0 };

	*found = false;
	state_key(&name, table, key);
	return name.len > STORE_MAX_KEY + 1 ||
	       db_read(store->db, look_up, &(struct lookup){ buf_slice(&name), out, found }, err);
}

/* Entries are copied out a page at a time, so that no callback runs inside a transaction. */
struct page {
	struct slice prefix;
	struct buf from; /* the next key; empty after the last */
	struct buf entries;
};

static bool
read_page(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	struct page *page = ctx;
	struct slice key = buf_slice(&page->from);
	struct slice value;
	bool more = txn_move(txn, DB_STATE, MDB_SET_RANGE, &key, &value);

	buf_truncate(&page->entries, 0);
	buf_truncate(&page->from, 0);
	for (; more && slice_eq(slice_head(key, page->prefix.len), page->prefix);
	     more = txn_move(txn, DB_STATE, MDB_NEXT, &key, &value)) {
		if (page->entries.len >= PAGE_BYTES) {
			buf_add(&page->from, key);
			break;
		}
		step_add(&page->entries, &(struct step){ STEP_PUT, 0, key, value });
	}
	return true;
}

bool
store_each(struct store *store, const char *table, struct slice prefix, store_each_fn *each,
           void *ctx, struct error *err)
{
	autobuf struct buf name = { 0 };
	struct page page = { 0 };
	bool ok = true;

	state_key(&name, table, prefix);
	page.prefix = buf_slice(&name);
	if (name.len <= STORE_MAX_KEY + 1)
		buf_add(&page.from, page.prefix);
	while (ok && page.from.len > 0) {
		struct step entry;

		ok = db_read(store->db, read_page, &page, err);
		for (struct slice rest = buf_slice(&page.entries); ok && step_next(&rest, &entry);)
			ok = each(ctx, slice_skip(entry.name, strlen(table) + 1), entry.body, err);
	}
	buf_free(&page.from);
	buf_free(&page.entries);
	return ok;
}
