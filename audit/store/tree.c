#include "audit/store/tree.h"

#include <inttypes.h>

static bool
move(struct txn *txn, MDB_cursor_op op, struct slice key, struct entry *entry)
{
	struct slice value;

	if (!txn_move(txn, DB_RECORDS, op, &key, &value))
		return false;
	*entry = (struct entry){ key_number(key), slice_head(value, SHA256_SIZE),
		                 slice_skip(value, SHA256_SIZE) };
	return true;
}

bool
entry_seek(struct txn *txn, uint64_t seq, struct entry *entry)
{
	struct db_key key = number_key(seq);

	return move(txn, MDB_SET_RANGE, key_slice(&key), entry);
}

bool
entry_move(struct txn *txn, MDB_cursor_op op, struct entry *entry)
{
	return move(txn, op, NO_SLICE, entry);
}

bool
tree_head(struct txn *txn, struct tree_head *head, struct error *err)
{
	return checkpoint_peek(txn_get(txn, DB_META, META_HEAD), head) ||
	       error_damaged(err, "its latest checkpoint is unreadable");
}

bool
tree_key(struct txn *txn, struct log_key *key, struct error *err)
{
	return log_key_parse(txn_get(txn, DB_META, META_KEY), key, err) ||
	       error_damaged(err, "its public key is unreadable");
}

bool
tree_is_edge(const struct archive *archive, uint64_t seq)
{
	uint64_t node = seq >> TREE_STORED_HEIGHT << TREE_STORED_HEIGHT;

	return node < archive->first || node + (1U << TREE_STORED_HEIGHT) > archive->end;
}

/* It is with its record; or in the tree, at the edge of an archive; or is hashed anew. */
static bool
find_leaf(struct txn *txn, uint64_t seq, struct digest *leaf, struct error *err)
{
	struct db_key record = number_key(seq);
	struct db_key node = span_key(seq + 1, 0);
	struct slice line;

	if (digest_from(slice_head(txn_get(txn, DB_RECORDS, key_slice(&record)), SHA256_SIZE),
	                leaf) ||
	    digest_from(txn_get(txn, DB_TREE, key_slice(&node)), leaf))
		return true;
	if (!txn->unpacker || seq >= archived_end(txn))
		return error_damaged(err, "record %" PRIu64 " is missing", seq);
	if (!unpack_line(txn, seq, &line, err))
		return false;
	if (!line.ptr)
		return archive_absent(&txn->unpacker->archive, err);
	*leaf = merkle_leaf(line);
	return true;
}

bool
tree_node(struct txn *txn, uint64_t end, unsigned height, struct digest *hash, struct error *err)
{
	if (height >= TREE_STORED_HEIGHT) {
		struct db_key key = span_key(end, height);

		return digest_from(txn_get(txn, DB_TREE, key_slice(&key)), hash) ||
		       error_damaged(err, "its tree lacks a node at record %" PRIu64, end - 1);
	}

	struct frontier part = { 0 };

	for (uint64_t seq = end - (UINT64_C(1) << height); seq < end; seq++) {
		if (!find_leaf(txn, seq, hash, err))
			return false;
		frontier_add(&part, hash);
	}
	*hash = part.last[height];
	return true;
}

/* The frontier of the records from start to end, which are a node of some tree. */
static bool
load(struct txn *txn, uint64_t start, uint64_t end, struct frontier *frontier, struct error *err)
{
	frontier->size = end - start;
	for (unsigned height = 0; height < MERKLE_LEVELS; height++) {
		if (!(frontier->size >> height & 1))
			continue;
		if (!tree_node(txn, end, height, &frontier->last[height], err))
			return false;
		end -= UINT64_C(1) << height;
	}
	return true;
}

bool
tree_frontier(struct txn *txn, uint64_t size, struct frontier *frontier, struct error *err)
{
	return load(txn, 0, size, frontier, err);
}

/* Proofs are found from the root down, so each hash goes before those found earlier. */
static bool
prepend(struct txn *txn, uint64_t start, uint64_t end, struct proof *proof, struct error *err)
{
	struct frontier part;

	if (!load(txn, start, end, &part, err))
		return false;
	memmove(&proof->hashes[1], proof->hashes, proof->count++ * sizeof(struct digest));
	proof->hashes[0] = frontier_root(&part);
	return true;
}

/* Narrows a node to the child that holds index, and adds the other child to the proof. */
static bool
descend(struct txn *txn, uint64_t index, uint64_t *start, uint64_t *end, struct proof *proof,
        struct error *err)
{
	uint64_t middle = *start + (UINT64_C(1) << (63 - __builtin_clzll(*end - *start - 1)));
	bool left = index < middle;

	if (!prepend(txn, left ? middle : *start, left ? *end : middle, proof, err))
		return false;
	*(left ? end : start) = middle;
	return true;
}

bool
tree_prove_record(struct txn *txn, uint64_t index, uint64_t size, struct proof *proof,
                  struct error *err)
{
	proof->count = 0;
	for (uint64_t start = 0, end = size; end - start > 1;)
		if (!descend(txn, index, &start, &end, proof, err))
			return false;
	return true;
}

bool
tree_prove_growth(struct txn *txn, uint64_t older, uint64_t size, struct proof *proof,
                  struct error *err)
{
	uint64_t start = 0;
	uint64_t end = size;

	proof->count = 0;
	while (end != older)
		if (!descend(txn, older - 1, &start, &end, proof, err))
			return false;
	return start == 0 || prepend(txn, start, end, proof, err);
}
