#include "audit/store/index.h"

#include <endian.h>
#include <sys/param.h>

#include "audit/store/archives.h"
#include "audit/store/tree.h"
#include "base/alloc.h"
#include "base/scan.h"

#define MAX_TERMS 65536
#define BLOCK_TERMS (INDEX_BLOCK * (FIELD_COUNT + 1))
#define RECENT 256

#define FNV_BASIS UINT32_C(2166136261)
#define FNV_PRIME UINT32_C(16777619)

/* As it is stored, before the terms. */
struct header {
	char earliest[TIME_LEN];
	char latest[TIME_LEN];
	unsigned char crowded;
};

/* The terms of one block, while they are gathered. */
struct gathering {
	uint32_t terms[2 * BLOCK_TERMS]; /* those of its records, and of its stored summary */
	size_t count;
	/* Most values repeat. These drop most repeats before hashing, and before sorting. */
	struct record previous;
	uint64_t recent[RECENT];
	struct buf scratch;
};

uint32_t
index_term(enum field field, struct slice text)
{
	uint32_t hash = (FNV_BASIS ^ field) * FNV_PRIME;

	if (field == FIELD_PEER)
		text = peer_host(text);
	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (unsigned char)text.ptr[i]) * FNV_PRIME;
	return hash;
}

struct db_key
index_key(uint64_t end, unsigned height)
{
	struct db_key number = number_key(end);
	struct db_key key = { { (unsigned char)height }, 1 + sizeof(end) };

	memcpy(&key.bytes[1], number.bytes, sizeof(end));
	return key;
}

struct slice
method_area(struct slice method)
{
	for (size_t i = 0; i < method.len; i++)
		if (method.ptr[i] == '.')
			return slice_head(method, i + 1);
	return NO_SLICE;
}

static void
widen(struct header *header, struct slice time)
{
	if (time.len != TIME_LEN)
		return;
	if (memcmp(time.ptr, header->earliest, TIME_LEN) < 0)
		memcpy(header->earliest, time.ptr, TIME_LEN);
	if (memcmp(time.ptr, header->latest, TIME_LEN) > 0)
		memcpy(header->latest, time.ptr, TIME_LEN);
}

static void
gather_term(struct gathering *g, uint32_t term)
{
	uint64_t mark = UINT64_C(1) << 32 | term;

	if (g->recent[term % RECENT] != mark)
		g->terms[g->count++] = term;
	g->recent[term % RECENT] = mark;
}

static void
gather_record(struct gathering *g, const struct record *record)
{
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		struct slice value = record->fields[field];

		if (!value.ptr || slice_eq(value, g->previous.fields[field]))
			continue;
		g->previous.fields[field] = value;

		struct slice text = scan_text(value, &g->scratch);

		gather_term(g, index_term(field, text));
		if (field == FIELD_METHOD && method_area(text).ptr)
			gather_term(g, index_term(field, method_area(text)));
	}
}

