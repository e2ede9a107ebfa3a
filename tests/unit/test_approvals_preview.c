#include "tests/unit/unit.h"

#include "approvals/diff.h"
#include "approvals/preview/cron.h"
#include "approvals/preview/schedule.h"
#include "approvals/preview/zone.h"
#include "base/clock.h"
#include "base/seal.h"

static void
assert_diff(const char *before, const char *after, const char *expected)
{
	autobuf struct buf diff = { 0 };

	diff_unified(&diff, slice_of(before), slice_of(after));
	assert_slice(buf_slice(&diff), expected);
}

static void
a_diff_reads_like_that_of_diff_u(UNUSED void **state)
{
	assert_diff("a\n", "a\n", "");
	assert_diff(NULL, "a\n", "@@ -0,0 +1 @@\n+a\n");
	assert_diff("a\nb\n", "", "@@ -1,2 +0,0 @@\n-a\n-b\n");
	assert_diff("a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n");
	assert_diff("1\n2\n3\n4\n5\n6\n7\n8\n9\n", "x\n2\n3\n4\n5\n6\n7\n8\ny\n",
	            "@@ -1,4 +1,4 @@\n-1\n+x\n 2\n 3\n 4\n@@ -6,4 +6,4 @@\n 6\n 7\n 8\n-9\n+y\n");
}

/* Each line is one letter, so a line's number gives its offset. */
static void
apply_diff(struct buf *out, struct slice before, struct slice diff)
{
	struct slice line;
	size_t at = 0;

	while (slice_split(&diff, '\n', &line) && line.len > 0) {
		if (line.ptr[0] == '@') {
			size_t first = strtoul(slice_skip(line, strlen("@@ -")).ptr, NULL, 10);
			size_t start = first > 0 ? 2 * (first - 1) : 0;

			buf_add(out, slice_skip(slice_head(before, start), at));
			at = start;
			continue;
		}
		if (line.ptr[0] != '+') {
			assert_int_equal(before.ptr[at], line.ptr[1]);
			at += 2;
		}
		if (line.ptr[0] != '-')
			buf_printf(out, "%c\n", line.ptr[1]);
	}
	buf_add(out, slice_skip(before, at));
}

static void
a_diff_always_turns_the_old_text_into_the_new(UNUSED void **state)
{
	unsigned seed = 1;

	for (int round = 0; round < 150; round++) {
		autobuf struct buf before = { 0 };
		autobuf struct buf after = { 0 };
		autobuf struct buf diff = { 0 };
		autobuf struct buf patched = { 0 };

		/* The first round has too many edits for the shortest diff. */
		for (int i = round ? rand_r(&seed) % 60 : 9000; i > 0; i--) {
			int letter = 'a' + rand_r(&seed) % 4;
			int fate = rand_r(&seed) % (3 + round % 20);

			if (fate != 0)
				buf_printf(&before, "%c\n", letter);
			if (fate != 1)
				buf_printf(&after, "%c\n", letter);
		}
		diff_unified(&diff, buf_slice(&before), buf_slice(&after));
		apply_diff(&patched, buf_slice(&before), buf_slice(&diff));
		assert_slice(buf_slice(&patched), buf_str(&after));
	}
}

static void
a_cron_expression_is_put_in_words(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "* * * * *", "every minute" },
		{ "*/15 * * * *", "every 15 minutes" },
		{ "*/25 * * * *", "at minutes 0, 25 and 50 of every hour" },
		{ "0 */2 * * *", "at minute 0, every 2 hours, every day" },
		{ "@daily", "at 00:00, every day" },
		{ " 30  8,20 * * MON-fri ", "at 08:30 and 20:30, on Monday to Friday" },
		{ "0 0 1,15 * 7", "at 00:00, on day 1 and 15 of the month and on Sunday" },
		{ "*/5 9-17 * jan,jul *",
		  "every 5 minutes of hours 9 to 17, every day, in January and July" },
		{ "*/10 * * * * *", "every 10 seconds" },
	};
	static const char *const unknown[] = {
		"",
		"* * * *",
		"60 * * * *",
		"0 0 L * *",
		"0 0 * * 1#2",
		"*/0 * * * *",
		"5-1 * * * *",
		"1,,2 * * * *",
		"0 0 0 1 1 * 2030",
	};
	struct cron cron;

	for (size_t i = 0; i < COUNT(cases); i++) {
		autobuf struct buf words = { 0 };

		assert_true(cron_parse(slice_of(cases[i][0]), &cron));
		cron_words(&words, &cron);
		assert_slice(buf_slice(&words), cases[i][1]);
	}
	for (size_t i = 0; i < COUNT(unknown); i++)
		assert_false(cron_parse(slice_of(unknown[i]), &cron));
}

