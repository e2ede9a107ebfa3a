/* Recomputing the tree from the records, and holding everything that is stored against it. */
#include <inttypes.h>
#include <sys/param.h>

#include "audit/review/ask.h"
#include "audit/store/private.h"
#include "audit/store/upkeep.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/scan.h"
#include "base/thread.h"

#define PAGE_RECORDS 16384
#define PROGRESS_MS 200
#define NONE UINT64_MAX

struct check {
	const struct question *ask;
	struct log_key key;
	struct tree_head head;
	uint64_t stored;        /* one more than the last record's number, when head was read */
	struct tree_head saved; /* the caller's checkpoint; its size is NONE without one */
	struct slice saved_text;
	struct frontier frontier;
	uint64_t kept;     /* the size of the next kept checkpoint */
	struct buf agreed; /* the last kept checkpoint that the records agreed with */
	uint64_t first_bad;

	struct unpacker unpacker;
	struct archive archive;   /* the last that the walk has reached */
	uint64_t absent;          /* records that could not be read */
	struct error saved_error; /* why the saved checkpoint could not be checked, if so */
};

#define bad(check, seq, err, ...) ((check)->first_bad = (seq), error_set((err), __VA_ARGS__))

/* Whoever edits a record can recompute hashes; only a signature vouches for what is before. */
static bool
disagrees(struct check *check, const char *with, struct error *err)
{
	struct tree_head good;

	if (!checkpoint_open(buf_slice(&check->agreed), &check->key, &good, NULL))
		good.size = 0;
	return bad(check, good.size, err,
	           "records from %" PRIu64 " to %" PRIu64 " differ from what %s signed", good.size,
	           check->frontier.size - 1, with);
}

static bool
has_root(const struct check *check, const struct tree_head *head)
{
	struct digest root = frontier_root(&check->frontier);

	return head->size == check->frontier.size && digest_eq(&root, &head->root);
}

static struct slice
next_kept(struct txn *txn, uint64_t from, uint64_t *size)
{
	struct db_key start = number_key(from);
	struct slice key = key_slice(&start);
	struct slice text = NO_SLICE;

	*size = txn_move(txn, DB_CHECKPOINTS, MDB_SET_RANGE, &key, &text) ? key_number(key) : NONE;
	return text;
}

static bool
check_kept(struct txn *txn, struct check *check, struct error *err)
{
	struct slice text = next_kept(txn, check->frontier.size, &check->kept);
	struct tree_head kept;

	if (!checkpoint_peek(text, &kept) || !has_root(check, &kept))
		return disagrees(check, "a stored checkpoint", err);
	buf_truncate(&check->agreed, 0);
	buf_add(&check->agreed, text);
	next_kept(txn, check->frontier.size + 1, &check->kept);
	return true;
}

static bool
check_saved(struct check *check, struct error *err)
{
	if (check->frontier.size != check->saved.size || has_root(check, &check->saved))
		return true;
	return bad(check, 0, err,
	           "the first %" PRIu64 " records are not those of the saved checkpoint: the log "
	           "was rewritten with its own key, or was rolled back and has grown since",
	           check->saved.size);
}

static bool
check_nodes(struct txn *txn, struct check *check, unsigned low, unsigned top, struct error *err)
{
	uint64_t end = check->frontier.size;

	for (unsigned height = MAX(low, TREE_STORED_HEIGHT); height <= top; height++) {
		struct db_key key = span_key(end, height);
		uint64_t first = end - (UINT64_C(1) << height);

		if (!slice_eq(txn_get(txn, DB_TREE, key_slice(&key)),
		              digest_slice(&check->frontier.last[height])))
			return bad(check, first, err,
			           "records from %" PRIu64 " to %" PRIu64
			           " differ from their node in "
			           "the tree: one was rewritten along with its own hash",
			           first, end - 1);
	}
	return true;
}

/* Adds a whole subtree, and holds all that ends with it against the result. */
static bool
extend(struct txn *txn, struct check *check, const struct digest *root, unsigned height,
       struct error *err)
{
	unsigned top = frontier_add_subtree(&check->frontier, root, height);

