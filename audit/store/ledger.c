#include "audit/store/ledger.h"

#include "audit/store/index.h"
#include "audit/store/prune.h"
#include "audit/store/step.h"

#define SCRATCH_KEPT ((size_t)256 << 10)

struct commit {
	struct ledger *ledger;
	struct slice steps;
	bool keep;
	struct frontier frontier;
};

static bool
load(struct txn *txn, void *ctx, struct error *err)
{
	struct ledger *ledger = ctx;
	struct tree_head head;
	struct entry last;
	struct slice key;
	struct slice value;

	if (!checkpoint_open(txn_get(txn, DB_META, META_HEAD),
	                     ledger->former ?: signer_key(ledger->signer), &head, err))
		return ledger->former
		           ? error_damaged(err,
		                           "its latest checkpoint is not signed by its own key")
		           : error_damaged(
		                 err, "its latest checkpoint is not signed by keys/audit.key (if "
		                      "only that file is wrong, remove it and run `gatelatch audit "
		                      "rekey`)");
	if (!tree_frontier(txn, head.size, &ledger->frontier, err))
		return false;

	struct digest root = frontier_root(&ledger->frontier);
	uint64_t size = entry_move(txn, MDB_LAST, &last) ? last.seq + 1 : 0;

	if (size != head.size || !digest_eq(&root, &head.root))
		return error_damaged(err, "its records differ from its latest checkpoint, and "
		                          "`gatelatch audit verify` says where");
	ledger->kept = txn_move(txn, DB_CHECKPOINTS, MDB_LAST, &key, &value) ? key_number(key) : 0;
	return true;
}

bool
ledger_load(struct ledger *ledger, struct error *err)
{
	ledger->loaded = db_read(ledger->db, load, ledger, err);
	return ledger->loaded;
}

/* A line break between members would split the export's line, and so its leaf. */
static void
flatten(struct buf *line, size_t from, char unwanted)
{
	for (char *at; (at = memchr(&line->data[from], unwanted, line->len - from));) {
		*at = ' ';
		from = (size_t)(at - line->data);
	}
}

/* Leaves the entry's value in the scratch buffer: the leaf's hash, then the line. */
static struct digest
format_entry(struct ledger *ledger, uint64_t seq, const struct step *step)
{
	struct buf *out = &ledger->scratch;
	struct digest leaf = { 0 };

	if (step->time != ledger->stamp_time || !ledger->stamp.text[0])
		ledger->stamp = clock_format(step->time);
	ledger->stamp_time = step->time;

	buf_truncate(out, 0);
	buf_add(out, digest_slice(&leaf));
	buf_add(out, SLICE("{\"seq\":"));
	buf_int(out, (int64_t)seq);
	buf_add(out, SLICE(",\"time\":\""));
	buf_puts(out, ledger->stamp.text);
	buf_add(out, SLICE("\",\"gateway\":\""));
	buf_puts(out, ledger->gateway);
	buf_add(out, SLICE("\",\"kind\":\""));
	buf_add(out, step->name);
	buf_add(out, step->body.len ? SLICE("\",") : SLICE("\""));
	buf_add(out, step->body);
	buf_putc(out, '}');
	flatten(out, sizeof(leaf), '\n');
	flatten(out, sizeof(leaf), '\r');

	leaf = merkle_leaf(slice_skip(buf_slice(out), sizeof(leaf)));
	memcpy(out->data, leaf.bytes, sizeof(leaf));
	return leaf;
}

static void
add_record(struct txn *txn, struct commit *commit, const struct step *step)
{
	struct frontier *frontier = &commit->frontier;
	struct buf *scratch = &commit->ledger->scratch;
	struct db_key key = number_key(frontier->size);
	struct digest leaf = format_entry(commit->ledger, frontier->size, step);
	unsigned top = frontier_add(frontier, &leaf);

	txn_append(txn, DB_RECORDS, key_slice(&key), buf_slice(scratch));
	for (unsigned height = TREE_STORED_HEIGHT; height <= top; height++) {
		key = span_key(frontier->size, height);
		txn_append(txn, DB_TREE, key_slice(&key), digest_slice(&frontier->last[height]));
	}
	index_extend(txn, frontier->size, scratch);
}

static void
apply_step(struct txn *txn, struct commit *commit, const struct step *step)
{
	commit->ledger->changed_state |= step->type != STEP_RECORD;
	switch (step->type) {
	case STEP_RECORD:
		add_record(txn, commit, step);
		break;
	case STEP_PUT:
		txn_put(txn, DB_STATE, step->name, step->body);
		break;
	case STEP_DELETE:
		txn_delete(txn, DB_STATE, step->name);
		break;
	case STEP_ADOPT:
		txn_delete(txn, DB_META, META_BACKUP);
		break;
	case STEP_META:
		txn_put(txn, DB_META, step->name, step->body);
		break;
	case STEP_PRUNE:
		prune_some(txn);
		break;
	}
}

/* Every commit is signed, so that no record is ever on the disk without a signature over it. */
static bool
sign(struct txn *txn, const struct commit *commit, struct error *err)
{
	struct ledger *ledger = commit->ledger;
	struct tree_head head = { commit->frontier.size, frontier_root(&commit->frontier) };
	struct db_key key = number_key(head.size);

	buf_truncate(&ledger->scratch, 0);
	if (!checkpoint_sign(&ledger->scratch, ledger->signer, &head, err))
		return false;
	txn_put(txn, DB_META, META_HEAD, buf_slice(&ledger->scratch));
	if (commit->keep && head.size != ledger->kept)
		txn_append(txn, DB_CHECKPOINTS, key_slice(&key), buf_slice(&ledger->scratch));
	return true;
}

static bool
apply(struct txn *txn, void *ctx, struct error *err)
{
	struct commit *commit = ctx;
	struct ledger *ledger = commit->ledger;
	struct slice rest = commit->steps;
	struct step step;

	if (!ledger->loaded && !load(txn, ledger, err))
		return false;
	/* Whatever this release writes, an older one must not take for its own format. */
	if (!slice_is(txn_get(txn, DB_META, META_FORMAT), STORE_FORMAT_TEXT))
		txn_put(txn, DB_META, META_FORMAT, SLICE(STORE_FORMAT_TEXT));
	commit->frontier = ledger->frontier;
	while (!txn->failure && step_next(&rest, &step))
		apply_step(txn, commit, &step);
	if (commit->frontier.size == ledger->frontier.size && !commit->keep)
		return true;
	return sign(txn, commit, err);
}

bool
ledger_commit(struct ledger *ledger, struct slice steps, bool keep, struct error *err)
{
	struct commit commit = { ledger, steps, keep };

	ledger->changed_state = false;
	/* After a failure, only the disk knows what it holds. */
	ledger->loaded = db_write(ledger->db, apply, &commit, err);
	if (ledger->scratch.cap > SCRATCH_KEPT)
		buf_free(&ledger->scratch);
	if (!ledger->loaded)
		return false;
	ledger->frontier = commit.frontier;
	if (keep)
		ledger->kept = commit.frontier.size;
	return true;
}

void
ledger_free(struct ledger *ledger)
{
	signer_close(ledger->signer);
	buf_free(&ledger->scratch);
}
