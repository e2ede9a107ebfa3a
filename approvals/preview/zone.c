/* The format is TZif, RFC 8536. */
#include "approvals/preview/zone.h"

#include "base/alloc.h"
#include "base/file.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-/"
#define MAX_FILE 65536
#define HEADER_SIZE 44
#define COUNTS_AT 20
#define TYPE_SIZE 6

enum count {
	COUNT_UT,
	COUNT_STANDARD,
	COUNT_LEAPS,
	COUNT_TIMES,
	COUNT_TYPES,
	COUNT_NAMES,
};

/* Big-endian. Bytes past the end are left out. */
static uint64_t
number_at(struct slice data, size_t at, size_t width)
{
	struct slice bytes = slice_head(slice_skip(data, at), width);
	uint64_t value = 0;

	for (size_t i = 0; i < bytes.len; i++)
		value = value << 8 | (unsigned char)bytes.ptr[i];
	return value;
}

static size_t
count(struct slice block, enum count which)
{
	return number_at(block, COUNTS_AT + 4 * (size_t)which, 4);
}

static size_t
block_size(struct slice block, size_t time_size)
{
	return HEADER_SIZE + count(block, COUNT_TIMES) * (time_size + 1) +
	       count(block, COUNT_TYPES) * TYPE_SIZE + count(block, COUNT_NAMES) +
	       count(block, COUNT_LEAPS) * (time_size + 4) + count(block, COUNT_STANDARD) +
	       count(block, COUNT_UT);
}

static bool
offset_in(struct slice file, int64_t at, int64_t *offset)
{
	/* The first block has 32-bit times, and the second 64-bit ones. */
	struct slice block = slice_skip(file, block_size(file, 4));
	struct slice data = slice_skip(block, HEADER_SIZE);
	size_t times = count(block, COUNT_TIMES);
	size_t passed = 0;

	if (!slice_starts(block, "TZif") || block_size(block, 8) > block.len)
		return false;
	while (passed < times && (int64_t)number_at(data, passed * 8, 8) <= at)
		passed++;
	/* Past the table, only the rule in the footer knows when summer time begins. */
	if (passed == times && slice_has(slice_skip(block, block_size(block, 8)), SLICE(",")))
		return false;

	size_t type = passed > 0 ? number_at(data, times * 8 + passed - 1, 1) : 0;

	*offset = (int32_t)number_at(data, times * 9 + type * TYPE_SIZE, 4);
	return type < count(block, COUNT_TYPES);
}

bool
zone_offset(const char *name, int64_t at, int64_t *offset)
{
	autofree char *path = xasprintf(ZONE_FOLDER "%s", name);
	autobuf struct buf file = { 0 };
	struct error err;

	*offset = 0;
	if (name[strspn(name, NAME_CHARACTERS)] != '\0')
		return false;
	if (!file_read(path, MAX_FILE, &file, &err))
		return strcmp(name, "UTC") == 0;
	return offset_in(buf_slice(&file), at, offset);
}