	return check_nodes(txn, check, height, top, err) &&
	       (check->frontier.size != check->kept || check_kept(txn, check, err)) &&
	       check_saved(check, err);
}

/* The number that a record gives itself, which is always its first member. */
static uint64_t
own_number(struct slice line)
{
	struct slice start = SLICE("{\"seq\":");
	struct slice digits = slice_skip(line, start.len);
	size_t len = 0;
	uint64_t seq;

	while (len < digits.len && digits.ptr[len] >= '0' && digits.ptr[len] <= '9')
		len++;
	return slice_eq(slice_head(line, start.len), start) &&
	               slice_to_u64(slice_head(digits, len), &seq)
	           ? seq
	           : NONE;
}

static bool
check_record(struct txn *txn, struct check *check, const struct entry *entry, struct error *err)
{
	uint64_t seq = check->frontier.size;
	uint64_t own = own_number(entry->line);
	struct digest leaf = merkle_leaf(entry->line);

	if (entry->seq == NONE || entry->seq < seq)
		return bad(check, seq, err, "something was inserted before record %" PRIu64, seq);
	if (entry->seq != seq)
		return bad(check, seq, err, "record %" PRIu64 " was deleted", seq);
	if (own != seq && own != NONE)
		return bad(check, seq, err,
		           "record %" PRIu64 " was moved or replaced: record %" PRIu64
		           " is in its place",
		           seq, own);
	if (own != seq || !slice_eq(entry->leaf, digest_slice(&leaf)))
		return bad(check, seq, err, "record %" PRIu64 " was edited", seq);
	return extend(txn, check, &leaf, 0, err);
}

/* The store's copies of an archived record and of its leaf, where it has any, must agree. */
static bool
check_archived(struct txn *txn, struct check *check, struct error *err)
{
	uint64_t seq = check->frontier.size;
	struct db_key key = number_key(seq);
	struct slice copy = txn_get(txn, DB_RECORDS, key_slice(&key));
	struct digest stored;
	struct slice line;

	if (!unpack_line(txn, seq, &line, err))
		return false;
	if (!line.ptr)
		return archive_absent(&check->archive, err);

	struct digest leaf = merkle_leaf(line);

	stored = leaf;
	if (tree_is_edge(&check->archive, seq) && !tree_node(txn, seq + 1, 0, &stored, err))
		return false;
	if (own_number(line) != seq || !digest_eq(&stored, &leaf) ||
	    (copy.ptr && !slice_eq(slice_skip(copy, SHA256_SIZE), line)))
		return bad(check, seq, err, "record %" PRIu64 " was edited", seq);
	return extend(txn, check, &leaf, 0, err);
}

/* Stored nodes stand in for absent records. They tie those before to the signature after. */
static bool
bridge(struct txn *txn, struct check *check, uint64_t end, struct error *err)
{
	while (check->frontier.size < end) {
		uint64_t seq = check->frontier.size;
		unsigned fits = 63 - (unsigned)__builtin_clzll(end - seq);
		unsigned height = seq ? MIN((unsigned)__builtin_ctzll(seq), fits) : fits;
		struct digest node;

		if (!tree_node(txn, seq + (UINT64_C(1) << height), height, &node, err) ||
		    !extend(txn, check, &node, height, err))
			return false;
	}
	return true;
}

static bool
pass_absent(struct txn *txn, struct check *check, struct error *err)
{
	const struct archive *archive = &check->archive;
	uint64_t saved = check->saved.size;
	struct frontier unused;

	store_note_missing(check->ask->store, archive);
	check->absent += archive->end - archive->first;
	if (saved > archive->first && saved < archive->end &&
	    tree_frontier(txn, saved, &unused, &check->saved_error) &&
	    !bridge(txn, check, saved, err))
		return false;
	return bridge(txn, check, archive->end, err);
}

