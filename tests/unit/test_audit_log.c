#include "tests/unit/unit.h"

#include <stdio.h>

#include "audit/archive.h"
#include "audit/csv.h"
#include "audit/log.h"
#include "audit/review.h"
#include "audit/store/index.h"
#include "audit/store/private.h"
#include "audit/store/step.h"
#include "base/alloc.h"
#include "base/scan.h"
#include "base/when.h"

/* Eight spans of the second level, and a tail that has no summary. */
#define RECORDS 8500
#define RARE 5000

static struct error err;
static struct store *store;

static bool
digest_member(const json_t *vector, const char *key, struct digest *digest)
{
	return digest_from_base64(json_slice(json_object_get(vector, key)), digest);
}

static bool
proof_member(const json_t *vector, struct proof *proof)
{
	const json_t *hashes = json_object_get(vector, "proof");

	proof->count = 0;
	return json_is_null(hashes) || proof_from_json(hashes, proof);
}

static bool
includes(const json_t *vector)
{
	struct tree_head head = { json_get_int(vector, "treeSize", -1) };
	struct digest leaf;
	struct proof proof;

	return digest_member(vector, "root", &head.root) &&
	       digest_member(vector, "leafHash", &leaf) && proof_member(vector, &proof) &&
	       merkle_includes(&head, json_get_int(vector, "leafIdx", -1), &leaf, &proof);
}

/* Some vectors use a short word for a root, which stands here for a hash of that word. */
static struct digest
root_member(const json_t *vector, const char *key)
{
	struct digest root = sha256(json_slice(json_object_get(vector, key)));
	struct digest given;

	return digest_member(vector, key, &given) ? given : root;
}

static bool
extends(const json_t *vector)
{
	struct tree_head older = { json_get_int(vector, "size1", -1),
		                   root_member(vector, "root1") };
	struct tree_head newer = { json_get_int(vector, "size2", -1),
		                   root_member(vector, "root2") };
	struct proof proof;

	return proof_member(vector, &proof) && merkle_extends(&newer, &older, &proof);
}

static void
check_vectors(const char *name, bool (*verify)(const json_t *vector))
{
	json_auto_t *vectors = vectors_load(name);

	assert_true(json_array_size(vectors) > 50);
	for (size_t i = 0; i < json_array_size(vectors); i++) {
		const json_t *vector = json_array_get(vectors, i);

		if (verify(vector) == json_is_true(json_object_get(vector, "wantErr")))
			fail_msg("%s, line %zu: %s", name, i + 1, json_get_str(vector, "desc"));
	}
}

static void
public_proofs_are_judged_rightly(UNUSED void **state)
{
	check_vectors("merkle/inclusion.jsonl", includes);
	check_vectors("merkle/consistency.jsonl", extends);
}

/* The clock goes back a day for a while, and one value is spelt with an escape. */
static void
add_record(struct change *change, int n)
{
	autofree char *members = xasprintf(
	    "\"subject\":\"%s\",\"token\":\"t%d\",\"method\":\"%s\",\"peer\":\"[::%d]:%d\"%s",
	    n == RARE ? "r\\u0061re"
	    : n % 3   ? "ui"
	              : "ci",
	    n / 100, n % 1000 ? "health" : "cron.add", n / 2000, n,
	    n == 800    ? ",\"parent\":\"t1\""
	    : n == 8400 ? ",\"parent\":\"t8\""
	                : "");
	int64_t time = 10 * DAY_MS + n * SECOND_MS - (n / 10 == 600 ? DAY_MS : 0);
	const char *kind = n == 800 || n == 8400 ? "token" : "call";

	step_add(&change->steps,
	         &(struct step){ STEP_RECORD, time, slice_of(kind), slice_of(members) });
}

static int
setup(void **state)
{
	struct change change = { 0 };

	if (scratch_setup(state) != 0 || !store_create(*state, &err))
		return -1;
	/* Opened again and again, so that the tree goes on from frontiers of several shapes. */
	for (int n = 0; n < RECORDS; n++) {
		add_record(&change, n);
		if (n % 1111 != 0 && n != RECORDS - 1)
			continue;
		store_close(store);
		store = store_open(*state, &err);
		store_commit(store, &change, NULL, NULL);
	}
	return store_flush(store, &err) ? 0 : -1;
}

static int
teardown(void **state)
{
	store_close(store);
	return scratch_teardown(state);
}

struct found {
	int64_t count;
	int64_t first;
	int64_t last;
};

