#include "audit/merkle.h"

#include "base/encode.h"

struct digest
merkle_leaf(struct slice record)
{
	struct slice parts[] = { SLICE("\x00"), record };

	return sha256_parts(parts, COUNT(parts));
}

static struct digest
merkle_node(const struct digest *left, const struct digest *right)
{
	struct {
		unsigned char prefix;
		struct digest left;
		struct digest right;
	} node = { 1, *left, *right };

	_Static_assert(sizeof(node) == 1 + 2 * SHA256_SIZE, "a node has no padding");
	return sha256(slice_at(&node, sizeof(node)));
}

bool
digest_from(struct slice bytes, struct digest *out)
{
	if (bytes.len != sizeof(out->bytes))
		return false;
	memcpy(out->bytes, bytes.ptr, bytes.len);
	return true;
}

bool
digest_from_base64(struct slice text, struct digest *out)
{
	autobuf struct buf bytes = { 0 };

	return base64_decode(&bytes, text) && digest_from(buf_slice(&bytes), out);
}

unsigned
frontier_add_subtree(struct frontier *frontier, const struct digest *root, unsigned height)
{
	struct digest hash = *root;
	uint64_t leaves = UINT64_C(1) << height;

	for (; frontier->size >> height & 1; height++) {
		struct digest parent = merkle_node(&frontier->last[height], &hash);

		frontier->last[height] = hash;
		hash = parent;
	}
	frontier->last[height] = hash;
	frontier->size += leaves;
	return height;
}

unsigned
frontier_add(struct frontier *frontier, const struct digest *leaf)
{
	return frontier_add_subtree(frontier, leaf, 0);
}

struct digest
frontier_root(const struct frontier *frontier)
{
	if (frontier->size == 0)
		return sha256(SLICE(""));

	unsigned height = (unsigned)__builtin_ctzll(frontier->size);
	struct digest root = frontier->last[height];

	while (++height < MERKLE_LEVELS)
		if (frontier->size >> height & 1)
			root = merkle_node(&frontier->last[height], &root);
	return root;
}

/* A node on its way to the root, as in RFC 9162, sections 2.1.3.2 and 2.1.4.2. */
struct climb {
	uint64_t index;
	uint64_t last;      /* the index of the last node at this height */
	struct digest hash; /* of the subtree reached */
	struct digest left; /* the same, without all that lies to the right of the start */
};

static void
rise(struct climb *at)
{
	at->index >>= 1;
	at->last >>= 1;
}

static bool
climb(struct climb *at, const struct proof *proof, size_t first)
{
	for (size_t i = first; i < proof->count; i++) {
		if (at->last == 0)
			return false;
		if (at->index & 1 || at->index == at->last) {
			at->hash = merkle_node(&proof->hashes[i], &at->hash);
			at->left = merkle_node(&proof->hashes[i], &at->left);
			while (!(at->index & 1))
				rise(at);
		} else {
			at->hash = merkle_node(&at->hash, &proof->hashes[i]);
		}
		rise(at);
	}
	return at->last == 0;
}

bool
merkle_includes(const struct tree_head *head, uint64_t index, const struct digest *leaf,
                const struct proof *proof)
{
	struct climb at = { index, head->size - 1, *leaf, *leaf };

	return index < head->size && climb(&at, proof, 0) && digest_eq(&at.hash, &head->root);
}

bool
merkle_extends(const struct tree_head *newer, const struct tree_head *older,
               const struct proof *proof)
{
	if (older->size == 0 || older->size > newer->size)
		return false;
	if (older->size == newer->size)
		return proof->count == 0 && digest_eq(&older->root, &newer->root);
	if (proof->count == 0)
		return false;

	/* A whole subtree's root is left out of the proof, since the verifier has it. */
	bool whole = (older->size & (older->size - 1)) == 0;
	const struct digest *start = whole ? &older->root : &proof->hashes[0];
	struct climb at = { older->size - 1, newer->size - 1, *start, *start };

	while (at.index & 1)
		rise(&at);
	return climb(&at, proof, whole ? 0 : 1) && digest_eq(&at.left, &older->root) &&
	       digest_eq(&at.hash, &newer->root);
}