static bool
check_archive_page(struct txn *txn, struct check *check, struct error *err)
{
	uint64_t *seq = &check->frontier.size;
	struct archive *archive = &check->archive;
	bool present = true;

	if (*seq >= archive->end &&
	    !(archive_find(txn, *seq, archive, err) &&
	      archive_compare(check->unpacker.archives, archive, &present, err)))
		return false;
	if (!present)
		return pass_absent(txn, check, err);
	for (size_t i = 0; i < PAGE_RECORDS && *seq < MIN(archive->end, check->head.size); i++)
		if (!check_archived(txn, check, err))
			return false;
	return true;
}

static bool
check_page(struct txn *txn, void *ctx, struct error *err)
{
	struct check *check = ctx;
	uint64_t *seq = &check->frontier.size;
	uint64_t start = *seq;
	struct entry entry;

	txn->unpacker = &check->unpacker;
	next_kept(txn, start + 1, &check->kept);
	if (start < archived_end(txn))
		return check_archive_page(txn, check, err);

	/* From the record before, so that nothing can hide between two pages. */
	bool more = start == 0 ? entry_move(txn, MDB_FIRST, &entry)
	            : start == archived_end(txn)
	                ? entry_seek(txn, start, &entry)
	                : entry_seek(txn, start - 1, &entry) && entry_move(txn, MDB_NEXT, &entry);

	for (; *seq < MIN(start + PAGE_RECORDS, check->head.size);
	     more = entry_move(txn, MDB_NEXT, &entry)) {
		if (!more)
			return bad(check, *seq, err,
			           "records from %" PRIu64 " on were deleted: %" PRIu64
			           " were signed",
			           *seq, check->head.size);
		if (!check_record(txn, check, &entry, err))
			return false;
	}
	return true;
}

static bool
report_progress(const struct check *check, int64_t *due, struct error *err)
{
	autobuf struct buf item = { 0 };

	if (clock_steady() < *due)
		return true;
	*due = clock_steady() + PROGRESS_MS;
	buf_putc(&item, '{');
	emit_int(&item, "checked", (int64_t)check->frontier.size);
	emit_int(&item, "size", (int64_t)check->head.size);
	buf_putc(&item, '}');
	return check->ask->item(check->ask->ctx, buf_slice(&item), err);
}

static bool
check_records(struct check *check, struct error *err)
{
	uint64_t size = check->head.size;
	int64_t due = 0;

	if (!check_saved(check, err))
		return false;
	while (check->frontier.size < size) {
		if (!report_progress(check, &due, err))
			return false;
		if (db_read(check->ask->store->db, check_page, check, err))
			continue;
		if (strcmp(err->reason, REASON_DAMAGED) == 0)
			check->first_bad = check->frontier.size;
		return false;
	}
	if (!has_root(check, &check->head))
		return disagrees(check, "the latest checkpoint", err);
	if (check->stored != size)
		return bad(check, size, err, "records from %" PRIu64 " on were added unsigned",
		           size);
	if (check->saved.size != NONE && check->saved.size > size)
		return bad(check, size, err,
		           "the log was cut short or rolled back: it has %" PRIu64
		           " records, and the saved checkpoint has %" PRIu64,
		           size, check->saved.size);
	return true;
}

static bool
read_head(struct txn *txn, void *ctx, struct error *err)
{
	struct check *check = ctx;
	struct entry last;
	uint64_t later;

	if (!checkpoint_open(txn_get(txn, DB_META, META_HEAD), &check->key, &check->head, err))
		return error_wrap(err, "the store's latest checkpoint");
	if (entry_move(txn, MDB_LAST, &last))
		check->stored = last.seq == NONE ? NONE : last.seq + 1;
	next_kept(txn, check->head.size + 1, &later);
	if (later != NONE)
		return bad(check, check->head.size, err,
		           "the log was cut short: it has %" PRIu64
		           " records, but holds a checkpoint "
		           "of %" PRIu64,
		           check->head.size, later);
	return true;
}

