/* A log in archives of awkward sizes: all answers stay, and one that is away costs only its own. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "audit/archive.h"
#include "audit/review.h"
#include "audit/store/index.h"
#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/scan.h"

#define RECORDS 1400
#define LARGE 700

/* Within one lowest node, within a block, at a frame's end, and in the unfinished block. */
static const uint64_t ends[] = { 3, 9, 301, 512, 1100, 1390 };

static struct error err;
static struct store *store;
static json_t *archives;
static json_t *checkpoints[RECORDS + 1];

static int64_t
time_of(uint64_t seq)
{
	return DAY_MS + (int64_t)seq * SECOND_MS;
}

static void
fill(uint64_t first, uint64_t end)
{
	struct change change = { 0 };
	autobuf struct buf text = { 0 };
	struct tree_head head;

	for (uint64_t n = first; n < end; n++) {
		/* One is so large that its frame ends early. */
		autofree char *members = xasprintf("\"subject\":\"s%d\",\"text\":\"%0*d\"",
		                                   (int)n / 50, n == LARGE ? 1 << 20 : 1, 0);

		step_add(&change.steps, &(struct step){ STEP_RECORD, time_of(n), SLICE("call"),
		                                        slice_of(members) });
	}
	store_commit(store, &change, NULL, NULL);
	assert_true(store_flush(store, &err) && log_head(store, &head, &text, &err));
	checkpoints[end] = json_text(buf_slice(&text));
}

static json_t *
archive_to(uint64_t end)
{
	return archive_run(store, &(struct archiving){ time_of(end) }, &err);
}

static int
setup_filled(void **state)
{
	if (scratch_setup(state) != 0 || !store_create(*state, &err))
		return -1;
	store = store_open(*state, &err);
	fill(0, 96);
	fill(96, 101);
	fill(101, RECORDS);
	return 0;
}

static int
setup(void **state)
{
	if (setup_filled(state) != 0)
		return -1;
	for (size_t i = 0; i < COUNT(ends); i++)
		json_decref(archive_to(ends[i]));
	store_close(store);
	store = store_open(*state, &err);
	archives = log_archives(store, &err);
	return json_array_size(archives) == COUNT(ends) ? 0 : -1;
}

static int
teardown(void **state)
{
	for (size_t i = 0; i < COUNT(checkpoints); i++)
		json_decref(TAKE(checkpoints[i]));
	json_decref(TAKE(archives));
	store_close(store);
	return scratch_teardown(state);
}

static char *
path_of(size_t archive)
{
	return xasprintf("%s/%s", store->archives.folder,
	                 json_get_str(json_array_get(archives, archive), "file"));
}

static void
move(size_t archive, bool away)
{
	autofree char *here = path_of(archive);
	autofree char *there = xasprintf("%s.away", here);

	assert_int_equal(away ? rename(here, there) : rename(there, here), 0);
}

static bool
note(void *ctx, struct slice line, UNUSED struct error *unused)
{
	int64_t seq;

	if (scan_int(scan_get(line, "seq"), &seq))
		json_array_append_new(ctx, json_integer(seq));
	return true;
}

/* Takes params. The result also has the numbers of the records, as "found". */
static json_t *
ask(struct store *asked, const char *op, json_t *params)
{
	json_auto_t *found = json_array();
	json_t *result = review_run(asked, op, params, note, found, &err);

	json_decref(params);
	json_object_set(result, "found", found);
	return result;
}

/* Of the records from first to end, all but those that are absent; and whether any is, is told. */
static void
finds(json_t *params, uint64_t first, uint64_t end, struct range absent)
{
	json_auto_t *expected = json_array();

	json_object_set_new(params, "before", json_integer(RECORDS));

	json_auto_t *result = ask(store, "audit.query", params);

	for (uint64_t seq = first; seq < end; seq++)
		if (seq < absent.first || seq >= absent.end)
			json_array_append_new(expected, json_integer((json_int_t)seq));
	assert_true(json_equal(json_object_get(result, "found"), expected));
	if (json_array_size(expected) < end - first)
		assert_int_equal(json_array_size(json_object_get(result, "missing")), 1);
}

static int64_t
verified(const char *member)
{
	json_auto_t *result = ask(store, "audit.verify", json_object());

	assert_non_null(result);
	return json_get_int(result, member, -1);
}

