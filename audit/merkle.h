/* The Merkle tree of RFC 6962: its hashes, its right edge, and its proofs. */
#pragma once

#include "base/crypto.h"
#include "base/error.h"

#define MERKLE_LEVELS 64

struct digest merkle_leaf(struct slice record);

static inline struct slice
digest_slice(const struct digest *digest)
{
	return slice_at(digest->bytes, sizeof(digest->bytes));
}

static inline bool
digest_eq(const struct digest *a, const struct digest *b)
{
	return slice_eq(digest_slice(a), digest_slice(b));
}

/* False unless bytes has a digest's length. */
MUST_USE bool digest_from(struct slice bytes, struct digest *out);
MUST_USE bool digest_from_base64(struct slice text, struct digest *out);

/* All that is needed to go on from a tree of size leaves. Zeroed, it is the empty tree. */
struct frontier {
	uint64_t size;
	struct digest last[MERKLE_LEVELS]; /* the latest whole subtree of each height */
};

/* Returns the height of the tallest subtree that ends with this leaf; last[] has each up to it. */
unsigned frontier_add(struct frontier *frontier, const struct digest *leaf);
/* The same for a whole subtree, where the size is a multiple of its leaves. */
unsigned frontier_add_subtree(struct frontier *frontier, const struct digest *root,
                              unsigned height);
struct digest frontier_root(const struct frontier *frontier);

/* From the leaves up. */
struct proof {
	struct digest hashes[MERKLE_LEVELS + 1];
	size_t count;
};

struct tree_head {
	uint64_t size;
	struct digest root;
};

bool merkle_includes(const struct tree_head *head, uint64_t index, const struct digest *leaf,
                     const struct proof *proof);
/* Whether newer begins with all of older, which may not be empty. */
bool merkle_extends(const struct tree_head *newer, const struct tree_head *older,
                    const struct proof *proof);
