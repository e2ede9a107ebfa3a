#include "tests/unit/unit.h"

#include <sys/resource.h>

#include "audit/store/private.h"
#include "base/alloc.h"
#include "base/scan.h"

static struct error err;

static struct store *
opened(const char *home)
{
	assert_true(store_create(home, &err));
	struct store *store = store_open(home, &err);

	if (!store)
		fail_msg("%s", err.text);
	return store;
}

static bool
copy_lines(struct txn *txn, void *ctx, UNUSED struct error *unused)
{
	struct entry entry;

	for (bool more = entry_seek(txn, 0, &entry); more; more = entry_move(txn, MDB_NEXT, &entry))
		buf_printf(ctx, "%.*s\n", SLICE_ARG(entry.line));
	return true;
}

static size_t
occurrences(struct store *store, const char *part)
{
	autobuf struct buf lines = { 0 };
	struct slice line;
	size_t count = 0;

	assert_true(db_read(store->db, copy_lines, &lines, &err));
	for (struct slice rest = buf_slice(&lines); slice_split(&rest, '\n', &line) && line.len;) {
		assert_true(scan_check(line, &err));
		count += slice_has(line, slice_of(part));
	}
	return count;
}

struct answer {
	int calls;
	struct error err;
};

static void
answered(void *ctx, const struct error *failure)
{
	struct answer *answer = ctx;

	answer->calls++;
	if (failure)
		answer->err = *failure;
}

static void
put(struct store *store, const char *key, bool persist, struct answer *answer)
{
	struct change change = { .persist = persist };

	change_record(&change, key, NO_SLICE);
	change_put(&change, "t", slice_of(key), SLICE("value"));
	store_commit(store, &change, answered, answer);
}

static bool
has(struct store *store, const char *key)
{
	autobuf struct buf value = { 0 };
	bool found;

	assert_true(store_get(store, "t", slice_of(key), &value, &found, &err));
	return found && slice_is(buf_slice(&value), "value");
}

static void
records_and_state_outlive_the_daemon(void **state)
{
	struct store *store = opened(*state);
	struct answer answer = { 0 };

	assert_true(store_append(store, "a", SLICE("\"x\":\r\n1")));
	put(store, "b", false, &answer);
	store_settle(store);
	assert_int_equal(answer.calls, 1);
	assert_true(store_append(store, "c", NO_SLICE));
	store_close(store);

	store = opened(*state);
	assert_true(store_append(store, "d", NO_SLICE));
	assert_true(store_flush(store, &err));
	assert_true(has(store, "b"));
	assert_int_equal(occurrences(store, "{\"seq\":3,\"time\":\"2"), 1);
	assert_int_equal(occurrences(store, store_gateway(store)), 4);
	store_close(store);
}

static void
a_record_is_committed_unasked(void **state)
{
	struct store *store = opened(*state);

	for (size_t want = 1; want <= 2; want++) {
		assert_true(store_append(store, "a", NO_SLICE));
		for (int i = 0; occurrences(store, "\"a\"") < want; i++) {
			assert_true(i < 3000);
			usleep(10000);
		}
	}
	store_close(store);
}

static void
a_second_writer_is_refused(void **state)
{
	struct store *store = opened(*state);

	assert_false(store_is_idle(*state));
	assert_null(store_open(*state, &err));
	assert_contains(err.text, "already serving");
	store_close(store);
	assert_true(store_is_idle(*state));
}

static bool
count_entry(void *ctx, struct slice key, struct slice value, UNUSED struct error *unused)
{
	autofree char *expected = xasprintf("k%03d", (*(int *)ctx)++);

	assert_slice(key, expected);
	assert_int_equal(value.len, 200000);
	return true;
}

static void
the_map_grows_and_tables_are_read_in_pages(void **state)
{
	struct store *store = opened(*state);
	autofree char *value = xcalloc(1, 200000);
	struct change change = { 0 };
	int count = 0;

	for (int i = 0; i < 100; i++) {
		autofree char *key = xasprintf("k%03d", i);

		change_put(&change, "t", slice_of(key), slice_at(value, 200000));
	}
	change_put(&change, "t", SLICE("l"), NO_SLICE);
	change_put(&change, "tk", SLICE("k"), NO_SLICE);
	change_delete(&change, "t", SLICE("k099"));
	change_delete(&change, "t", SLICE("missing"));
	store_commit(store, &change, NULL, NULL);
	assert_true(store_flush(store, &err));
	assert_true(store_each(store, "t", SLICE("k"), count_entry, &count, &err));
	assert_int_equal(count, 99);
	store_close(store);
}