static bool
note(void *ctx, struct slice line, UNUSED struct error *unused)
{
	struct found *found = ctx;
	int64_t seq;

	if (!scan_int(scan_get(line, "seq"), &seq))
		return true;
	assert_true(found->count == 0 || seq > found->last);
	if (found->count++ == 0)
		found->first = seq;
	found->last = seq;
	return true;
}

static json_t *
ask(const char *op, const char *params, struct found *found)
{
	json_auto_t *parsed = json_parse(slice_of(params), &err);

	assert_non_null(parsed);
	store_flush(store, NULL);
	return review_run(store, op, parsed, note, found, &err);
}

static void
finds(const char *params, int64_t count, int64_t first, int64_t last)
{
	struct found found = { 0 };
	json_auto_t *result = ask("audit.query", params, &found);

	if (!result || found.count != count || found.first != first || found.last != last)
		fail_msg("%s found %ld, from %ld to %ld", params, (long)found.count,
		         (long)found.first, (long)found.last);
}

static void
the_index_loses_no_match(UNUSED void **state)
{
	finds("{}", RECORDS, 0, RECORDS - 1);
	finds("{\"subject\":\"rare\"}", 1, RARE, RARE);
	finds("{\"subject\":\"r*e\"}", 1, RARE, RARE);
	finds("{\"subject\":\"rar\"}", 0, 0, 0);
	finds("{\"method\":\"cron.*\"}", 9, 0, 8000);
	finds("{\"method\":\"*.add\",\"subject\":[\"ci\",\"rare\"]}", 4, 0, 6000);
	finds("{\"peer\":\"::2\"}", 2000, 4000, 5999);
	finds("{\"peer\":\"[::2]:4096\"}", 1, 4096, 4096);
	finds("{\"text\":\"]:4095\"}", 1, 4095, 4095);
	finds("{\"from\":255,\"before\":257}", 2, 255, 256);
}

static void
a_token_brings_its_descendants(UNUSED void **state)
{
	finds("{\"token\":\"t1\"}", 300, 100, 8499);
	finds("{\"token\":\"t8\"}", 200, 800, 8499);
}

static void
times_hold_when_the_clock_went_back(UNUSED void **state)
{
	finds("{\"until\":\"1970-01-10T23:59:59Z\"}", 10, 6000, 6009);
	finds("{\"since\":\"1970-01-11T01:00:00+01:00\",\"until\":\"1970-01-11T00:00:02Z\"}", 3, 0,
	      2);
}

static void
a_limit_keeps_the_latest(UNUSED void **state)
{
	finds("{\"limit\":0}", 0, 0, 0);
	finds("{\"limit\":600}", 600, RECORDS - 600, RECORDS - 1);
	finds("{\"limit\":3,\"method\":\"cron.add\"}", 3, 6000, 8000);
	finds("{\"limit\":3,\"method\":\"cron.add\",\"before\":4000}", 3, 1000, 3000);
	finds("{\"limit\":9,\"subject\":\"rare\"}", 1, RARE, RARE);
	finds("{\"limit\":9,\"from\":8497}", 3, 8497, 8499);
}

static void
a_misspelt_filter_is_refused(UNUSED void **state)
{
	static const char *const wrong[] = {
		"{\"subjcet\":\"ui\"}",
		"{\"subject\":1}",
		"{\"subject\":[]}",
		"{\"decision\":\"denied\"}",
		"{\"since\":\"soon\"}",
		"{\"limit\":-1}",
		"{\"since\":\"1h\",\"until\":\"2h\"}",
	};

	for (size_t i = 0; i < COUNT(wrong); i++) {
		assert_null(ask("audit.query", wrong[i], NULL));
		assert_string_equal(err.reason, REASON_USAGE);
	}
}

static void
every_shape_of_proof_checks_out(UNUSED void **state)
{
	struct tree_head head;

	assert_true(log_head(store, &head, NULL, &err));
	for (uint64_t n = 0; n < RECORDS; n += n < 40 || n > RECORDS - 120 ? 1 : 61) {
		json_auto_t *record = log_prove_record(store, &head, n, &err);
		json_auto_t *growth = log_prove_growth(store, &head, n + 1, &err);

		assert_true(record && growth);
	}
	assert_null(log_prove_record(store, &head, RECORDS, &err));
	assert_null(log_prove_growth(store, &head, 0, &err));
	head.root.bytes[0] ^= 1;
	assert_null(log_prove_record(store, &head, 0, &err));
}

