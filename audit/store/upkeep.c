#include "audit/store/upkeep.h"

#include <inttypes.h>

#include "audit/store/index.h"
#include "audit/store/private.h"

#define PAGE_BLOCKS 256

/* A walk over the index's blocks, PAGE_BLOCKS of them to a transaction. */
struct sweep {
	uint64_t done; /* records before this page */
	uint64_t size;
	struct buf summary;
	uint64_t first_bad;
	struct unpacker unpacker;
};

static void
sweep_free(struct sweep *sweep)
{
	buf_free(&sweep->summary);
	unpacker_free(&sweep->unpacker);
}

static uint64_t
page_end(const struct sweep *sweep)
{
	uint64_t end = sweep->done + PAGE_BLOCKS * INDEX_BLOCK;

	return end < sweep->size ? end : sweep->size;
}

static bool
check_spans(struct txn *txn, struct sweep *sweep, uint64_t end, struct error *err)
{
	for (unsigned height = INDEX_LOW; index_ends_at(end, height); height += INDEX_STEP) {
		struct db_key key = index_key(end, height);

		index_summarise(txn, end, height, &sweep->summary);
		if (slice_eq(txn_get(txn, DB_INDEX, key_slice(&key)), buf_slice(&sweep->summary)))
			continue;
		sweep->first_bad = end - (UINT64_C(1) << height);
		return error_set(err,
		                 "the records are intact, but the index of those from %" PRIu64
		                 " to %" PRIu64 " is wrong, so a query can miss them; stop the "
		                 "daemon and run `gatelatch audit reindex`",
		                 sweep->first_bad, end - 1);
	}
	return true;
}

static bool
check_page(struct txn *txn, void *ctx, struct error *err)
{
	struct sweep *sweep = ctx;

	txn->unpacker = &sweep->unpacker;
	for (uint64_t end = sweep->done + INDEX_BLOCK; end <= page_end(sweep); end += INDEX_BLOCK)
		if (!check_spans(txn, sweep, end, err))
			return false;
	return true;
}

void *
index_check_run(void *ctx)
{
	struct index_check *check = ctx;
	CLEANUP(sweep_free)
	struct sweep sweep = { .size = check->size,
		               .first_bad = UINT64_MAX,
		               .unpacker.archives = &check->store->archives };

	check->ok = true;
	for (; check->ok && !check->cancelled && sweep.done < sweep.size;
	     sweep.done = page_end(&sweep))
		check->ok = db_read(check->store->db, check_page, &sweep, &check->err);
	check->first_bad = sweep.first_bad;
	return NULL;
}

static bool
read_size(struct txn *txn, void *ctx, struct error *err)
{
	struct sweep *sweep = ctx;
	struct tree_head head;

	if (!tree_head(txn, &head, err))
		return false;
	sweep->size = head.size;
	return true;
}

static bool
rebuild_page(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	struct sweep *sweep = ctx;

	txn->unpacker = &sweep->unpacker;
	for (uint64_t end = sweep->done + INDEX_BLOCK; end <= page_end(sweep); end += INDEX_BLOCK)
		index_extend(txn, end, &sweep->summary);
	return true;
}

/* In place, since the summaries of an absent archive could not be made again. */
bool
store_reindex(struct store *store, struct error *err)
{
	CLEANUP(sweep_free) struct sweep sweep = { .unpacker.archives = &store->archives };
	bool ok = db_read(store->db, read_size, &sweep, err);

	for (; ok && sweep.done < sweep.size; sweep.done = page_end(&sweep))
		ok = db_write(store->db, rebuild_page, &sweep, err);
	return ok;
}