static void
answers_but_for(struct range absent)
{
	struct tree_head head;

	finds(json_object(), 0, RECORDS, absent);
	for (uint64_t n = 0; n < RECORDS / 50; n += 2)
		finds(json_pack("{so}", "subject", json_sprintf("s%d", (int)n)), 50 * n,
		      50 * n + 50, absent);
	finds(json_pack("{si}", "limit", RECORDS), 0, RECORDS, absent);
	if (absent.end <= 1095)
		finds(json_pack("{si}", "limit", RECORDS - 1095), 1095, RECORDS, absent);

	assert_true(log_head(store, &head, NULL, &err));
	for (size_t i = 0; i < COUNT(ends); i++) {
		for (uint64_t n = ends[i] < 17 ? 0 : ends[i] - 17; n < ends[i] + 10;
		     n += 1 + i % 2) {
			json_auto_t *proof = log_prove_record(store, &head, n, &err);

			assert_int_equal(!proof, n >= absent.first && n < absent.end);
			assert_true(proof || strcmp(err.reason, REASON_ARCHIVE_ABSENT) == 0);
		}

		json_auto_t *growth = log_prove_growth(store, &head, ends[i], &err);

		assert_non_null(growth);
	}
	assert_int_equal(verified("checked"), head.size - (absent.end - absent.first));
}

static void
each_archive_can_be_away_and_costs_only_its_own_records(UNUSED void **state)
{
	answers_but_for((struct range){ 0 });
	for (size_t i = 0; i < COUNT(ends); i++) {
		move(i, true);
		assert_true(store_reindex(store, &err));
		answers_but_for((struct range){ i ? ends[i - 1] : 0, ends[i] });
		move(i, false);
	}
	assert_int_equal(verified("firstBad"), -1);
}

static void
a_query_that_cannot_match_in_an_absent_archive_lacks_nothing(UNUSED void **state)
{
	move(2, true);

	json_auto_t *result = ask(store, "audit.query", json_pack("{ss}", "subject", "s20"));

	assert_int_equal(json_array_size(json_object_get(result, "found")), 50);
	assert_null(json_object_get(result, "missing"));
}

static bool
extends(uint64_t size)
{
	json_auto_t *result =
	    ask(store, "audit.verify", json_pack("{sO}", "checkpoint", checkpoints[size]));

	return json_is_true(json_object_get(result, "ok"));
}

static void
an_old_checkpoint_holds_or_names_the_archive_that_it_needs(UNUSED void **state)
{
	assert_true(extends(96) && extends(101) && extends(RECORDS));
	move(2, true);
	assert_true(extends(96) && extends(RECORDS));
	assert_false(extends(101));
	assert_contains(err.text, json_get_str(json_array_get(archives, 2), "file"));
}

struct edit {
	enum db_table table;
	struct db_key key;
};

static bool
apply_edit(struct txn *txn, void *ctx, UNUSED struct error *unused)
{
	const struct edit *edit = ctx;
	autobuf struct buf value = { 0 };

	buf_add(&value, txn_get(txn, edit->table, key_slice(&edit->key)));
	assert_true(value.len > 2);
	value.data[value.len - 2] ^= 1;
	txn_put(txn, edit->table, key_slice(&edit->key), buf_slice(&value));
	return true;
}

static void
caught(enum db_table table, struct db_key key)
{
	struct edit edit = { table, key };

	assert_true(db_write(store->db, apply_edit, &edit, &err));
	assert_true(verified("firstBad") >= 0);
	assert_true(db_write(store->db, apply_edit, &edit, &err));
	assert_int_equal(verified("firstBad"), -1);
}

static void
what_the_store_keeps_of_an_archive_is_checked(UNUSED void **state)
{
	caught(DB_RECORDS, number_key(1389));
	caught(DB_TREE, span_key(300, 0));
	caught(DB_INDEX, index_key(128, INDEX_LOW));
	move(3, true);
	/* These alone tie the records before the absent ones to the signature. */
	caught(DB_TREE, span_key(302, 0));
	caught(DB_TREE, span_key(512, 7));
	caught(DB_TREE, span_key(512, 9));
	caught(DB_RECORDS, number_key(1395));
}

static bool
blind(struct txn *txn, UNUSED void *ctx, UNUSED struct error *unused)
{
	struct db_key key = index_key(320, INDEX_LOW);
	autobuf struct buf summary = { 0 };

	buf_add(&summary, slice_head(txn_get(txn, DB_INDEX, key_slice(&key)), 2 * TIME_LEN + 1));
	txn_put(txn, DB_INDEX, key_slice(&key), buf_slice(&summary));
	return true;
}

static void
an_absent_archive_is_no_cover_for_hiding_its_neighbours(UNUSED void **state)
{
	move(3, true);
	assert_true(db_write(store->db, blind, NULL, &err));
	assert_int_equal(verified("firstBad"), 256);
}

