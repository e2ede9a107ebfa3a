#include "audit/log.h"

#include <sys/param.h>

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

static bool
read_began(struct txn *txn, void *ctx, struct error *err)
{
	struct time_text *time = ctx;
	struct archive first;
	struct entry entry;

	if (archived_end(txn) > 0) {
		if (!archive_find(txn, 0, &first, err))
			return false;
		*time = first.since;
	} else if (entry_seek(txn, 0, &entry) &&
	           !slice_copy(scan_plain(scan_get(entry.line, "time")), time->text,
	                       sizeof(time->text))) {
		*time = clock_format(0);
	}
	return true;
}

bool
log_began(struct store *store, struct time_text *time, struct error *err)
{
	return db_read(store->db, read_began, time, err);
}

struct listing {
	struct unpacker unpacker;
	json_t *archives;
};

static bool
list_archives(struct txn *txn, void *ctx, struct error *err)
{
	struct listing *listing = ctx;

	txn->unpacker = &listing->unpacker;
	for (struct archive archive = { 0 }; archive.end < archived_end(txn);) {
		if (!archive_find(txn, archive.end, &archive, err))
			return false;

		json_t *described = archive_describe(&archive);
		bool present = archive_is_present(txn->unpacker->archives, &archive);

		json_object_set_new(described, "present", json_boolean(present));
		json_array_append_new(listing->archives, described);
	}
	return true;
}

json_t *
log_archives(struct store *store, struct error *err)
{
	json_auto_t *archives = json_array();
	struct listing listing = { { &store->archives }, archives };

	return db_read(store->db, list_archives, &listing, err) ? TAKE(archives) : NULL;
}

json_t *
log_take_missing(struct store *store)
{
	pthread_mutex_lock(&store->mutex);
	json_auto_t *by_name = TAKE(store->missing);
	pthread_mutex_unlock(&store->mutex);

	json_t *missing = by_name ? json_array() : NULL;
	const char *name;
	json_t *archive;

	json_object_foreach (by_name, name, archive)
		json_array_append(missing, archive);
	return missing;
}

struct search {
	struct store *store;
	const struct filter *filter;
	struct range left; /* what is still to be searched */
	uint64_t size;     /* of the log */
	struct buf found;  /* forwards: the matches, packed as steps */
	uint64_t wanted;   /* backwards: how many more to find */
	uint64_t oldest;   /* backwards: the last that was found */
	struct unpacker unpacker;
};

static void
search_free(struct search *search)
{
	buf_free(&search->found);
	unpacker_free(&search->unpacker);
}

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
is_wanted(const struct search *search, struct slice line)
{
	return !search->filter || filter_matches(search->filter, line);
}

/* Goes on to the end of a block, or until the page is full; or past an absent archive. */
static bool
search_archived(struct txn *txn, struct search *search, struct error *err)
{
	struct range *left = &search->left;
	uint64_t end = MIN((left->first | (INDEX_BLOCK - 1)) + 1, archived_end(txn));
	struct slice line;

	for (; left->first < MIN(end, left->end) && search->found.len < PAGE_BYTES; left->first++) {
		if (!unpack_line(txn, left->first, &line, err))
			return false;
		if (!line.ptr) {
			store_note_missing(search->store, &search->unpacker.archive);
			left->first = search->unpacker.archive.end;
			break;
		}
		if (is_wanted(search, line))
			step_add(&search->found, &(struct step){ .body = line });
	}
	return true;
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
		if (is_wanted(search, entry.line))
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
search_forwards(struct txn *txn, void *ctx, struct error *err)
{
	struct search *search = ctx;
	struct range *left = &search->left;

	txn->unpacker = &search->unpacker;

	uint64_t archived = archived_end(txn);

	buf_truncate(&search->found, 0);
	for (int i = 0;
	     i < PAGE_BLOCKS && left->first < left->end && search->found.len < PAGE_BYTES; i++) {
		struct range skip = span_to_skip(txn, search, left->first);

		if (skip.end)
			left->first = skip.end;
		else if (left->first >= archived)
			search_block(txn, search);
		else if (!search_archived(txn, search, err))
			return false;
	}
	return true;
}

static bool
begin(struct search *search, struct error *err)
{
	struct tree_head head;

	search->unpacker.archives = &search->store->archives;
	if (!log_head(search->store, &head, NULL, err))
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
	CLEANUP(search_free) struct search search = { store, filter, range };
	bool ok = begin(&search, err);

	while (ok && search.left.first < search.left.end) {
		struct step step;

		ok = db_read(store->db, search_forwards, &search, err);
		for (struct slice rest = buf_slice(&search.found); ok && step_next(&rest, &step);)
			ok = each(ctx, step.body, err);
	}
	return ok;
}

static bool
count_archived(struct txn *txn, struct search *search, struct error *err)
{
	struct range *left = &search->left;
	uint64_t first = MAX((left->end - 1) & ~(INDEX_BLOCK - 1), left->first);
	struct slice line;

	for (; left->end > first && search->wanted > 0; left->end--) {
		if (!unpack_line(txn, left->end - 1, &line, err))
			return false;
		if (!line.ptr) {
			store_note_missing(search->store, &search->unpacker.archive);
			left->end = search->unpacker.archive.first;
			break;
		}
		if (is_wanted(search, line)) {
			search->wanted--;
			search->oldest = left->end - 1;
		}
	}
	return true;
}

/* No further down than floor. */
static void
count_block(struct txn *txn, struct search *search, uint64_t floor)
{
	struct range *left = &search->left;
	uint64_t first = MAX((left->end - 1) & ~(INDEX_BLOCK - 1), floor);
	struct entry entry;
	bool more =
	    entry_move(txn, entry_seek(txn, left->end, &entry) ? MDB_PREV : MDB_LAST, &entry);

	for (; more && entry.seq >= first && search->wanted > 0;
	     more = entry_move(txn, MDB_PREV, &entry)) {
		if (entry.seq < left->end && is_wanted(search, entry.line)) {
			search->wanted--;
			search->oldest = entry.seq;
		}
	}
	left->end = !more ? floor : entry.seq < first ? MAX(entry.seq + 1, floor) : first;
}

static bool
search_backwards(struct txn *txn, void *ctx, struct error *err)
{
	struct search *search = ctx;
	struct range *left = &search->left;

	txn->unpacker = &search->unpacker;

	uint64_t archived = archived_end(txn);

	for (int i = 0; i < PAGE_BLOCKS && left->first < left->end && search->wanted > 0; i++) {
		struct range skip = span_to_skip(txn, search, left->end - 1);

		if (skip.end)
			left->end = skip.first;
		else if (left->end > archived)
			count_block(txn, search, MAX(left->first, archived));
		else if (!count_archived(txn, search, err))
			return false;
	}
	return true;
}

bool
log_keep_latest(struct store *store, const struct filter *filter, struct range *range,
                uint64_t count, struct error *err)
{
	CLEANUP(search_free) struct search search = { store, filter, *range, .wanted = count };

	if (!begin(&search, err))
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
		/* A turn has a parent too, whose id a client chooses. */
		filter_want(&generation, FIELD_KIND, SLICE("token"));
		ok = log_each(store, &generation, WHOLE_LOG, adopt, &family, err);
	}
	filter_free(&family.next);
	return ok;
}
