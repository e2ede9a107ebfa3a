/* Each version's text, compressed with the version before as its dictionary. */
#include <zstd.h>

#include "base/alloc.h"
#include "base/crypto.h"
#include "history/state.h"

#define TABLE_PACKED "history.packed"   /* by version_key */
#define TABLE_CONTENT "history.content" /* by hash; only a store of format 1 has these */

/* One version in CHAIN is stored whole, so that no read unpacks more than that many. */
#define CHAIN 32
#define MAX_TEXT ((size_t)64 << 20)

static bool
has_base(int64_t number)
{
	return number > 1 && number % CHAIN != 0;
}

static void
pack(struct buf *out, struct slice base, struct slice text)
{
	ZSTD_CCtx *packer = ZSTD_createCCtx();
	size_t room = ZSTD_compressBound(text.len);

	if (!packer)
		abort();
	/* Without it, much of a large base is out of reach. */
	ZSTD_CCtx_setParameter(packer, ZSTD_c_enableLongDistanceMatching, base.len > 100000);
	ZSTD_CCtx_refPrefix(packer, base.ptr, base.len);

	size_t len = ZSTD_compress2(packer, buf_reserve(out, room), room, text.ptr, text.len);

	/* With that much room, only memory can run out. */
	if (ZSTD_isError(len))
		abort();
	buf_grew(out, len);
	ZSTD_freeCCtx(packer);
}

static void
unpack(struct buf *out, struct slice base, struct slice packed)
{
	unsigned long long room = ZSTD_getFrameContentSize(packed.ptr, packed.len);
	ZSTD_DCtx *unpacker = room <= MAX_TEXT ? ZSTD_createDCtx() : NULL;

	if (!unpacker)
		return;
	ZSTD_DCtx_refPrefix(unpacker, base.ptr, base.len);

	size_t len =
	    ZSTD_decompressDCtx(unpacker, buf_reserve(out, room), room, packed.ptr, packed.len);

	buf_grew(out, ZSTD_isError(len) ? 0 : len);
	ZSTD_freeDCtx(unpacker);
}

void
content_save(const struct history *history, json_t *version, const json_t *before,
             const json_t *content, struct change *change)
{
	int64_t number = json_get_int(version, "version", 0);
	autofree char *key = version_key(json_get_str(version, "resource"), number);
	autobuf struct buf base = { 0 };
	autobuf struct buf text = { 0 };
	autobuf struct buf packed = { 0 };

	if (json_is_null(content)) {
		json_object_set_new(version, "deleted", json_true());
		return;
	}
	if (has_base(number))
		content_text(&base, before);
	content_text(&text, content);
	json_object_set_new(version, "hash", json_string(sha256_hex(buf_slice(&text)).text));
	pack(&packed, buf_slice(&base), buf_slice(&text));
	row_put(history, change, TABLE_PACKED, key, buf_slice(&packed));
}

static bool
load_whole(const struct history *history, const char *resource, const char *hash, struct buf *out,
           struct error *err)
{
	autofree char *key = xasprintf("%s%s", hash, is_file(resource) ? "" : "{}");
	autobuf struct buf row = { 0 };
	bool found = false;

	if (!row_get(history, TABLE_CONTENT, key, &row, &found, err))
		return false;

	json_auto_t *content = row_unwrap(buf_slice(&row), err);

	content_text(out, content);
	return true;
}

static bool
load_text(const struct history *history, const json_t *version, struct buf *out, struct error *err)
{
	const char *hash = json_get_str(version, "hash");
	const char *resource = json_get_str(version, "resource");
	int64_t number = json_get_int(version, "version", 0);
	autofree char *key = version_key(resource, number);
	autobuf struct buf packed = { 0 };
	autobuf struct buf base = { 0 };
	bool found = false;

	if (!hash)
		return true;
	if (!row_get(history, TABLE_PACKED, key, &packed, &found, err))
		return false;
	if (found && has_base(number)) {
		json_auto_t *before = version_load(history, resource, number - 1, err);

		if (!before || !load_text(history, before, &base, err))
			return false;
	}
	if (found)
		unpack(out, buf_slice(&base), buf_slice(&packed));
	else if (!load_whole(history, resource, hash, out, err))
		return false;
	return strcmp(sha256_hex(buf_slice(out)).text, hash) == 0 ||
	       error_set(err, "the stored content of %s does not match its hash", resource);
}

json_t *
content_load(const struct history *history, const json_t *version, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (!json_get_str(version, "hash"))
		return json_null();
	if (!load_text(history, version, &text, err))
		return NULL;
	return is_file(json_get_str(version, "resource")) ? json_text(buf_slice(&text))
	                                                  : json_parse(buf_slice(&text), err);
}
