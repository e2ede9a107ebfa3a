#include "audit/log.h"

#include "audit/store/index.h"
#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/scan.h"

/* A transaction ends after this much, so a slow reader holds no pages and little memory. */
#define PAGE_BYTES ((size_t)256 << 10)
#define PAGE_BLOCKS 256

struct head_copy {
	struct tree_head *head;
	struct buf *text;
};

static bool
copy_head(struct txn *txn, void *ctx, struct error *err)
{
	struct head_copy *copy = ctx;

	if (copy->text)
		buf_add(copy->text, txn_get(txn, DB_META, META_HEAD));
	return tree_head(txn, copy->head, err);
}

bool
log_head(struct store *store, struct tree_head *head, struct buf *text, struct error *err)
{
	return db_read(store->db, copy_head, &(struct head_copy){ head, text }, err);
}

static bool
copy_key(struct txn *txn, void *ctx, struct error *err)
{
	return tree_key(txn, ctx, err);
}

bool
log_public_key(struct store *store, struct log_key *key, struct error *err)
{
	return db_read(store->db, copy_key, key, err);
}

struct search {
	const struct filter *filter;
	struct range left; /* what is still to be searched */
	uint64_t size;     /* of the log */
	struct buf found;  /* forwards: the matches, packed as steps */
	uint64_t wanted;   /* backwards: how many more to find */
	uint64_t oldest;   /* backwards: the last that was found */
};

/* The widest span around seq that cannot match; empty if seq's own block may. */
static struct range
span_to_skip(struct txn *txn, const struct search *search, uint64_t seq)
{
	const struct filter *filter = search->filter;

	for (unsigned height = INDEX_HIGH; filter && height >= INDEX_LOW; height -= INDEX_STEP) {
		uint64_t first = seq >> height << height;
		uint64_t end = first + (UINT64_C(1) << height);
		struct summary summary;

		/* No summary past the end can be genuine, and verify would not check one. */
		if (end <= search->size && index_get(txn, end, height, &summary) &&
		    !filter_may_match(filter, &summary))
			return (struct range){ first, end };
	}
	return (struct range){ 0 };
}

static bool
is_wanted(const struct search *search, const struct entry *entry)
{
	return !search->filter || filter_matches(search->filter, entry->line);
}

/* Goes on to the end of a block, or until the page is full. */
static void
search_block(struct txn *txn, struct search *search)
{
	struct range *left = &search->left;
	uint64_t end = (left->first | (INDEX_BLOCK - 1)) + 1;
	struct entry entry;
	bool more = entry_seek(txn, left->first, &entry);

	for (; more && entry.seq >= left->first && entry.seq < end && entry.seq < left->end;
	     more = entry_move(txn, MDB_NEXT, &entry)) {
		left->first = entry.seq + 1;
		if (is_wanted(search, &entry))
			step_add(&search->found, &(struct step){ .body = entry.line });
		if (search->found.len >= PAGE_BYTES)
			return;
	}
	/* Only a damaged store has gaps or foreign keys; what it still holds can be read. */
	if (!more)
		left->first = left->end;
	else if (entry.seq == UINT64_MAX || entry.seq < left->first)
		left->first += !entry_seek(txn, left->first, &entry) || entry.seq != left->first;
	else
		left->first = entry.seq;
}

static bool
search_forwards(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	struct search *search = ctx;
	struct range *left = &search->left;

	buf_truncate(&search->found, 0);
	for (int i = 0;
	     i < PAGE_BLOCKS && left->first < left->end && search->found.len < PAGE_BYTES; i++) {
		struct range skip = span_to_skip(txn, search, left->first);

		if (skip.end)
			left->first = skip.end;
		else
			search_block(txn, search);
	}
	return true;
}

static bool
clamp(struct store *store, struct search *search, struct error *err)
{
	struct tree_head head;

	if (!log_head(store, &head, NULL, err))
		return false;
	search->size = head.size;
	if (search->left.end > head.size)
		search->left.end = head.size;
	return true;
}

bool
log_each(struct store *store, const struct filter *filter, struct range range, log_each_fn *each,
         void *ctx, struct error *err)
{
	struct search search = { filter, range };
	bool ok = clamp(store, &search, err);

	while (ok && search.left.first < search.left.end) {
		struct step step;

		ok = db_read(store->db, search_forwards, &search, err);
		for (struct slice rest = buf_slice(&search.found); ok && step_next(&rest, &step);)
			ok = each(ctx, step.body, err);
	}
	buf_free(&search.found);
	return ok;
}

static void
count_block(struct txn *txn, struct search *search)
{
	struct range *left = &search->left;
	uint64_t first = (left->end - 1) & ~(INDEX_BLOCK - 1);
	struct entry entry;
	bool more =
	    entry_move(txn, entry_seek(txn, left->end, &entry) ? MDB_PREV : MDB_LAST, &entry);

	if (first < left->first)
		first = left->first;
	for (; more && entry.seq >= first && search->wanted > 0;
	     more = entry_move(txn, MDB_PREV, &entry)) {
		if (entry.seq < left->end && is_wanted(search, &entry)) {
			search->wanted--;
			search->oldest = entry.seq;
		}
	}
	left->end = !more ? left->first : entry.seq < first ? entry.seq + 1 : first;
}

static bool
search_backwards(struct txn *txn, void *ctx, UNUSED struct error *err)
{
	struct search *search = ctx;
	struct range *left = &search->left;

	for (int i = 0; i < PAGE_BLOCKS && left->first < left->end && search->wanted > 0; i++) {
		struct range skip = span_to_skip(txn, search, left->end - 1);

		if (skip.end)
			left->end = skip.first;
		else
			count_block(txn, search);
	}
	return true;
}

bool
log_keep_latest(struct store *store, const struct filter *filter, struct range *range,
                uint64_t count, struct error *err)
{
	struct search search = { filter, *range, .wanted = count };

	if (!clamp(store, &search, err))
		return false;
	range->end = search.oldest = search.left.end;
	while (search.left.first < search.left.end && search.wanted > 0)
		if (!db_read(store->db, search_backwards, &search, err))
			return false;
	range->first = search.oldest;
	return true;
}

struct family {
	struct filter *all;
	struct filter next; /* wants the children of those just found */
};

static bool
adopt(void *ctx, struct slice line, UNUSED struct error *err)
{
	struct family *family = ctx;
	struct slice id = scan_plain(scan_get(line, "token"));

	if (id.ptr && !json_object_getn(family->all->fields[FIELD_TOKEN].exact, id.ptr, id.len)) {
		filter_want(family->all, FIELD_TOKEN, id);
		filter_want(&family->next, FIELD_PARENT, id);
	}
	return true;
}

bool
log_add_descendants(struct store *store, struct filter *filter, struct error *err)
{
	struct family family = { filter };
	const char *id;
	json_t *unused;
	bool ok = true;

	json_object_foreach (filter->fields[FIELD_TOKEN].exact, id, unused)
		filter_want(&family.next, FIELD_PARENT, slice_of(id));
	while (ok && family.next.fields[FIELD_PARENT].exact) {
		autofilter struct filter generation = family.next;

		family.next = (struct filter){ 0 };
		ok = log_each(store, &generation, WHOLE_LOG, adopt, &family, err);
	}
	filter_free(&family.next);
	return ok;
}
