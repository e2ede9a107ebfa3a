#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/bucket.h"
#include "base/emit.h"
#include "base/encode.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "base/yaml.h"

static void
the_scanner_agrees_with_the_public_vectors(UNUSED void **state)
{
	json_auto_t *cases = vectors_load("json/cases.jsonl");
	json_t *one;
	size_t i;

	assert_true(json_array_size(cases) > 250);
	json_array_foreach (cases, i, one) {
		autobuf struct buf text = { 0 };
		const char *name = json_get_str(one, "name");
		bool valid =
		    json_is_true(json_object_get(one, "valid")) && !strstr(name, "duplicated_key");

		assert_true(base64_decode(&text, json_slice(json_object_get(one, "base64"))));
		if (scan_check(buf_slice(&text), NULL) != valid)
			fail_msg("%s", name);
	}
}

static void
assert_refused(const char *text, const char *cause)
{
	struct error err;

	assert_false(scan_check(slice_of(text), &err));
	assert_contains(err.text, cause);
}

static void
what_two_parsers_could_read_differently_is_refused(UNUSED void **state)
{
	assert_refused("{\"a\":1,\"a\":2}", "duplicate");
	assert_refused("{\"a\":1,\"\\u0061\":2}", "duplicate");
	assert_refused("[{\"x\":{\"\\ud83d\\ude00\":1,\"\U0001f600\":2}}]", "duplicate");
	assert_refused("\"\\ud800\"", "surrogate");
	assert_refused("\"\\udc00\\ud800\"", "surrogate");
	assert_refused("\"\xc0\xaf\"", "UTF-8");
	assert_refused("\"\xed\xa0\x80\"", "UTF-8");
	assert_refused("\"0123456789abcdef0123\n\"", "control");
	assert_true(scan_check(SLICE("{\"a\":{\"a\":1},\"b\":{\"a\":2}}"), NULL));
}

static void
a_duplicate_is_found_among_many_keys(UNUSED void **state)
{
	autobuf struct buf text = { 0 };

	buf_puts(&text, "{\"first\":0");
	for (int i = 0; i < 5000; i++)
		buf_printf(&text, ",\"k%d\":0", i);
	size_t open = text.len;
	buf_puts(&text, "}");
	assert_true(scan_check(buf_slice(&text), NULL));
	buf_truncate(&text, open);
	buf_puts(&text, ",\"\\u006b77\":0}");
	assert_refused(buf_str(&text), "duplicate");
	buf_truncate(&text, open);
	for (int i = 0; i < SCAN_MAX_KEYS; i++)
		buf_printf(&text, ",\"m%d\":0", i);
	assert_refused(buf_str(&text), "too many keys");
}

static void
nesting_stops_at_its_limit(UNUSED void **state)
{
	char text[2 * SCAN_MAX_DEPTH + 3] = "";

	memset(text, '[', SCAN_MAX_DEPTH + 1);
	memset(&text[SCAN_MAX_DEPTH + 1], ']', SCAN_MAX_DEPTH + 1);
	assert_refused(text, "nesting");
	assert_true(scan_check(slice_at(&text[1], sizeof(text) - 3), NULL));
}

static void
walking_is_not_misled_by_strings(UNUSED void **state)
{
	struct slice text =
	    SLICE(" { \"a\" : \"}\\\\\" , \"b\":[{\"c\":\"\\\"]\"}, -2 ,[]], \"\\u0063\":7} ");
	struct slice list = scan_get(text, "b");
	struct slice item;
	int64_t number;

	assert_slice(scan_get(text, "a"), "\"}\\\\\"");
	assert_slice(scan_get(text, "c"), "7");
	assert_null(scan_get(list, "c").ptr);
	assert_true(scan_item(&list, &item) && scan_string_is(scan_get(item, "c"), "\"]"));
	assert_true(scan_item(&list, &item) && scan_int(item, &number) && number == -2);
	assert_true(scan_item(&list, &item) && !scan_item(&item, &text));
	assert_false(scan_item(&list, &item));
}

static void
emitted_text_reads_back_the_same(UNUSED void **state)
{
	struct slice text =
	    SLICE("a\"b\\c\n\x01\0\u00e9\U0001f600 and enough more to fill a block");
	autobuf struct buf json = { 0 };
	autobuf struct buf back = { 0 };

	emit_quoted(&json, text);
	assert_true(scan_check(buf_slice(&json), NULL) && scan_string(buf_slice(&json), &back));
	assert_true(slice_eq(buf_slice(&back), text));
	buf_truncate(&json, 0);
	emit_str(&json, "a", "\xff");
	emit_int(&json, "b", INT64_MIN);
	emit_raw(&json, "c", SLICE("[\r\n]"));
	assert_slice(buf_slice(&json), "\"a\":\"\ufffd\",\"b\":-9223372036854775808,\"c\":[  ]");
}