static bool
blind_span(struct txn *txn, void *ctx, UNUSED struct error *unused)
{
	const struct db_key *key = ctx;
	autofree char *empty = xasprintf("%0*d", 2 * TIME_LEN, 0);

	txn_put(txn, DB_INDEX, key_slice(key), slice_at(empty, 2 * TIME_LEN + 1));
	return true;
}

static int64_t
first_bad(void)
{
	json_auto_t *result = ask("audit.verify", "{}", &(struct found){ 0 });

	assert_non_null(result);
	return json_get_int(result, "firstBad", -1);
}

static void
an_index_that_hides_records_is_caught_and_rebuilt(UNUSED void **state)
{
	static const struct {
		uint64_t end;
		unsigned height;
		int64_t first_bad;
	} spans[] = { { 5056, 6, 4992 }, { 5120, 10, 4096 } };

	for (size_t i = 0; i < COUNT(spans); i++) {
		struct db_key key = index_key(spans[i].end, spans[i].height);

		assert_true(db_write(store->db, blind_span, &key, &err));
		finds("{\"subject\":\"rare\"}", 0, 0, 0);
		assert_int_equal(first_bad(), spans[i].first_bad);
		assert_true(store_reindex(store, &err));
		finds("{\"subject\":\"rare\"}", 1, RARE, RARE);
	}
	assert_int_equal(first_bad(), -1);

	struct db_key unfinished = index_key(16384, 14);

	assert_true(db_write(store->db, blind_span, &unfinished, &err));
	finds("{\"subject\":\"rare\"}", 1, RARE, RARE);
}

static void
means(const char *text, const char *first, const char *last)
{
	struct when when;
	int64_t now;

	assert_true(clock_parse(SLICE("2026-03-30T10:00:00Z"), &now));
	assert_true(when_parse(slice_of(text), now, &when, &err));
	assert_string_equal(clock_format(when.first).text, first);
	assert_string_equal(clock_format(when.last).text, last ? last : first);
}

static void
days_are_local_and_follow_the_calendar(UNUSED void **state)
{
	static const char *const wrong[] = { "", "2026-02-30", "2026-03-01T10:00:00", "5", "-2h" };

	assert_int_equal(setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1), 0);
	means("yesterday", "2026-03-28T23:00:00.000Z", "2026-03-29T21:59:59.999Z");
	means("2026-01-31", "2026-01-30T23:00:00.000Z", "2026-01-31T22:59:59.999Z");
	means(" 1h30m ago", "2026-03-30T08:30:00.000Z", NULL);
	means("2026-03-01T10:00:00-05:00", "2026-03-01T15:00:00.000Z", NULL);
	for (size_t i = 0; i < COUNT(wrong); i++)
		assert_false(when_parse(slice_of(wrong[i]), 0, &(struct when){ 0 }, &err));
}

static void
no_cell_starts_a_formula_or_overflows(UNUSED void **state)
{
	autobuf struct buf row = { 0 };
	autofree char *record = xasprintf(
	    "{\"subject\":\"=1\",\"method\":\" @a\",\"agent\":\"\\t+1\",\"user\":\"\\uff1d1\","
	    "\"resource\":\"a;-1\\n\\\"\",\"command\":\"%040000d\"}",
	    0);

	csv_row(&row, slice_of(record));
	assert_contains(row.data, ",\"'=1\",");
	assert_contains(row.data, ",\"' @a\",");
	assert_contains(row.data, ",\"<U+0009>+1\",");
	assert_contains(row.data, ",\"'\uff1d1\",");
	assert_contains(row.data, ",\"a;'-1<U+000A>\"\"\",");
	assert_contains(row.data, "0[cut: ");
	assert_true(row.len < (size_t)2 * 32767);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(public_proofs_are_judged_rightly),
		cmocka_unit_test(the_index_loses_no_match),
		cmocka_unit_test(a_token_brings_its_descendants),
		cmocka_unit_test(times_hold_when_the_clock_went_back),
		cmocka_unit_test(a_limit_keeps_the_latest),
		cmocka_unit_test(a_misspelt_filter_is_refused),
		cmocka_unit_test(every_shape_of_proof_checks_out),
		cmocka_unit_test(an_index_that_hides_records_is_caught_and_rebuilt),
		cmocka_unit_test(days_are_local_and_follow_the_calendar),
		cmocka_unit_test(no_cell_starts_a_formula_or_overflows),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}