static void
a_bad_change_fails_alone(void **state)
{
	struct store *store = opened(*state);
	autofree char *key = xasprintf("%0600d", 0);
	struct answer bad = { 0 };
	struct answer good = { 0 };

	put(store, key, true, &bad);
	put(store, "good", false, &good);
	store_settle(store);
	assert_contains(bad.err.text, "too long");
	assert_string_equal(good.err.text, "");
	assert_true(has(store, "good"));
	store_close(store);
}

static void
limit_files(rlim_t bytes)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void
a_refusing_disk_fails_changes_and_keeps_what_has_happened(void **state)
{
	struct store *store = opened(*state);
	struct answer refused = { 0 };
	struct answer waiting = { 0 };

	/* Nothing can be asserted meanwhile, as a failure might not be printed. */
	limit_files(8192);
	bool queued = store_append(store, "read", NO_SLICE);
	put(store, "refused", false, &refused);
	put(store, "waiting", true, &waiting);
	bool flushed = store_flush(store, &err);
	bool writable = store_writable(store, NULL);
	limit_files(RLIM_INFINITY);

	assert_true(queued && !flushed && !writable);
	store_settle(store);
	store_settle(store);
	assert_true(store_writable(store, NULL));
	assert_string_equal(refused.err.reason, REASON_AUDIT_UNAVAILABLE);
	assert_int_equal(waiting.calls, 1);
	assert_true(has(store, "waiting") && !has(store, "refused"));
	assert_int_equal(occurrences(store, "\"kind\":\"refused\""), 0);
	assert_int_equal(occurrences(store, "\"kind\":\"read\""), 1);
	assert_int_equal(occurrences(store, "\"event\":\"recovered\""), 1);
	store_close(store);
	store_close(opened(*state));
}

static void
records_past_the_queues_room_are_counted(void **state)
{
	struct store *store = opened(*state);
	autofree char *members = xasprintf("\"x\":\"%01048576d\"", 0);
	int refused = 0;

	limit_files(8192);
	for (int i = 0; i < 35; i++)
		refused += !store_append(store, "big", slice_of(members));
	limit_files(RLIM_INFINITY);
	for (int i = 0; i < 3; i++)
		store_settle(store);
	assert_int_equal(refused, 3);
	assert_int_equal(occurrences(store, "\"event\":\"lost\",\"count\":3"), 1);
	store_close(store);
}

static void
a_flood_is_counted_not_listed(void **state)
{
	struct store *store = opened(*state);

	for (int i = 0; i < 5000; i++)
		store_append_anonymous(store, i % 2 ? "odd" : "even", SLICE("\"reason\":\"x\""));
	assert_true(store_flush(store, &err));
	assert_in_range(occurrences(store, "\"refusal\""), FLOOD_BURST, FLOOD_BURST + 5);
	assert_in_range(occurrences(store, "\"reasons\":{\"even\":"), 1, 2);
	store_close(store);
}

static bool
set_format(struct txn *txn, UNUSED void *ctx, UNUSED struct error *unused)
{
	txn_put(txn, DB_META, META_FORMAT, SLICE("3"));
	return true;
}

static void
a_newer_store_is_refused(void **state)
{
	struct store *store = opened(*state);

	assert_true(db_write(store->db, set_format, NULL, &err));
	store_close(store);
	assert_null(store_open(*state, &err));
	assert_contains(err.text, "newer gatelatch");
	assert_null(store_open_reader(*state, &err));
}

static void
a_cut_store_is_an_error_not_a_crash(void **state)
{
	autofree char *path = xasprintf("%s/store/data.mdb", (char *)*state);

	store_close(opened(*state));
	store_trap_faults();
	for (off_t size = 8192; size >= 0; size -= 2048) {
		assert_int_equal(truncate(path, size), 0);
		assert_null(store_open(*state, &err));
		assert_string_equal(err.reason, REASON_DAMAGED);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_and_state_outlive_the_daemon),
		TEST(a_record_is_committed_unasked),
		TEST(a_second_writer_is_refused),
		TEST(the_map_grows_and_tables_are_read_in_pages),
		TEST(a_bad_change_fails_alone),
		TEST(a_refusing_disk_fails_changes_and_keeps_what_has_happened),
		TEST(records_past_the_queues_room_are_counted),
		TEST(a_flood_is_counted_not_listed),
		TEST(a_newer_store_is_refused),
		TEST(a_cut_store_is_an_error_not_a_crash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
