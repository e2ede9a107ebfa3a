#include "audit/archive/pack.h"

#include <inttypes.h>
#include <stdio.h>

#include "audit/archive/seal.h"
#include "audit/store/private.h"
#include "base/scan.h"

/* Small enough for the core's memory, and for a disk that is nearly full. */
#define USUAL_BYTES ((size_t)8 << 20)
#define LEVEL 6

struct packing {
	struct archive *archive; /* its end moves up with each frame */
	uint64_t limit;
	struct buf text;
	ZSTD_CCtx *zstd;
	const struct signer *signer;
	struct frontier before;
	struct tree_head head; /* of the log up to the archive's end */
};

static void
packing_free(struct packing *packing)
{
	buf_free(&packing->text);
	ZSTD_freeCCtx(packing->zstd);
}

static bool
unsound(struct error *err)
{
	return error_damaged(err, "its records differ from its latest checkpoint, so none was "
	                          "archived, and `gatelatch audit verify` says where");
}

static void
widen_period(struct archive *archive, struct slice line)
{
	struct time_text time;

	if (!slice_copy(scan_plain(scan_get(line, "time")), time.text, sizeof(time.text)))
		return;
	if (!archive->since.text[0] || strcmp(time.text, archive->since.text) < 0)
		archive->since = time;
	if (strcmp(time.text, archive->until.text) > 0)
		archive->until = time;
}

static bool
read_frame(struct txn *txn, void *ctx, struct error *err)
{
	struct packing *p = ctx;
	uint64_t *seq = &p->archive->end;
	struct entry entry;

	buf_truncate(&p->text, 0);
	for (bool more = entry_seek(txn, *seq, &entry);; more = entry_move(txn, MDB_NEXT, &entry)) {
		if (!more || entry.seq != *seq)
			return unsound(err);
		widen_period(p->archive, entry.line);
		buf_add(&p->text, entry.line);
		buf_putc(&p->text, '\n');
		if (++*seq == p->limit || *seq % FRAME_RECORDS == 0 || p->text.len >= FRAME_BYTES)
			return true;
	}
}

static bool
add_frame(struct pack *pack, struct packing *p, struct db *db, struct error *err)
{
	uint64_t first = pack->archive.end;

	if (!db_read(db, read_frame, p, err))
		return false;

	size_t room = ZSTD_compressBound(p->text.len);
	char *packed = buf_reserve(&pack->file, room);
	size_t len = ZSTD_compressCCtx(p->zstd, packed, room, p->text.data, p->text.len, LEVEL);

	if (ZSTD_isError(len))
		return error_set(err, "cannot compress records: %s", ZSTD_getErrorName(len));
	change_add_frame(&pack->listing, first, pack->archive.end, pack->file.len,
	                 slice_at(packed, len), p->text.len);
	buf_grew(&pack->file, len);
	return true;
}

/* Only a tree that the signed log begins with may be signed. */
static bool
read_trees(struct txn *txn, void *ctx, struct error *err)
{
	struct packing *p = ctx;
	struct tree_head latest;
	struct frontier after;
	struct proof proof;

	if (!checkpoint_open(txn_get(txn, DB_META, META_HEAD), signer_key(p->signer), &latest,
	                     NULL))
		return unsound(err);
	if (!tree_frontier(txn, p->archive->first, &p->before, err) ||
	    !tree_frontier(txn, p->archive->end, &after, err) ||
	    !tree_prove_growth(txn, after.size, latest.size, &proof, err))
		return false;
	p->head = (struct tree_head){ after.size, frontier_root(&after) };
	return merkle_extends(&latest, &p->head, &proof) || unsound(err);
}

/* The root tells the archives of a log from those of its fork, after a backup was restored. */
static void
name_file(struct archive *archive, const char *gateway, const struct digest *root)
{
	const unsigned char *id = root->bytes;

	(void)snprintf(archive->file, sizeof(archive->file),
	               "%s-%012" PRIu64 "-%012" PRIu64 "-%02x%02x%02x%02x" ARCHIVE_SUFFIX, gateway,
	               archive->first, archive->end - 1, id[0], id[1], id[2], id[3]);
}

bool
pack_make(struct pack *pack, struct store *store, uint64_t end, const struct archiving *job,
          struct error *err)
{
	CLEANUP(packing_free)
	struct packing p = { &pack->archive, end, .zstd = ZSTD_createCCtx(),
		             .signer = store->ledger.signer };
	struct archive *archive = &pack->archive;
	autobuf struct buf checkpoint = { 0 };
	struct range checked;

	if (!p.zstd)
		return error_set(err, "there is no memory to compress records in");
	for (archive->end = archive->first; archive->end < end && pack->file.len < USUAL_BYTES;) {
		if (job->stop)
			return error_set(err,
			                 "the daemon stopped before all was archived; ask again");
		if (!add_frame(pack, &p, store->db, err))
			return false;
	}
	if (!db_read(store->db, read_trees, &p, err) ||
	    !checkpoint_sign(&checkpoint, p.signer, &p.head, err))
		return false;
	seal_append(&pack->file, &p.before, buf_slice(&checkpoint));
	/* These bytes are about to be the only copy. */
	if (!archive_check(buf_slice(&pack->file), signer_key(p.signer), &checked, NULL))
		return unsound(err);
	name_file(archive, store->gateway, &p.head.root);
	archive->bytes = pack->file.len;
	archive->sha256 = sha256_hex(buf_slice(&pack->file));
	return true;
}

void
pack_free(struct pack *pack)
{
	buf_free(&pack->file);
	change_free(&pack->listing);
}
