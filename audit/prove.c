/* The proofs of log.h. */
#include <inttypes.h>

#include "audit/log.h"
#include "audit/store/private.h"
#include "base/encode.h"

struct proving {
	const struct tree_head *head;
	uint64_t number;
	struct proof proof;
	struct unpacker unpacker;
};

static bool
unproved(struct error *err)
{
	return error_damaged(err, "its records differ from its latest checkpoint, and "
	                          "`gatelatch audit verify` says where");
}

static bool
prove_record(struct txn *txn, void *ctx, struct error *err)
{
	struct proving *p = ctx;
	struct entry entry;

	if (p->number >= p->head->size)
		return error_set(err, "there is no record %" PRIu64 "; the log has %" PRIu64,
		                 p->number, p->head->size);
	txn->unpacker = &p->unpacker;
	if (p->number >= archived_end(txn)) {
		if (!entry_seek(txn, p->number, &entry))
			return unproved(err);
	} else if (!unpack_line(txn, p->number, &entry.line, err)) {
		return false;
	} else if (!entry.line.ptr) {
		return archive_absent(&p->unpacker.archive, err);
	}

	struct digest leaf = merkle_leaf(entry.line);

	return tree_prove_record(txn, p->number, p->head->size, &p->proof, err) &&
	       (merkle_includes(p->head, p->number, &leaf, &p->proof) || unproved(err));
}

static bool
prove_growth(struct txn *txn, void *ctx, struct error *err)
{
	struct proving *p = ctx;
	struct frontier then;

	if (p->number == 0 || p->number > p->head->size)
		return error_set(err, "the older size must be from 1 to %" PRIu64, p->head->size);
	txn->unpacker = &p->unpacker;
	if (!tree_frontier(txn, p->number, &then, err))
		return false;

	struct tree_head older = { p->number, frontier_root(&then) };

	return tree_prove_growth(txn, p->number, p->head->size, &p->proof, err) &&
	       (merkle_extends(p->head, &older, &p->proof) || unproved(err));
}

static json_t *
prove(struct store *store, txn_fn *work, struct proving *p, struct error *err)
{
	p->unpacker.archives = &store->archives;

	bool ok = db_read(store->db, work, p, err);

	unpacker_free(&p->unpacker);
	if (!ok)
		return NULL;

	json_t *hashes = json_array();

	for (size_t i = 0; i < p->proof.count; i++) {
		autobuf struct buf text = { 0 };

		base64_encode(&text, digest_slice(&p->proof.hashes[i]));
		json_array_append_new(hashes, json_string(text.data));
	}
	return hashes;
}

json_t *
log_prove_record(struct store *store, const struct tree_head *head, uint64_t seq, struct error *err)
{
	return prove(store, prove_record, &(struct proving){ head, seq }, err);
}

json_t *
log_prove_growth(struct store *store, const struct tree_head *head, uint64_t older,
                 struct error *err)
{
	return prove(store, prove_growth, &(struct proving){ head, older }, err);
}

bool
proof_from_json(const json_t *hashes, struct proof *proof)
{
	proof->count = json_array_size(hashes);
	if (!json_is_array(hashes) || proof->count > COUNT(proof->hashes))
		return false;
	for (size_t i = 0; i < proof->count; i++)
		if (!digest_from_base64(json_slice(json_array_get(hashes, i)), &proof->hashes[i]))
			return false;
	return true;
}