static int
by_value(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a;
	uint32_t y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

static size_t
term_count(struct slice terms)
{
	return terms.len / sizeof(uint32_t);
}

static uint32_t
term_at(struct slice terms, size_t i)
{
	uint32_t big;

	memcpy(&big, &terms.ptr[i * sizeof(big)], sizeof(big));
	return be32toh(big);
}

static void
add_term(struct buf *terms, uint32_t term)
{
	uint32_t big = htobe32(term);

	buf_add(terms, slice_at(&big, sizeof(big)));
}

/* A span whose summary was lost may hold anything. */
static struct summary
stored_summary(struct txn *txn, uint64_t end, unsigned height)
{
	struct summary summary;

	if (index_get(txn, end, height, &summary))
		return summary;
	return (struct summary){ SLICE("0000-01-01T00:00:00.000Z"),
		                 SLICE("9999-12-31T23:59:59.999Z"), true };
}

static void
gather_line(struct gathering *g, struct header *header, struct slice line)
{
	struct record record;

	record_read(line, &record);
	widen(header, record.time);
	gather_record(g, &record);
}

/* For the records that cannot be read, what was stored has to do. */
static void
gather_stored(struct gathering *g, struct header *header, struct summary stored)
{
	widen(header, stored.earliest);
	widen(header, stored.latest);
	header->crowded = stored.crowded;
	for (size_t i = 0; i < MIN(term_count(stored.terms), BLOCK_TERMS); i++)
		gather_term(g, term_at(stored.terms, i));
}

/* Moves *seq past those of the block that are archived. */
static void
gather_archived(struct txn *txn, uint64_t *seq, uint64_t end, struct gathering *g,
                struct header *header)
{
	bool whole = true;

	for (uint64_t stop = MIN(end, archived_end(txn)); *seq < stop; ++*seq) {
		struct slice line;

		if (!unpack_line(txn, *seq, &line, NULL) || !line.ptr) {
			whole = false;
			*seq = MIN(stop, MAX(txn->unpacker->archive.end, *seq + 1)) - 1;
			continue;
		}
		/* It points into the frame before. */
		if (*seq == txn->unpacker->first)
			g->previous = (struct record){ 0 };
		gather_line(g, header, line);
	}
	g->previous = (struct record){ 0 };
	if (!whole)
		gather_stored(g, header, stored_summary(txn, end, INDEX_LOW));
}

static void
summarise_records(struct txn *txn, uint64_t end, struct header *header, struct buf *terms)
{
	autofree struct gathering *g = NEW(struct gathering);
	uint64_t seq = end - INDEX_BLOCK;
	struct entry entry;

	if (txn->unpacker)
		gather_archived(txn, &seq, end, g, header);
	for (bool more = entry_seek(txn, seq, &entry); seq < end && more && entry.seq < end;
	     seq++) {
		gather_line(g, header, entry.line);
		more = entry_move(txn, MDB_NEXT, &entry);
	}
	qsort(g->terms, g->count, sizeof(g->terms[0]), by_value);
	for (size_t i = 0; i < g->count; i++)
		if (i == 0 || g->terms[i] != g->terms[i - 1])
			add_term(terms, g->terms[i]);
	buf_free(&g->scratch);
}

/* Both are sorted, and so is their union. */
static void
unite(struct buf *terms, struct slice b)
{
	autobuf struct buf before = *terms;
	struct slice a = buf_slice(&before);

	*terms = (struct buf){ 0 };
	for (size_t i = 0, j = 0; i < term_count(a) || j < term_count(b);) {
		uint64_t x = i < term_count(a) ? term_at(a, i) : UINT64_MAX;
		uint64_t y = j < term_count(b) ? term_at(b, j) : UINT64_MAX;

		add_term(terms, (uint32_t)(x < y ? x : y));
		i += x <= y;
		j += y <= x;
	}
}

static void
summarise_spans(struct txn *txn, uint64_t end, unsigned height, struct header *header,
                struct buf *terms)
{
	for (uint64_t i = 0; i < 1 << INDEX_STEP; i++) {
		struct summary part = stored_summary(txn, end - (i << height), height);

		widen(header, part.earliest);
		widen(header, part.latest);
		if (!header->crowded)
			unite(terms, part.terms);
		header->crowded |= part.crowded || term_count(buf_slice(terms)) > MAX_TERMS;
	}
}

void
index_summarise(struct txn *txn, uint64_t end, unsigned height, struct buf *out)
{
	autobuf struct buf terms = { 0 };
	struct header header = { 0 };

	memset(header.earliest, 0xff, TIME_LEN);
	if (height == INDEX_LOW)
		summarise_records(txn, end, &header, &terms);
	else
		summarise_spans(txn, end, height - INDEX_STEP, &header, &terms);
	buf_truncate(out, 0);
	buf_add(out, slice_at(&header, sizeof(header)));
	if (!header.crowded)
		buf_add(out, buf_slice(&terms));
}

void
index_extend(struct txn *txn, uint64_t end, struct buf *scratch)
{
	for (unsigned height = INDEX_LOW; index_ends_at(end, height); height += INDEX_STEP) {
		struct db_key key = index_key(end, height);

		index_summarise(txn, end, height, scratch);
		txn_put(txn, DB_INDEX, key_slice(&key), buf_slice(scratch));
	}
}

bool
index_get(struct txn *txn, uint64_t end, unsigned height, struct summary *summary)
{
	struct db_key key = index_key(end, height);
	struct slice value = txn_get(txn, DB_INDEX, key_slice(&key));

	if (value.len < sizeof(struct header))
		return false;

	const struct header *header = (const struct header *)value.ptr;

	*summary = (struct summary){ slice_at(header->earliest, TIME_LEN),
		                     slice_at(header->latest, TIME_LEN), header->crowded,
		                     slice_skip(value, sizeof(*header)) };
	return true;
}

bool
summary_has(const struct summary *summary, uint32_t term)
{
	for (size_t low = 0, high = term_count(summary->terms); low < high;) {
		size_t middle = low + (high - low) / 2;
		uint32_t found = term_at(summary->terms, middle);

		if (found == term)
			return true;
		if (found < term)
			low = middle + 1;
		else
			high = middle;
	}
	return summary->crowded;
}
