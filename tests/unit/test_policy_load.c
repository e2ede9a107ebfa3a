#include "tests/unit/unit.h"

#include "analysis/learn.h"
#include "analysis/witness.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/json5.h"
#include "base/text.h"
#include "policies/merge.h"

static bool
covers(const char *held, const char *wanted)
{
	struct scope a;
	struct scope b;
	struct error err;

	assert_true(scope_parse(slice_of(held), &a, &err));
	assert_true(scope_parse(slice_of(wanted), &b, &err));
	return scope_covers(a, b);
}

static void
a_scope_covers_what_lies_beneath_it_and_nothing_beside_it(UNUSED void **state)
{
	assert_true(covers("chat:send", "chat:send:main"));
	assert_true(covers("chat:send:*", "chat:send"));
	assert_true(covers("chat:send:w*", "chat:send:work*"));
	assert_true(covers("persona:write:main", "persona:write:main/SOUL.md"));
	assert_true(covers("config:write:tools.web", "config:write:tools.web.search"));
	assert_false(covers("chat:send:main", "chat:send"));
	assert_false(covers("chat:send:main", "chat:read:main"));
	assert_false(covers("chat:send:main", "chat:send:main2"));
	assert_false(covers("chat:send:work*", "chat:send:w*"));
	assert_false(covers("persona:write:main/SOUL", "persona:write:main/SOUL.md"));
	assert_false(covers("config:write:tools.web", "config:write:tools.website"));
	assert_false(covers("config:write:tools.web", "config:write:tools"));
}

static void
a_list_of_scopes_is_a_set_and_refuses_what_is_malformed(UNUSED void **state)
{
	static const char *const bad[] = { "chat",       ":send",         "chat:",      "chat:*",
		                           "chat:send:", "chat:send:a,b", "chat:send:é" };
	autoscopes struct scopes set = { 0 };
	autoscopes struct scopes wide = { 0 };
	autobuf struct buf text = { 0 };
	struct error err;

	assert_true(scopes_parse(&set, SLICE(" a:b  c:d:e a:b"), &err));
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_false(scopes_add(&set, slice_of(bad[i]), &err));
	scopes_format(&text, &set);
	assert_string_equal(buf_str(&text), "a:b c:d:e");
	assert_true(scopes_parse(&wide, SLICE("a:b:x c:d"), &err));
	assert_string_equal(scopes_excess(&set, &wide), "a:b");
}

#define RULE(members) "rules:\n- {name: r, decision: deny, " members "}"

