/* The records and their Merkle tree, as they are stored. */
#pragma once

#include "audit/checkpoint.h"
#include "audit/store/archives.h"

/* Lower nodes are not stored, but hashed from the leaves when they are needed. */
#define TREE_STORED_HEIGHT 4

/* A stored record. In a damaged store its parts can be short. */
struct entry {
	uint64_t seq;
	struct slice leaf;
	struct slice line;
};

/* The store's first record from seq on; then its neighbours, with MDB_NEXT or MDB_PREV. */
bool entry_seek(struct txn *txn, uint64_t seq, struct entry *entry);
bool entry_move(struct txn *txn, MDB_cursor_op op, struct entry *entry);

/* The latest checkpoint, on trust, and the key that the store says it is signed with. */
MUST_USE bool tree_head(struct txn *txn, struct tree_head *head, struct error *err);
MUST_USE bool tree_key(struct txn *txn, struct log_key *key, struct error *err);

/*
 * Whether the record's lowest stored node reaches out of its archive. Its leaf then stays in the
 * tree, so that no proof of a record needs another archive than its own.
 */
bool tree_is_edge(const struct archive *archive, uint64_t seq);
/* The whole subtree of that height whose last record is end - 1. */
MUST_USE bool tree_node(struct txn *txn, uint64_t end, unsigned height, struct digest *hash,
                        struct error *err);
MUST_USE bool tree_frontier(struct txn *txn, uint64_t size, struct frontier *frontier,
                            struct error *err);
/* For merkle_includes and merkle_extends. index is below size; older is from 1 to size. */
MUST_USE bool tree_prove_record(struct txn *txn, uint64_t index, uint64_t size, struct proof *proof,
                                struct error *err);
MUST_USE bool tree_prove_growth(struct txn *txn, uint64_t older, uint64_t size, struct proof *proof,
                                struct error *err);
