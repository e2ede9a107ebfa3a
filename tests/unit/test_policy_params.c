/* Params that the catalog does not know, and what differs in older releases. */
#include "tests/unit/scene.h"

#include "config/release.h"
#include "policies/catalog/catalog.h"

#define ABORT(more) "{`sessionKey`:`main`" more "}"

static void
an_unknown_param_is_refused_at_any_listed_depth(void **state)
{
	CHECK(state, { "chat", "chat.abort", ABORT(""), "allow chat" },
	      { "chat", "chat.abort", ABORT(",`wipe`:true"), "bad" },
	      { "chat", "chat.abort", ABORT(",`wipe`:null"), "bad" },
	      { "chat", "chat.abort", ABORT(",`run`:`r`"), "bad" },
	      { "chat", "chat.abort", ABORT(",`runId\\u0000`:`r`"), "bad" },
	      { "chat", "chat.abort", ABORT(",`run\\u0049d`:`r`"), "allow chat" },
	      { "operator", "tts.enable", "{`all`:1}", "bad" },
	      { "operator", "cron.add", JOB("`payload`:{`message`:`m`}"), "hold cron" },
	      { "operator", "cron.add", JOB("`payload`:{`spell`:`m`}"), "bad" },
	      { "operator", "cron.add", JOB("`payload`:[{`message`:`m`}]"), "bad" },
	      { "operator", "cron.add", JOB("`delivery`:{`failureDestination.to`:`x`}"), "bad" },
	      { "operator", "cron.add", JOB("`payload`:{`env`:{`ANY`:{`key`:1}}}"), "hold cron" },
	      { "chat", "progressCard.put", "{`plan`:[{`step`:`a`},{`status`:`b`}]}",
	        "allow sessions" },
	      { "chat", "progressCard.put", "{`plan`:[{`step`:`a`},{`run`:`b`}]}", "bad" },
	      { "viewer", "models.list", "{`colour`:1}", "allow status" });
}

static void
a_policy_adds_params_but_none_that_is_kept_back(void **state)
{
	scene_use_policy(*state, "catalog:\n"
	                         "  methods: {names: tea.brew, effect: prefs, native: write}\n"
	                         "  params:\n"
	                         "    chat.abort: wipe\n"
	                         "    sessions.patchMany: patch.mood\n"
	                         "    chat.send: [mood, systemProvenanceReceipt]\n");
	CHECK(state, { "chat", "chat.abort", ABORT(",`wipe`:true"), "allow chat" },
	      { "chat", "chat.send", "{`message`:`x`,`mood`:1}", "allow chat" },
	      { "chat", "chat.send", "{`message`:`x`,`wipe`:1}", "bad" },
	      { "chat", "chat.send", "{`message`:`x`,`systemProvenanceReceipt`:`r`}", "bad" },
	      { "chat", "sessions.patchMany", "{`patch`:{`mood`:1}}", "allow sessions" },
	      { "operator", "tea.brew", "{`any`:1}", "allow prefs" });
}

static void
each_shipped_method_that_changes_something_has_its_params_listed(void **state)
{
	const struct catalog *catalog = ((struct scene *)*state)->policy->catalog;
	size_t checked = 0;

	for (size_t i = 0; i < catalog->methods.count; i++) {
		const struct named *method = &catalog->methods.items[i];

		/* gatelatch answers that one itself. */
		if (!group_changes(method->group) || slice_is(method->name, "connect"))
			continue;
		if (!method->group->own.params &&
		    catalog_knows_param(catalog, method->name, SLICE("somethingNew")))
			fail_msg("policies/params.yaml lacks %s", method->name.ptr);
		checked++;
	}
	assert_true(checked > 300);
}

static void
a_release_is_found_by_its_name_or_its_stable_line(UNUSED void **state)
{
	struct error err;

	assert_non_null(release_find(SLICE("2026.7.35")));
	assert_ptr_equal(release_find(SLICE("2026.7.100")), release_find(SLICE("2026.7.35")));
	assert_null(release_find(SLICE("2026.7.4")));
	assert_null(release_find(SLICE("2026.9.2")));
	assert_null(release_find(NO_SLICE));
	assert_true(release_check(SLICE("2026.10.1"), &err));
	assert_false(release_check(SLICE("2026.7.4"), &err));
	assert_null(release_in_hello(SLICE("{\"server\":{\"version\":\"1 <b>\"}}")).ptr);
}

static void
an_older_release_has_its_own_scopes_and_settings(void **state)
{
	struct scene *scene = *state;

	scene->facts.release = release_find(SLICE("2026.7.35"));

	struct verdict verdict = scene_decide(scene, "operator", "config.schema", "{}");

	assert_int_equal(verdict.native, NATIVE_ADMIN);
	verdict_free(&verdict);
	CHECK(state, { "persona:read", "memory.search", "{`query`:`x`}", "allow persona-read" });
	scene->settings = "`agents`:{`list`:[{},{`memorySearch`:{`sources`:[`sessions`]}}]}";
	CHECK(state, { "persona:read", "memory.search", "{`query`:`x`}", "missing chat:read" });
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_unknown_param_is_refused_at_any_listed_depth),
		TEST(a_policy_adds_params_but_none_that_is_kept_back),
		TEST(each_shipped_method_that_changes_something_has_its_params_listed),
		cmocka_unit_test(a_release_is_found_by_its_name_or_its_stable_line),
		TEST(an_older_release_has_its_own_scopes_and_settings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
