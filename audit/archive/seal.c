#include "audit/archive/seal.h"

#include <endian.h>

#include "audit/archive.h"
#include "audit/store/archives.h"
#include "base/encode.h"

#define SEAL_VERSION 1

/* Both are little-endian. */
struct skippable {
	uint32_t magic;
	uint32_t size;
};

void
seal_append(struct buf *file, const struct frontier *before, struct slice checkpoint)
{
	json_t *hashes = json_array();
	autobuf struct buf text = { 0 };

	for (unsigned height = 0; height < MERKLE_LEVELS; height++) {
		if (!(before->size >> height & 1))
			continue;
		base64_encode(&text, digest_slice(&before->last[height]));
		json_array_append_new(hashes, json_text(buf_slice(&text)));
		buf_truncate(&text, 0);
	}

	json_auto_t *seal =
	    json_pack("{si sI so so}", "version", SEAL_VERSION, "first", (json_int_t)before->size,
	              "before", hashes, "checkpoint", json_text(checkpoint));

	json_append(&text, seal);

	struct skippable header = { htole32(ZSTD_MAGIC_SKIPPABLE_START), htole32(text.len) };

	buf_add(file, slice_at(&header, sizeof(header)));
	buf_add(file, buf_slice(&text));
}

static bool
take_frame(struct slice *rest, struct slice *frame)
{
	size_t len = ZSTD_findFrameCompressedSize(rest->ptr, rest->len);

	if (rest->len == 0 || ZSTD_isError(len))
		return false;
	*frame = slice_head(*rest, len);
	*rest = slice_skip(*rest, len);
	return true;
}

/* Takes the last frame off *file. */
static json_t *
take_seal(struct slice *file)
{
	struct slice rest = *file;
	struct slice last = NO_SLICE;
	struct skippable header;

	while (take_frame(&rest, &last))
		continue;
	if (rest.len > 0 || last.len < sizeof(header) || last.len > CHECKPOINT_MAX_LEN)
		return NULL;
	memcpy(&header, last.ptr, sizeof(header));
	file->len -= last.len;
	return le32toh(header.magic) == ZSTD_MAGIC_SKIPPABLE_START
	           ? json_parse(slice_skip(last, sizeof(header)), NULL)
	           : NULL;
}

static bool
read_frontier(const json_t *seal, struct frontier *frontier)
{
	const json_t *hashes = json_object_get(seal, "before");
	int64_t first = json_get_int(seal, "first", -1);
	size_t used = 0;

	frontier->size = (uint64_t)first;
	for (unsigned height = 0; height < MERKLE_LEVELS; height++)
		if (frontier->size >> height & 1 &&
		    !digest_from_base64(json_slice(json_array_get(hashes, used++)),
		                        &frontier->last[height]))
			return false;
	return first >= 0 && used == json_array_size(hashes);
}

static bool
add_leaves(struct slice frame, struct frontier *frontier)
{
	unsigned long long size = ZSTD_getFrameContentSize(frame.ptr, frame.len);
	autobuf struct buf text = { 0 };
	struct slice line;

	if (size == 0 || size > FRAME_MAX_BYTES ||
	    ZSTD_decompress(buf_reserve(&text, size), size, frame.ptr, frame.len) != size ||
	    text.data[size - 1] != '\n')
		return false;
	for (struct slice rest = slice_at(text.data, size - 1); slice_split(&rest, '\n', &line);) {
		struct digest leaf = merkle_leaf(line);

		frontier_add(frontier, &leaf);
	}
	return true;
}

bool
archive_check(struct slice file, const struct log_key *key, struct range *records,
              struct error *err)
{
	json_auto_t *seal = take_seal(&file);
	struct frontier frontier = { 0 };
	struct tree_head head;
	struct slice frame;

	if (json_get_int(seal, "version", 0) > SEAL_VERSION)
		return error_set(err, "it is from a newer gatelatch");
	if (!read_frontier(seal, &frontier) || file.len == 0)
		return error_set(err, "it has no seal: it was cut short, or packed again, or is "
		                      "not from `gatelatch audit archive`");
	if (!checkpoint_open(json_slice(json_object_get(seal, "checkpoint")), key, &head, err))
		return error_wrap(err, "its checkpoint");
	*records = (struct range){ frontier.size, head.size };
	while (take_frame(&file, &frame))
		if (!add_leaves(frame, &frontier))
			return error_set(err, "its compressed records are damaged");

	struct digest root = frontier_root(&frontier);

	return (frontier.size == head.size && digest_eq(&root, &head.root)) ||
	       error_set(err, "its records are not those that were signed");
}
