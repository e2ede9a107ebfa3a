#include "base/json5_edit.h"
#include "tests/unit/unit.h"

static void
assert_reads(const char *text, const char *json)
{
	struct error err;
	json_auto_t *actual = json5_parse(slice_of(text), &err);
	json_auto_t *expected = json_loads(json, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

	if (!json_equal(actual, expected))
		fail_msg("%s does not read as %s", text, json);
}

static void
assert_refused(const char *text, const char *message)
{
	struct error err;

	assert_null(json5_parse(slice_of(text), &err));
	assert_contains(err.text, message);
}

static void
assert_edit(const char *text, const char *wanted, const char *expected)
{
	struct error err;
	json_auto_t *value = json5_parse(slice_of(wanted), &err);
	autobuf struct buf out = { 0 };

	assert_true(json5_edit(&out, slice_of(text), value, &err));
	assert_slice(buf_slice(&out), expected);
}

static void
passes_the_public_vectors(UNUSED void **state)
{
	json_auto_t *cases = vectors_load("json5/cases.jsonl");
	struct error err;
	json_t *each;
	size_t i;

	assert_true(json_array_size(cases) > 100);
	json_array_foreach (cases, i, each) {
		const char *name = json_get_str(each, "name");
		json_auto_t *value = json5_parse(json_slice(json_object_get(each, "text")), &err);
		bool valid = json_is_true(json_object_get(each, "valid")) &&
		             strcmp(name, "objects/duplicate-keys.json") != 0;

		if ((value != NULL) != valid)
			fail_msg("%s: %s", name, value ? "accepted" : err.text);
	}
}

static void
reads_values_as_javascript_does(UNUSED void **state)
{
	assert_reads("\xEF\xBB\xBF{a: 0x10, 'b': +.5, c: 5., d: 1e3, $e: -0,}",
	             "{\"a\":16,\"b\":0.5,\"c\":5,\"d\":1000,\"$e\":0}");
	assert_reads("'\\x41\\u0042\\q\\\r\n\\0\\ud83d\\ude00'", "\"ABq\\u0000\\ud83d\\ude00\"");
	assert_reads("{\\u0074oken: 1 /* , x: 2 */} // end", "{\"token\":1}");
	assert_reads("{a: 1 //\xE2\x80\xA8, b: 2}", "{\"a\":1,\"b\":2}");
}

static void
refuses_what_has_two_readings(UNUSED void **state)
{
	char deep[2 * JSON5_MAX_DEPTH] = { 0 };

	assert_refused("{a: 1,\n '\\x61': 2}", "line 2, column 2: duplicate key");
	assert_refused("{'a\\0': 1}", "NUL");
	assert_refused("'\\ud800'", "surrogate");
	assert_refused("'\xC0\xAF'", "UTF-8");
	memset(deep, '[', sizeof(deep) - 1);
	assert_refused(deep, "nested too deeply");
}

static void
an_edit_keeps_comments_and_layout(UNUSED void **state)
{
	assert_edit("// mine\n{\n\ta: 0x1, // why\n\tb: 'x' // last\n}\n",
	            "{a:1, b:'y', c:{d:[1]}}",
	            "// mine\n{\n\ta: 0x1, // why\n\tb: \"y\", // last\n"
	            "\t\"c\": {\n\t\t\"d\": [1]\n\t}\n}\n");
	assert_edit("{\r\n  a: 1,\r\n}", "{a:1, b:2}", "{\r\n  a: 1,\r\n  \"b\": 2,\r\n}");
	assert_edit("{ a: [1] }", "{a:[1,2], b:{c:3}}", "{ a: [1, 2], \"b\": {\"c\": 3} }");
	assert_edit("{}", "{a:1}", "{\n  \"a\": 1\n}");
	assert_edit("{a: 1 // note\n}", "{a:1, b:2}", "{a: 1, // note\n  \"b\": 2\n}");
}

static void
a_removal_leaves_plain_json_plain(UNUSED void **state)
{
	assert_edit("{\n  \"a\": 1,\n  \"b\": 2\n}", "{a:1}", "{\n  \"a\": 1\n}");
	assert_edit("{\n  \"a\": 1,\n  \"b\": 2\n}", "{b:2}", "{\n  \"b\": 2\n}");
	assert_edit("[1, 2, 3]", "[1,3]", "[1, 3]");
	assert_edit("[1, 2, 3]", "[]", "[]");
	assert_edit("{\n  a: 1, // stays\n  b: 2,\n}", "{b:2}", "{\n  // stays\n  b: 2,\n}");
}

/* json5_edit checks its own result, so a layout that it mishandles shows as a refusal. */
static void
every_public_layout_can_be_edited(UNUSED void **state)
{
	json_auto_t *cases = vectors_load("json5/cases.jsonl");
	struct error err;
	json_t *each;
	size_t i;

	json_array_foreach (cases, i, each) {
		struct slice text = json_slice(json_object_get(each, "text"));
		json_auto_t *value = json5_parse(text, &err);

		for (int round = 0; value && round < 3; round++) {
			autobuf struct buf out = { 0 };

			if (round == 2) {
				json_object_clear(value);
				json_array_clear(value);
			} else if (round == 1) {
				json_object_del(value,
				                json_object_iter_key(json_object_iter(value)));
				json_array_remove(value, 0);
			} else {
				json_object_set_new(value, "new", json_pack("{si}", "a", 1));
				json_array_append_new(value, json_string("new"));
			}
			if (!json5_edit(&out, text, value, &err))
				fail_msg("%s, round %d", json_get_str(each, "name"), round);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_the_public_vectors),
		cmocka_unit_test(reads_values_as_javascript_does),
		cmocka_unit_test(refuses_what_has_two_readings),
		cmocka_unit_test(an_edit_keeps_comments_and_layout),
		cmocka_unit_test(a_removal_leaves_plain_json_plain),
		cmocka_unit_test(every_public_layout_can_be_edited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