static void
a_wrong_policy_is_refused_with_its_line_and_a_cure(UNUSED void **state)
{
	static const struct {
		const char *text, *where, *cure;
	} cases[] = {
		{ "# nothing\n", ":1:", "extends: default" },
		{ "version: 2", ":1:", "upgrade" },
		{ "\nefects: {}", ":2:", "effects" },
		{ "extends: stirct", ":1:", "strict" },
		{ "effects:\n  persna: allow", ":2:", "persona" },
		{ "effects:\n  cron: alow", ":2:", "allow" },
		{ "effects:\n  cron:", ":2:", "allow, hold or deny" },
		{ "roles:\n  a:\n  - chat:read\n  - chat:sned", ":4:", "chat:send" },
		{ "roles:\n  a: [veiwer]", ":2:", "viewer" },
		{ "roles:\n  a: ['method:cron.ad']", ":2:", "method:cron.add" },
		{ "roles:\n  a: ['chat:send:Main']", ":2:", "lower case" },
		{ "roles:\n  a: ['status:read:main']", ":2:", "takes no resource" },
		{ "roles:\n  a:\n  - chat: send", ":3:", "without spaces" },
		{ "roles:\n  a: [b]\n  b: [a]", "test.yaml:", "includes itself" },
		{ "roles:\n  a:", ":2:", "list of scopes" },
		{ "rules:\n- {name: r, effect: cron}", ":2:", "decision" },
		{ RULE("effect: corn"), ":2:", "cron" },
		{ RULE("effect: cron, method: cron.ad"), ":2:", "cron.add" },
		{ RULE("effect: cron, agent: Main"), ":2:", "lower case" },
		{ RULE("effect: config, agent: main"), ":2:", "resource" },
		{ RULE("effect: cron, subject: "), ":2:", "give `subject` a value" },
		{ RULE("effect: cron") "\n- {name: r, effect: chat, decision: deny}",
		  ":3:", "line 2" },
		{ "catalog:\n  methods:\n  - {names: cron.add, effect: status, native: read}",
		  ":3:", "delete your entry" },
		{ "catalog:\n  effects:\n    node: {scope: \"a:b\"}", ":3:", "delete your entry" },
		{ "catalog:\n  events:\n  - {names: a.b, effect: status}\n  - {names: a.b, effect: "
		  "status}",
		  ":4:", "line 3" },
		{ "catalog:\n  methods:\n  - {names: a.b, effect: status}", ":3:", "native" },
		{ "catalog:\n  effects:\n    pay: {scope: bank}", ":3:", "area:action" },
		{ "properties:\n- {name: p, role: chta, effect: cron, atMost: deny}",
		  ":2:", "chat" },
		{ "properties:\n- {name: p, effect: cron, atMost: allow}", ":2:", "never fail" },
		{ "properties:\n- {name: p, neverReads: etc}", ":2:", "in full" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct error err;

		if (policy_parse("test.yaml", slice_of(cases[i].text), &err))
			fail_msg("this loaded: %s", cases[i].text);
		assert_string_equal(err.reason, REASON_CONFIG);
		assert_contains(err.text, cases[i].where);
		assert_contains(err.text, cases[i].cure);
	}
}

static void
a_role_defined_anew_changes_in_the_roles_that_include_it(void **state)
{
	autofree char *path = xasprintf("%s/policy.yaml", (char *)*state);
	autoscopes struct scopes scopes = { 0 };
	autobuf struct buf text = { 0 };
	struct error err;

	assert_true(file_create(
	    path, SLICE("\xEF\xBB\xBFroles:\r\n  viewer: [mine]\r\n  mine:\r\n  - status:read\r\n"),
	    0600, &err));

	CLEANUP(policy_cleanup) struct policy *policy = policy_load(path, &err);

	assert_non_null(policy);
	assert_true(policy_add_role(policy, "chat", &scopes, &err));
	scopes_format(&text, &scopes);
	assert_string_equal(buf_str(&text), "status:read chat:send sessions:write prefs:write");
}

static json_t *
parsed(const char *json5)
{
	struct error err;
	json_t *value = json5_parse(slice_of(json5), &err);

	if (!value)
		fail_msg("%s: %s", json5, err.text);
	return value;
}

static void
assert_json(const json_t *actual, const char *expected)
{
	json_auto_t *wanted = parsed(expected);
	autobuf struct buf text = { 0 };

	json_append(&text, actual);
	if (!json_equal(actual, wanted))
		fail_msg("%s is not %s", buf_str(&text), expected);
}

static void
a_patch_merges_as_in_the_gateway(UNUSED void **state)
{
	static const struct {
		const char *before, *patch, *replace, *after;
	} cases[] = {
		{ "{a:{b:1,c:2}}", "{a:{b:null,d:{e:null}}}", "[]", "{a:{c:2,d:{}}}" },
		{ "{a:1}", "{a:{b:1},'c.d':2,__proto__:{x:1},constructor:1}", "[]",
		  "{a:{b:1},'c.d':2}" },
		{ "{a:[1,2]}", "{a:[3]}", "[]", "{a:[3]}" },
		{ "{a:[]}", "{a:[{id:'x',n:1},{id:'x',m:2}]}", "[]", "{a:[{id:'x',n:1,m:2}]}" },
		{ "{a:[{id:'x',n:1},{id:'y'}]}", "{a:[{id:'x',n:null},7]}", "[]",
		  "{a:[{id:'x'},{id:'y'},7]}" },
		{ "{a:[{id:'x'},{id:'y'}]}", "{a:[{id:'y'}]}", "[' a[] ']", "{a:[{id:'y'}]}" },
		{ "{a:[{id:'x',b:[{id:'p'}]}]}", "{a:[{id:'x',b:[]}]}", "['a[0].b']",
		  "{a:[{id:'x',b:[]}]}" },
		{ "{a:[{id:'x',b:[{id:'p'}]}]}", "{a:[{id:'x',b:[]}]}", "['a.b']",
		  "{a:[{id:'x',b:[{id:'p'}]}]}" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		json_auto_t *before = parsed(cases[i].before);
		json_auto_t *patch = parsed(cases[i].patch);
		json_auto_t *replace = parsed(cases[i].replace);
		json_auto_t *after = config_merge(before, patch, replace);

		assert_json(after, cases[i].after);
		assert_json(before, cases[i].before);
	}
}

static void
a_replaced_parent_changes_each_leaf_beneath_it(UNUSED void **state)
{
	json_auto_t *before = parsed("{a:{b:{c:1},d:[1]},same:1.0,e:{}}");
	json_auto_t *after = parsed("{a:7,same:1,e:{'x. y':{}}}");
	json_auto_t *changes = config_changes(before, after);

	assert_json(changes, "[{path:'a',after:7},{path:'a.b.c',before:1},{path:'a.d',before:[1]},"
	                     "{path:'e.x%2E%20y',after:{}}]");
}

static void
a_witness_fits_all_of_its_patterns(UNUSED void **state)
{
	const struct slice patterns[] = { SLICE("a*"), SLICE("*m*n*"), SLICE("ab*z"),
		                          SLICE("*yz") };
	autobuf struct buf name = { 0 };

	witness_of(&name, patterns, COUNT(patterns));
	for (size_t i = 0; i < COUNT(patterns); i++)
		assert_true(text_match(patterns[i], buf_slice(&name)));
}

static void
a_learned_role_fits_in_a_token(UNUSED void **state)
{
	struct lesson *lesson = lesson_new();

	for (int i = 0; i < 2 * SCOPES_MAX; i++) {
		autofree char *record =
		    xasprintf("{\"kind\":\"call\",\"decision\":\"allow\","
		              "\"scope\":\"config:write:ui.prefs.k%03d\",\"also\":\"chat:read:a\"}",
		              i);

		lesson_add(lesson, slice_of(record));
	}

	json_auto_t *result = lesson_result(lesson);

	lesson_free(lesson);
	assert_json(json_object_get(result, "scopes"),
	            "[{scope:'chat:read:a',calls:256},{scope:'config:write:ui.prefs',calls:256}]");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_setup, scratch_teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_scope_covers_what_lies_beneath_it_and_nothing_beside_it),
		TEST(a_list_of_scopes_is_a_set_and_refuses_what_is_malformed),
		TEST(a_wrong_policy_is_refused_with_its_line_and_a_cure),
		TEST(a_role_defined_anew_changes_in_the_roles_that_include_it),
		TEST(a_patch_merges_as_in_the_gateway),
		TEST(a_replaced_parent_changes_each_leaf_beneath_it),
		TEST(a_witness_fits_all_of_its_patterns),
		TEST(a_learned_role_fits_in_a_token),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