static void
records_cannot_be_deleted_by_listing_an_archive(UNUSED void **state)
{
	struct archive made_up = { 0, 128, "x.zst", { "a" }, { "b" }, 1, { "c" } };
	struct change change = { 0 };

	change_add_archive(&change, &made_up);
	step_add(&change.steps, &(struct step){ .type = STEP_PRUNE });
	store_commit(store, &change, NULL, NULL);
	assert_true(store_flush(store, &err));
	assert_int_equal(verified("firstBad"), 0);
}

static void
an_edited_record_is_never_sealed(UNUSED void **state)
{
	assert_true(
	    db_write(store->db, apply_edit, &(struct edit){ DB_RECORDS, number_key(40) }, &err));
	assert_null(archive_to(100));
	assert_string_equal(err.reason, REASON_DAMAGED);
	assert_int_not_equal(access(store->archives.folder, F_OK), 0);
}

static void
a_tree_that_the_head_does_not_extend_is_never_signed(UNUSED void **state)
{
	assert_true(
	    db_write(store->db, apply_edit, &(struct edit){ DB_TREE, span_key(128, 6) }, &err));
	assert_null(archive_to(64));
	assert_string_equal(err.reason, REASON_DAMAGED);
}

static void
no_changed_byte_of_an_archive_passes(UNUSED void **state)
{
	autofree char *path = path_of(1);
	autobuf struct buf file = { 0 };
	struct range records;
	struct log_key key;

	assert_true(file_read(path, SIZE_MAX, &file, &err) && log_public_key(store, &key, &err));
	assert_true(archive_check(buf_slice(&file), &key, &records, &err));
	assert_true(records.first == ends[0] && records.end == ends[1]);
	for (size_t len = 0; len < file.len; len++)
		assert_false(
		    archive_check(slice_head(buf_slice(&file), len), &key, &records, &err));
	for (size_t at = 20; at < file.len; at += 40) {
		file.data[at] ^= 1;
		assert_true(file_replace(path, buf_slice(&file), 0400, &err));
		assert_int_equal(verified("firstBad"), ends[0]);
		if (at == 60) {
			assert_null(ask(store, "audit.query", json_object()));
			assert_contains(err.text, "has changed since it was sealed");
			assert_false(archive_check(buf_slice(&file), &key, &records, &err));
		}
		file.data[at] ^= 1;
	}
	key.bytes[0] ^= 1;
	assert_false(archive_check(buf_slice(&file), &key, &records, &err));
}

static void
archiving_is_due_a_quarter_after_its_age(UNUSED void **state)
{
	int64_t age = clock_now() - time_of(0);
	int64_t before;

	assert_false(archive_is_due(store, 0, &before));
	assert_false(archive_is_due(store, age / 6 * 5, &before));
	assert_true(archive_is_due(store, age / 4 * 3, &before));
	assert_in_range(before, clock_now() - age / 4 * 3 - HOUR_MS, clock_now() - age / 4 * 3);
}

static void
on_a_low_disk_records_go_after_an_hour(UNUSED void **state)
{
	autofree char *members = xasprintf("\"text\":\"%0*d\"", 16 << 20, 0);
	int64_t age = 2 * clock_now();
	int64_t before;

	/* The writer must not look at the real disk again. */
	pthread_mutex_lock(&store->mutex);
	store->next_disk_check = clock_steady() + DAY_MS;
	pthread_mutex_unlock(&store->mutex);
	assert_true(store_append(store, "call", slice_of(members)) && store_flush(store, &err));
	for (int low = 0; low < 2; low++) {
		pthread_mutex_lock(&store->mutex);
		store->low = low;
		pthread_mutex_unlock(&store->mutex);
		assert_int_equal(archive_is_due(store, age, &before), low);
	}
	assert_in_range(before, clock_now() - 2 * HOUR_MS, clock_now() - HOUR_MS);
}

#define ARCHIVED(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
#define FILLED(name) cmocka_unit_test_setup_teardown(name, setup_filled, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ARCHIVED(each_archive_can_be_away_and_costs_only_its_own_records),
		ARCHIVED(a_query_that_cannot_match_in_an_absent_archive_lacks_nothing),
		ARCHIVED(an_old_checkpoint_holds_or_names_the_archive_that_it_needs),
		ARCHIVED(what_the_store_keeps_of_an_archive_is_checked),
		ARCHIVED(an_absent_archive_is_no_cover_for_hiding_its_neighbours),
		ARCHIVED(no_changed_byte_of_an_archive_passes),
		FILLED(records_cannot_be_deleted_by_listing_an_archive),
		FILLED(an_edited_record_is_never_sealed),
		FILLED(a_tree_that_the_head_does_not_extend_is_never_signed),
		FILLED(archiving_is_due_a_quarter_after_its_age),
		FILLED(on_a_low_disk_records_go_after_an_hour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