static void
assert_shown(const char *text, const char *expected)
{
	autobuf struct buf out = { 0 };

	text_show(&out, slice_of(text));
	assert_slice(buf_slice(&out), expected);
}

static void
hidden_characters_are_spelt_out_and_others_left(UNUSED void **state)
{
	static const char plain[] =
	    "caf\u00e9 \u65e5\u672c \u2764\ufe0f \U0001f469\u200d\U0001f4bb 1\ufe0f\u20e3";

	assert_shown(plain, plain);
	assert_shown("a\033[2J\r\n", "a<U+001B>[2J<U+000D><U+000A>");
	assert_shown("\u202eb\u202c\U000e0041\xff", "<U+202E>b<U+202C><U+E0041><0xFF>");
	assert_shown("a\u200db\ufe0f", "a<U+200D>b<U+FE0F>");
	assert_shown("\u2764\ufe0f\ufe0f", "\u2764\ufe0f<U+FE0F>");
}

static void
a_star_matches_any_run(UNUSED void **state)
{
	assert_true(text_match(SLICE("*"), SLICE("")));
	assert_true(text_match(SLICE("a*b*b"), SLICE("abab")));
	assert_false(text_match(SLICE("ab*b"), SLICE("ab")));
	assert_false(text_match(SLICE("a"), SLICE("ab")));
	assert_false(text_match(SLICE("*a"), SLICE("ab")));
}

static void
durations_and_sizes_read_as_people_spell_them(UNUSED void **state)
{
	static const char *const same[] = { "90m",       "90 min", "1h30m",
		                            "1.5 hours", "1H 30M", "90\u00a0min" };
	static const char *const wrong[] = {
		"", "15", "m", "-1m", "1h30", "1.m", "99999999999999w"
	};
	int64_t value;

	for (size_t i = 0; i < COUNT(same); i++)
		assert_true(duration_parse(slice_of(same[i]), &value, NULL) &&
		            value == 90 * MINUTE_MS);
	for (size_t i = 0; i < COUNT(wrong); i++)
		assert_false(duration_parse(slice_of(wrong[i]), &value, NULL));
	assert_true(size_parse(SLICE("1.5 MiB"), &value, NULL) && value == 3 << 19);
	assert_false(size_parse(SLICE("1 MiB 2"), &value, NULL));
	assert_string_equal(duration_format(90 * MINUTE_MS + 5).text, "1h30m");
	assert_string_equal(duration_format(1500).text, "1s");
}

static void
times_keep_their_zone_and_refuse_missing_days(UNUSED void **state)
{
	int64_t ms;

	assert_true(clock_parse(SLICE("2024-03-01T00:30:00.25+01:00"), &ms));
	assert_string_equal(clock_format(ms).text, "2024-02-29T23:30:00.250Z");
	assert_string_equal(clock_format(ms - 249).text, "2024-02-29T23:30:00.001Z");
	assert_false(clock_parse(SLICE("2023-02-29T00:00:00Z"), &ms));
	assert_false(clock_parse(SLICE("2023-02-28T00:00:00"), &ms));
}

static void
decoders_take_one_spelling(UNUSED void **state)
{
	autobuf struct buf out = { 0 };

	base64_encode(&out, SLICE("f"));
	base64url_encode(&out, SLICE("\xfb\xff"));
	hex_encode(&out, SLICE("\x0a\xff"));
	assert_false(base64_decode(&out, SLICE("Zh==")));
	assert_false(base64_decode(&out, SLICE("Zg")));
	assert_false(base64_decode(&out, SLICE("Z===")));
	assert_false(base64url_decode(&out, SLICE("Zg==")));
	assert_false(hex_decode(&out, SLICE("0")));
	assert_true(base64_decode(&out, SLICE("Zm8=")));
	assert_slice(buf_slice(&out), "Zg==-_80afffo");
}

static void
a_file_reads_the_same_however_it_was_saved(void **state)
{
	const struct slice saved[] = { SLICE("\ufeffa\r\n\u00e9\r"),
		                       SLICE("\xff\xfe"
		                             "a\0\r\0\n\0\xe9\0\n\0"),
		                       SLICE("\xfe\xff\0a\0\n\0\xe9\0\n") };
	autofree char *path = xasprintf("%s/file", (char *)*state);
	struct error err;

	for (size_t i = 0; i < COUNT(saved); i++) {
		autobuf struct buf text = { 0 };
		assert_true(file_replace(path, saved[i], 0600, &err) &&
		            file_read_text(path, 64, &text, &err));
		assert_slice(buf_slice(&text), "a\n\u00e9\n");
	}
	assert_false(file_create(path, SLICE(""), 0600, &err));
	assert_int_equal(err.errnum, EEXIST);
}

