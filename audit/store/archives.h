/*
 * The store's list of its archives, and reading records back from them. An archive is a run of
 * zstd frames. The store has each frame's place and hash, so a reader parses nothing of the file,
 * and decompresses only what was sealed.
 */
#pragma once

#include <zstd.h>

#include "audit/merkle.h"
#include "audit/store.h"
#include "audit/store/db.h"
#include "base/clock.h"
#include "base/json.h"

/* A frame ends at each multiple of this, or once it has FRAME_BYTES of text. */
#define FRAME_RECORDS 256
#define FRAME_BYTES ((size_t)1 << 20)
/* With room for the largest record, packed or not. */
#define FRAME_MAX_BYTES ((size_t)64 << 20)

struct archive {
	uint64_t first;
	uint64_t end;
	char file[128];
	struct time_text since;
	struct time_text until;
	uint64_t bytes;
	struct digest_text sha256;
};

/* A new object, as commands show it. */
MUST_USE json_t *archive_describe(const struct archive *archive);

/* Each lists a new one. packed is the frame at that offset of its file, and size its text's. */
void change_add_frame(struct change *change, uint64_t first, uint64_t end, uint64_t offset,
                      struct slice packed, size_t size);
void change_add_archive(struct change *change, const struct archive *archive);

/* The records before this one are read from archives. */
uint64_t archived_end(struct txn *txn);
/* The archive of a record that is before archived_end. */
MUST_USE bool archive_find(struct txn *txn, uint64_t seq, struct archive *archive,
                           struct error *err);

/* Where a store's archives are. */
struct archives {
	char *folder;
	json_t *held; /* after archives_hold: each name's descriptor, or minus an errno */
	uint64_t held_end;
};

/* Opens them all now. Records that are archived later stay in the store until db is closed. */
MUST_USE bool archives_hold(struct archives *archives, struct db *db, struct error *err);
void archives_free(struct archives *archives);

/* *present is false if the file was moved away. Refuses one that is not as it was sealed. */
MUST_USE bool archive_compare(const struct archives *archives, const struct archive *archive,
                              bool *present, struct error *err);
bool archive_is_present(const struct archives *archives, const struct archive *archive);

/* One thread's reader, for txn->unpacker. Set the first member, and zero the rest. */
struct unpacker {
	const struct archives *archives;
	struct archive archive; /* of the record that was last asked for */
	uint64_t first;         /* of the frame in text */
	uint64_t end;
	struct buf packed;
	struct buf text;
	struct slice lines[FRAME_RECORDS];
	ZSTD_DCtx *zstd;
};

void unpacker_free(struct unpacker *unpacker);

/* *line is absent if its archive is. It lasts until a record of another frame is asked for. */
MUST_USE bool unpack_line(struct txn *txn, uint64_t seq, struct slice *line, struct error *err);
/* False, with the error for an archive that is needed and absent. */
bool archive_absent(const struct archive *archive, struct error *err);
