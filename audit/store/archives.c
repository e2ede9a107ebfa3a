#include "audit/store/archives.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/scan.h"

/* State tables, by the number after the last record. */
#define TABLE_ARCHIVES "archives"
#define TABLE_FRAMES "archives.frames"
#define ROW_VERSION 1

/* As it is stored, with big-endian numbers. */
struct frame_row {
	uint64_t first;
	uint64_t offset;
	uint32_t packed_size;
	uint32_t size;
	struct digest hash;
};

json_t *
archive_describe(const struct archive *archive)
{
	return json_pack("{so sI sI so so sI so}", "file", json_text(slice_of(archive->file)),
	                 "first", (json_int_t)archive->first, "last", (json_int_t)archive->end - 1,
	                 "since", json_text(slice_of(archive->since.text)), "until",
	                 json_text(slice_of(archive->until.text)), "bytes",
	                 (json_int_t)archive->bytes, "sha256",
	                 json_text(slice_of(archive->sha256.text)));
}

void
change_add_frame(struct change *change, uint64_t first, uint64_t end, uint64_t offset,
                 struct slice packed, size_t size)
{
	struct db_key key = number_key(end);
	struct frame_row row = { htobe64(first), htobe64(offset), htobe32((uint32_t)packed.len),
		                 htobe32((uint32_t)size), sha256(packed) };

	change_put(change, TABLE_FRAMES, key_slice(&key), slice_at(&row, sizeof(row)));
}

void
change_add_archive(struct change *change, const struct archive *archive)
{
	struct db_key key = number_key(archive->end);
	json_auto_t *row = archive_describe(archive);
	autobuf struct buf text = { 0 };

	json_object_set_new(row, "v", json_integer(ROW_VERSION));
	json_append(&text, row);
	change_put(change, TABLE_ARCHIVES, key_slice(&key), buf_slice(&text));
	step_add(&change->steps, &(struct step){ STEP_META, 0, META_ARCHIVED, key_slice(&key) });
}

uint64_t
archived_end(struct txn *txn)
{
	if (txn->unpacker && txn->unpacker->archives->held)
		return txn->unpacker->archives->held_end;
	return meta_number(txn, META_ARCHIVED);
}

/* The row of the span that holds seq, and that span's end. */
static struct slice
find_row(struct txn *txn, const char *table, uint64_t seq, uint64_t *end)
{
	struct db_key after = number_key(seq + 1);
	autobuf struct buf name = { 0 };
	struct slice value;

	state_key(&name, table, key_slice(&after));

	struct slice prefix = slice_head(buf_slice(&name), name.len - after.len);
	struct slice key = buf_slice(&name);

	if (!txn_move(txn, DB_STATE, MDB_SET_RANGE, &key, &value) || key.len != name.len ||
	    !slice_eq(slice_head(key, prefix.len), prefix))
		return NO_SLICE;
	*end = key_number(slice_skip(key, prefix.len));
	return value;
}

static bool
unlisted(uint64_t seq, struct error *err)
{
	return error_damaged(err, "its list of archives lacks record %" PRIu64, seq);
}

static bool
copy_member(struct slice row, const char *key, char *out, size_t size)
{
	return slice_copy(scan_plain(scan_get(row, key)), out, size) && out[0];
}

bool
archive_find(struct txn *txn, uint64_t seq, struct archive *archive, struct error *err)
{
	struct archive found = { 0 };
	struct slice row = find_row(txn, TABLE_ARCHIVES, seq, &found.end);

	if (!slice_to_u64(scan_get(row, "first"), &found.first) || found.first > seq ||
	    found.end > meta_number(txn, META_ARCHIVED) ||
	    !slice_to_u64(scan_get(row, "bytes"), &found.bytes) ||
	    !copy_member(row, "file", found.file, sizeof(found.file)) || strchr(found.file, '/') ||
	    !copy_member(row, "since", found.since.text, sizeof(found.since.text)) ||
	    !copy_member(row, "until", found.until.text, sizeof(found.until.text)) ||
	    !copy_member(row, "sha256", found.sha256.text, sizeof(found.sha256.text)))
		return unlisted(seq, err);
	*archive = found;
	return true;
}

/* A descriptor for the caller to close, or -1 with errno. */
static int
open_archive(const struct archives *archives, const struct archive *archive)
{
	autofree char *path = xasprintf("%s/%s", archives->folder, archive->file);

	if (!archives->held)
		return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	int held = (int)json_get_int(archives->held, archive->file, -ENOENT);

	if (held >= 0)
		return fcntl(held, F_DUPFD_CLOEXEC, 0);
	errno = -held;
	return -1;
}

static bool
hold_all(struct txn *txn, void *ctx, struct error *err)
{
	struct archives *archives = ctx;
	const struct archives unheld = { archives->folder };
	struct archive archive = { 0 };

	archives->held_end = archived_end(txn);
	while (archive.end < archives->held_end && archive_find(txn, archive.end, &archive, err)) {
		int fd = open_archive(&unheld, &archive);

		json_object_set_new(archives->held, archive.file,
		                    json_integer(fd < 0 ? -errno : fd));
	}
	/* A damaged list is an error only for those who need it. */
	return true;
}