static void
assert_bad_yaml(const char *text, const char *message)
{
	static const char *const keys[] = { "listen", "policy", NULL };
	struct error err;
	CLEANUP(node_cleanup) struct node *root = node_parse("f", slice_of(text), &err);

	assert_false(root && node_map(root, keys, &err));
	assert_contains(err.text, message);
	assert_string_equal(err.reason, REASON_CONFIG);
}

static void
yaml_errors_name_the_line_and_the_cure(UNUSED void **state)
{
	assert_bad_yaml("policy: 1\nlitsen: 2\n",
	                "f:2: unknown key \"litsen\"; did you mean \"listen\"?");
	assert_bad_yaml("policy: 1\npolicy: 2\n", "f:2: \"policy\" is already set on line 1");
	assert_bad_yaml("policy:\n\ta: 1\n", "indent with spaces");
	assert_bad_yaml("```yaml\na: 1\n```\n", "remove the ``` lines");
	assert_bad_yaml("a: 1\nb:\xc2\xa0true\nc: 1\n", "no-break spaces");
	assert_bad_yaml("policy: &a 1\nlisten: *a\n", "f:2: aliases");
	assert_bad_yaml("policy: 1\n---\nlisten: 1\n", "second document");
	assert_bad_yaml("policy: \"a\\0b\"\n", "NUL");
	assert_bad_yaml("\n\npolicy: \xff\n", "f:3:");
}

static void
a_bucket_gives_its_burst_then_its_rate(UNUSED void **state)
{
	struct rate rate = { 3, MINUTE_MS };
	struct bucket bucket = { 0 };
	int64_t now = 5;

	for (int i = 0; i < 3; i++)
		assert_true(bucket_take(&bucket, rate, now));
	assert_false(bucket_take(&bucket, rate, now));
	assert_int_equal(bucket_wait(&bucket, rate, now), 20 * SECOND_MS);
	assert_false(bucket_take(&bucket, rate, now + 20 * SECOND_MS - 1));
	assert_true(bucket_take(&bucket, rate, now + 20 * SECOND_MS));
	assert_false(bucket_full(&bucket, now + 79 * SECOND_MS));
	assert_true(bucket_full(&bucket, now + 80 * SECOND_MS));
	/* A limit that is loosened does not wait for the old debt. */
	assert_true(bucket_take(&bucket, (struct rate){ 100, SECOND_MS }, now + 20 * SECOND_MS));
}

static ssize_t
count_write(void *count, UNUSED const char *bytes, size_t len)
{
	++*(int *)count;
	return (ssize_t)len;
}

PRINTF(2, 3)
static void
print_line(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vprint(out, "prefix: ", format, args);
	va_end(args);
}

static void
a_line_is_one_write(UNUSED void **state)
{
	int writes = 0;
	FILE *out = fopencookie(&writes, "w", (cookie_io_functions_t){ .write = count_write });

	setbuf(out, NULL);
	print_line(out, "%*s", 3 * BUFSIZ, "long");
	fclose(out);
	assert_int_equal(writes, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_scanner_agrees_with_the_public_vectors),
		cmocka_unit_test(what_two_parsers_could_read_differently_is_refused),
		cmocka_unit_test(a_duplicate_is_found_among_many_keys),
		cmocka_unit_test(nesting_stops_at_its_limit),
		cmocka_unit_test(walking_is_not_misled_by_strings),
		cmocka_unit_test(emitted_text_reads_back_the_same),
		cmocka_unit_test(hidden_characters_are_spelt_out_and_others_left),
		cmocka_unit_test(a_line_is_one_write),
		cmocka_unit_test(a_star_matches_any_run),
		cmocka_unit_test(durations_and_sizes_read_as_people_spell_them),
		cmocka_unit_test(times_keep_their_zone_and_refuse_missing_days),
		cmocka_unit_test(decoders_take_one_spelling),
		cmocka_unit_test_setup_teardown(a_file_reads_the_same_however_it_was_saved,
		                                scratch_setup, scratch_teardown),
		cmocka_unit_test(yaml_errors_name_the_line_and_the_cure),
		cmocka_unit_test(a_bucket_gives_its_burst_then_its_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