/* One that was saved before `audit rekey` still vouches for the records before it. */
static bool
open_saved(struct txn *txn, void *ctx, struct error *err)
{
	struct check *check = ctx;
	struct slice keys = txn_get(txn, DB_META, META_FORMER_KEYS);
	struct log_key former;

	for (struct slice line; slice_split(&keys, '\n', &line);) {
		if (log_key_parse(line, &former, NULL) &&
		    checkpoint_open(check->saved_text, &former, &check->saved, NULL))
			return true;
	}
	return checkpoint_open(check->saved_text, &check->key, &check->saved, err) ||
	       error_wrap(err, "the saved checkpoint");
}

static bool
read_params(struct check *check, struct error *err)
{
	const struct question *ask = check->ask;
	struct slice key = NO_SLICE;

	if (!ask_read(ask, "key checkpoint", NULL, err) || !ask_text(ask, "key", &key, err) ||
	    !ask_text(ask, "checkpoint", &check->saved_text, err))
		return false;
	if (key.ptr ? !log_key_parse(key, &check->key, err)
	            : !log_public_key(ask->store, &check->key, err))
		return false;
	return !check->saved_text.ptr || db_read(ask->store->db, open_saved, check, err);
}

static bool
note_sealed(void *ctx, struct slice line, UNUSED struct error *err)
{
	uint64_t *end = ctx;
	uint64_t first;
	uint64_t count;

	if (slice_to_u64(scan_get(line, "first"), &first) &&
	    slice_to_u64(scan_get(line, "count"), &count))
		*end = MAX(*end, first + count);
	return true;
}

/*
 * No signature covers the list of archives, so a false entry could pass deleted records off as
 * moved away. The record of the last archive is signed, and is never itself in an archive.
 */
static bool
check_listed(struct check *check, struct error *err)
{
	autofilter struct filter filter = { 0 };
	uint64_t listed = check->archive.end;
	uint64_t sealed = 0;

	filter_want(&filter, FIELD_KIND, SLICE("store"));
	filter_want(&filter, FIELD_EVENT, SLICE(EVENT_ARCHIVED));
	if (check->absent == 0)
		return true;
	if (!log_each(check->ask->store, &filter, (struct range){ listed, check->head.size },
	              note_sealed, &sealed, err))
		return false;
	return sealed >= listed || bad(check, check->archive.first, err,
	                               "records before %" PRIu64
	                               " were deleted: no record says that they were archived",
	                               listed);
}

/* The index is checked beside the tree, as the two take about as long. */
static bool
check_all(struct check *check, struct error *err)
{
	struct index_check index = { check->ask->store, check->head.size };
	pthread_t thread;

	if (!thread_start(&thread, "verify", index_check_run, &index, err))
		return false;

	bool ok = check_records(check, err);

	index.cancelled = !ok;
	pthread_join(thread, NULL);
	if (!ok || index.ok)
		return ok;
	*err = index.err;
	check->first_bad = index.first_bad;
	return false;
}

json_t *
review_verify(const struct question *ask, struct error *err)
{
	struct check check = { ask, .saved.size = NONE, .first_bad = NONE,
		               .unpacker.archives = &ask->store->archives };
	autobuf struct buf key = { 0 };
	autobuf struct buf root = { 0 };
	bool ok = read_params(&check, err) && db_read(ask->store->db, read_head, &check, err) &&
	          check_all(&check, err) && check_listed(&check, err);

	buf_free(&check.agreed);
	unpacker_free(&check.unpacker);
	if (ok && check.saved_error.text[0]) {
		*err = check.saved_error;
		error_wrap(err, "the records that are here are intact, but the saved checkpoint "
		                "cannot be checked");
		return NULL;
	}
	if (!ok && check.first_bad == NONE)
		return NULL;
	if (!ok)
		return json_pack("{sb sI so}", "ok", false, "firstBad", (json_int_t)check.first_bad,
		                 "problem", json_text(slice_of(err->text)));
	log_key_format(&key, &check.key);
	base64_encode(&root, digest_slice(&check.head.root));
	return json_pack("{sb sI sI ss so}", "ok", true, "size", (json_int_t)check.head.size,
	                 "checked", (json_int_t)(check.head.size - check.absent), "root", root.data,
	                 "key", json_text(buf_slice(&key)));
}