/* All is pinned first, so that nothing leaves the store between the listing and the pin. */
bool
archives_hold(struct archives *archives, struct db *db, struct error *err)
{
	archives->held = json_object();
	return db_pin(db, 0, err) && db_read(db, hold_all, archives, err) &&
	       db_pin(db, archives->held_end, err);
}

void
archives_free(struct archives *archives)
{
	const char *name;
	json_t *fd;

	json_object_foreach (archives->held, name, fd)
		cleanup_close(&(int){ (int)json_integer_value(fd) });
	json_decref(archives->held);
	free(archives->folder);
}

static bool
altered(const struct archives *archives, const struct archive *archive, struct error *err)
{
	return error_as(
	    err, REASON_DAMAGED,
	    "%s/%s, with records %" PRIu64 " to %" PRIu64 ", has changed since it was "
	    "sealed; move it away as evidence, and put back a good copy if you have one",
	    archives->folder, archive->file, archive->first, archive->end - 1);
}

/* Replaces out with len bytes, or with fewer where the file ends. */
static bool
read_part(const struct archives *archives, const struct archive *archive, uint64_t offset,
          size_t len, struct buf *out, bool *present, struct error *err)
{
	autoclose int fd = open_archive(archives, archive);

	buf_truncate(out, 0);
	*present = fd >= 0 || errno != ENOENT;
	if (!*present)
		return true;

	ssize_t got = fd < 0 ? -1 : pread(fd, buf_reserve(out, len), len, (off_t)offset);

	if (got < 0)
		return error_sys(err, "the daemon's user must be able to read %s/%s",
		                 archives->folder, archive->file);
	buf_grew(out, (size_t)got);
	return true;
}

bool
archive_compare(const struct archives *archives, const struct archive *archive, bool *present,
                struct error *err)
{
	autobuf struct buf bytes = { 0 };

	if (archive->bytes > ARCHIVE_MAX_BYTES)
		return unlisted(archive->first, err);
	if (!read_part(archives, archive, 0, archive->bytes + 1, &bytes, present, err))
		return false;
	return !*present || strcmp(sha256_hex(buf_slice(&bytes)).text, archive->sha256.text) == 0 ||
	       altered(archives, archive, err);
}

bool
archive_is_present(const struct archives *archives, const struct archive *archive)
{
	autoclose int fd = open_archive(archives, archive);

	return fd >= 0 || errno != ENOENT;
}

void
unpacker_free(struct unpacker *unpacker)
{
	buf_free(&unpacker->packed);
	buf_free(&unpacker->text);
	ZSTD_freeDCtx(unpacker->zstd);
}

static bool
split_frame(struct unpacker *u, size_t size, uint64_t count)
{
	u->zstd = u->zstd ?: ZSTD_createDCtx();
	buf_truncate(&u->text, 0);
	if (!u->zstd || ZSTD_decompressDCtx(u->zstd, buf_reserve(&u->text, size), size,
	                                    u->packed.data, u->packed.len) != size)
		return false;
	buf_grew(&u->text, size);

	struct slice rest = buf_slice(&u->text);

	for (size_t i = 0; i < count; i++)
		if (!slice_split(&rest, '\n', &u->lines[i]))
			return false;
	return rest.len == 0;
}

/* Leaves no frame loaded if the archive is absent. */
static bool
load_frame(struct txn *txn, uint64_t seq, struct error *err)
{
	struct unpacker *u = txn->unpacker;
	struct frame_row row;
	uint64_t end = 0;
	struct slice value = find_row(txn, TABLE_FRAMES, seq, &end);
	bool present;

	u->first = u->end = 0;
	if (value.len != sizeof(row))
		return unlisted(seq, err);
	memcpy(&row, value.ptr, sizeof(row));

	uint64_t first = be64toh(row.first);

	if (first > seq || end - first > FRAME_RECORDS || be32toh(row.size) > FRAME_MAX_BYTES ||
	    be32toh(row.packed_size) > FRAME_MAX_BYTES)
		return unlisted(seq, err);
	if (!read_part(u->archives, &u->archive, be64toh(row.offset), be32toh(row.packed_size),
	               &u->packed, &present, err))
		return false;
	if (!present)
		return true;

	struct digest hash = sha256(buf_slice(&u->packed));

	if (!digest_eq(&hash, &row.hash) || !split_frame(u, be32toh(row.size), end - first))
		return altered(u->archives, &u->archive, err);
	u->first = first;
	u->end = end;
	return true;
}

bool
unpack_line(struct txn *txn, uint64_t seq, struct slice *line, struct error *err)
{
	struct unpacker *u = txn->unpacker;

	if ((seq < u->archive.first || seq >= u->archive.end) &&
	    !archive_find(txn, seq, &u->archive, err))
		return false;
	if ((seq < u->first || seq >= u->end) && !load_frame(txn, seq, err))
		return false;
	*line = u->end ? u->lines[seq - u->first] : NO_SLICE;
	return true;
}

bool
archive_absent(const struct archive *archive, struct error *err)
{
	return error_as(err, REASON_ARCHIVE_ABSENT,
	                "this needs records from %" PRIu64 " to %" PRIu64 ", and their archive is "
	                "not here; put %s back into " ARCHIVE_FOLDER "/ in the state folder",
	                archive->first, archive->end - 1, archive->file);
}
