#include "audit/store/prune.h"

#include <sys/param.h>

#include "audit/store/index.h"
#include "audit/store/tree.h"

#define PRUNE_RECORDS 4096

/* The index's unfinished block stays, so that the writer never needs an archive. */
static uint64_t
prune_end(struct txn *txn, uint64_t first)
{
	struct tree_head head;

	if (!tree_head(txn, &head, NULL))
		return first;

	uint64_t end = MIN(archived_end(txn), head.size / INDEX_BLOCK * INDEX_BLOCK);

	end = MIN(end, first + PRUNE_RECORDS);
	return end > first && !txn_is_pinned(txn, end) ? end : first;
}

bool
prune_is_due(struct txn *txn)
{
	uint64_t first = meta_number(txn, META_PRUNED);

	return prune_end(txn, first) > first;
}

static void
keep_leaf(struct txn *txn, uint64_t seq)
{
	struct db_key node = span_key(seq + 1, 0);
	struct digest leaf;

	if (tree_node(txn, seq + 1, 0, &leaf, NULL))
		txn_put(txn, DB_TREE, key_slice(&node), digest_slice(&leaf));
}

/* The archive's own checkpoint takes their place. */
static void
drop_checkpoints(struct txn *txn, uint64_t end)
{
	struct slice key;
	struct slice value;

	while (txn_move(txn, DB_CHECKPOINTS, MDB_FIRST, &key, &value) && key_number(key) < end) {
		struct db_key copy = number_key(key_number(key));

		txn_delete(txn, DB_CHECKPOINTS, key_slice(&copy));
	}
}

void
prune_some(struct txn *txn)
{
	uint64_t seq = meta_number(txn, META_PRUNED);
	struct archive archive = { 0 };

	for (uint64_t end = prune_end(txn, seq); seq < end; seq++) {
		struct db_key key = number_key(seq);

		if (seq >= archive.end && !archive_find(txn, seq, &archive, NULL))
			break;
		if (tree_is_edge(&archive, seq))
			keep_leaf(txn, seq);
		txn_delete(txn, DB_RECORDS, key_slice(&key));
	}

	struct db_key pruned = number_key(seq);

	drop_checkpoints(txn, seq);
	txn_put(txn, DB_META, META_PRUNED, key_slice(&pruned));
}