static int64_t
time_of(const char *text)
{
	int64_t ms = 0;

	assert_true(clock_parse(slice_of(text), &ms));
	return ms;
}

static void
the_next_runs_are_in_the_jobs_own_zone(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "{\"kind\":\"cron\",\"expr\":\"0 9 * * 1-5\",\"tz\":\"Asia/Tokyo\"}",
		  "Mon 2026-07-06 09:00 Asia/Tokyo\nTue 2026-07-07 09:00 Asia/Tokyo\n"
		  "Wed 2026-07-08 09:00 Asia/Tokyo" },
		{ "{\"kind\":\"cron\",\"expr\":\"0 0 30 2 *\",\"tz\":\"UTC\"}", "" },
		{ "{\"kind\":\"cron\",\"expr\":\"0 9 * * *\"}", "" },
		{ "{\"kind\":\" EVERY \",\"everyMs\":3600000,\"anchorMs\":1800000000000}",
		  "Fri 2027-01-15 08:00 UTC" },
		{ "{\"kind\":\"at\",\"at\":\"2026-07-04T12:00:00+02:00\"}",
		  "Sat 2026-07-04 10:00 UTC" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		json_auto_t *schedule = json_parse(slice_of(cases[i][0]), NULL);
		autobuf struct buf words = { 0 };
		autobuf struct buf runs = { 0 };

		assert_true(
		    schedule_describe(schedule, time_of("2026-07-03T06:00:00Z"), &words, &runs));
		assert_slice(buf_slice(&runs), cases[i][1]);
	}
}

static void
a_zone_knows_summer_time_and_names_no_other_file(UNUSED void **state)
{
	int64_t offset = 0;

	assert_true(
	    zone_offset("America/New_York", time_of("2026-01-15T00:00:00Z") / 1000, &offset));
	assert_int_equal(offset, -5 * 3600);
	assert_true(
	    zone_offset("America/New_York", time_of("2026-07-15T00:00:00Z") / 1000, &offset));
	assert_int_equal(offset, -4 * 3600);
	assert_false(zone_offset("../zoneinfo/UTC", 0, &offset));
	assert_false(zone_offset("Mars/Olympus", 0, &offset));
}

static void
sealed_bytes_open_only_unchanged_and_in_their_place(UNUSED void **state)
{
	struct seal_key key = { { 1 } };
	autobuf struct buf sealed = { 0 };
	autobuf struct buf plain = { 0 };

	seal(&sealed, &key, SLICE("here"), SLICE("a secret"));
	assert_false(slice_has(buf_slice(&sealed), SLICE("secret")));
	assert_false(unseal(&plain, &key, SLICE("there"), buf_slice(&sealed)));
	for (size_t i = 0; i < sealed.len; i++) {
		assert_false(
		    unseal(&plain, &key, SLICE("here"), slice_head(buf_slice(&sealed), i)));
		sealed.data[i] ^= 1;
		assert_false(unseal(&plain, &key, SLICE("here"), buf_slice(&sealed)));
		sealed.data[i] ^= 1;
	}
	assert_true(unseal(&plain, &key, SLICE("here"), buf_slice(&sealed)));
	assert_slice(buf_slice(&plain), "a secret");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_diff_reads_like_that_of_diff_u),
		cmocka_unit_test(a_diff_always_turns_the_old_text_into_the_new),
		cmocka_unit_test(a_cron_expression_is_put_in_words),
		cmocka_unit_test(the_next_runs_are_in_the_jobs_own_zone),
		cmocka_unit_test(a_zone_knows_summer_time_and_names_no_other_file),
		cmocka_unit_test(sealed_bytes_open_only_unchanged_and_in_their_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
