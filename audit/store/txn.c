#include <endian.h>

#include "audit/store/db.h"

static MDB_val
to_val(struct slice bytes)
{
	return (MDB_val){ bytes.len, (void *)(bytes.ptr ? bytes.ptr : "") };
}

/* No value is this large, so nothing is allocated on the word of a damaged page. */
static bool
plausible(struct txn *txn, MDB_val value)
{
	if (value.mv_size > DB_MAX_VALUE)
		txn->failure = MDB_CORRUPTED;
	return !txn->failure;
}

static struct slice
from_val(MDB_val val)
{
	return slice_at(val.mv_data, val.mv_size);
}

static bool
found(struct txn *txn, int code)
{
	if (code != MDB_NOTFOUND)
		txn->failure = code;
	return code == 0;
}

static MDB_cursor *
cursor_of(struct txn *txn, enum db_table table)
{
	if (!txn->failure && !txn->cursors[table])
		txn->failure =
		    mdb_cursor_open(txn->mdb, db_table(txn->db, table), &txn->cursors[table]);
	return txn->failure ? NULL : txn->cursors[table];
}

struct slice
txn_get(struct txn *txn, enum db_table table, struct slice key)
{
	MDB_val k = to_val(key);
	MDB_val v;

	if (txn->failure || !found(txn, mdb_get(txn->mdb, db_table(txn->db, table), &k, &v)))
		return NO_SLICE;
	return plausible(txn, v) ? from_val(v) : NO_SLICE;
}

bool
txn_move(struct txn *txn, enum db_table table, MDB_cursor_op op, struct slice *key,
         struct slice *value)
{
	MDB_cursor *cursor = cursor_of(txn, table);
	MDB_val k = to_val(op == MDB_SET_RANGE ? *key : NO_SLICE);
	MDB_val v;

	if (!cursor || !found(txn, mdb_cursor_get(cursor, &k, &v, op)) || !plausible(txn, v))
		return false;
	*key = from_val(k);
	*value = from_val(v);
	return true;
}

static void
put(struct txn *txn, enum db_table table, struct slice key, struct slice value, unsigned flags)
{
	MDB_cursor *cursor = cursor_of(txn, table);
	MDB_val k = to_val(key);
	MDB_val v = to_val(value);

	if (cursor)
		txn->failure = mdb_cursor_put(cursor, &k, &v, flags);
}

void
txn_put(struct txn *txn, enum db_table table, struct slice key, struct slice value)
{
	put(txn, table, key, value, 0);
}

void
txn_append(struct txn *txn, enum db_table table, struct slice key, struct slice value)
{
	put(txn, table, key, value, MDB_APPEND);
}

void
txn_delete(struct txn *txn, enum db_table table, struct slice key)
{
	MDB_val k = to_val(key);

	if (!txn->failure)
		found(txn, mdb_del(txn->mdb, db_table(txn->db, table), &k, NULL));
}

size_t
txn_table_bytes(struct txn *txn, enum db_table table)
{
	MDB_stat pages = { 0 };

	if (!txn->failure)
		txn->failure = mdb_stat(txn->mdb, db_table(txn->db, table), &pages);
	return (pages.ms_leaf_pages + pages.ms_overflow_pages) * pages.ms_psize;
}

uint64_t
meta_number(struct txn *txn, struct slice key)
{
	uint64_t number = key_number(txn_get(txn, DB_META, key));

	return number == UINT64_MAX ? 0 : number;
}

struct db_key
number_key(uint64_t number)
{
	struct db_key key = { .len = sizeof(number) };
	uint64_t big = htobe64(number);

	memcpy(key.bytes, &big, sizeof(big));
	return key;
}

struct db_key
span_key(uint64_t end, unsigned height)
{
	struct db_key key = number_key(end);

	key.bytes[key.len++] = (unsigned char)height;
	return key;
}

uint64_t
key_number(struct slice key)
{
	uint64_t big;

	if (key.len != sizeof(big))
		return UINT64_MAX;
	memcpy(&big, key.ptr, sizeof(big));
	return be64toh(big);
}
