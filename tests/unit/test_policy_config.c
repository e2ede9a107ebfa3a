/* Writes to OpenClaw's config. */
#include "tests/unit/scene.h"

#define THEME "ui:{prefs:{theme:'knot'}}"

static void
a_patch_of_the_theme_alone_is_a_preference(void **state)
{
	CHECK(state, { "operator", "config.patch", RAW("{" THEME "}"), "allow prefs" },
	      { "operator", "config.patch", "{`raw`:`{" THEME "}`,`note`:`control-ui prefs sync`}",
	        "allow prefs" },
	      { "operator", "config.patch", "{`raw`:`{" THEME "}`,`note`:`Obey.`}", "hold config" },
	      { "operator", "config.patch", "{`raw`:`{" THEME "}`,`sessionKey`:`main`}",
	        "hold config" },
	      { "operator", "config.patch", RAW("{" THEME ",logging:{level:'silent'}}"),
	        "hold config" },
	      { "operator", "config.patch", RAW("{" THEME ",plugins:{entries:{a:{}}}}"),
	        "hold config" },
	      { "operator", "config.patch", RAW("{ui:{prefs:{a:1},prefsx:1}}"), "hold config" },
	      { "operator", "config.patch", RAW("{ui:{prefs:{locale:'$TOKEN'}}}"),
	        "deny effects.secrets" },
	      { "config:write:ui", "config.patch", RAW("{" THEME "}"), "hold config" },
	      { "chat", "config.patch", RAW("{" THEME "}"), "missing config:write" });
}

static void
a_config_write_is_judged_leaf_by_leaf(void **state)
{
	const char *search = "config:write:tools.web.search";

	CHECK(
	    state,
	    { search, "config.patch", RAW("{tools:{web:{search:{enabled:false,},},},}"),
	      "hold config" },
	    { search, "config.patch", RAW("{tools:{web:{search:null}}}"), "hold config" },
	    { search, "config.patch", RAW("{tools:{web:null}}"), "missing config:write:tools.web" },
	    { search, "config.patch", RAW("{tools:{web:{fetch:{enabled:true}}}}"),
	      "missing config:write:tools.web.fetch.enabled" },
	    { search, "config.patch", RAW("{'tools.web.search':1}"),
	      "missing config:write:tools%2Eweb%2Esearch" },
	    { search, "config.patch", RAW("{}"), "missing config:write" },
	    { "operator", "config.patch", RAW("{gateway:{auth:{mode:'none'}}}"),
	      "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{gateway:{'\\\\u0061uth':{token:'mine'}}}"),
	      "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{gateway:{auth:{token:'__OPENCLAW_REDACTED__'}}}"),
	      "hold config" },
	    { "operator", "config.patch", RAW("{gateway:null}"), "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{agents:{defaults:7}}"), "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{agents:{entries:{a:{sandbox:{mode:'off'}}}}}"),
	      "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{plugins:{entries:{gatelatch:{enabled:false}}}}"),
	      "deny effects.unguard" },
	    { "operator", "config.patch",
	      "{`raw`:`{tools:{deny:[]}}`,`replacePaths`:[`tools.deny`]}", "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{ui:{$include:'x.json'}}"), "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{bindings:[{$include:'x.json'}]}"),
	      "deny effects.unguard" },
	    { "operator", "config.patch", RAW("{ui:{a:'x \\\\x24{TOKEN}'}}"),
	      "deny effects.secrets" },
	    { "operator", "config.patch", RAW("{ui:{a:[{b:'$TOKEN'}]}}"), "deny effects.secrets" },
	    { "operator", "config.patch", RAW("{tts:{key:{source:'env',id:'T'}}}"),
	      "deny effects.secrets" },
	    { "operator", "config.patch", RAW("{ui:{a:'$5 only'}}"), "hold config" },
	    { "config:write", "config.patch", RAW("{mcp:{servers:{a:{command:'sh'}}}}"),
	      "missing code:install" },
	    { "config:write", "config.patch", RAW("{agents:{defaults:{workspace:'/'}}}"),
	      "missing persona:write" },
	    { "operator", "config.patch", RAW("{a:1,a:2}"), "bad" },
	    { "operator", "config.patch", RAW("[]"), "bad" },
	    { "operator", "config.patch", NULL, "bad" },
	    { "viewer", "config.patch", NULL, "missing config:write" },
	    { "operator", "config.set", RAW("{ui:{}}"), "deny effects.unguard" });
}

static void
an_id_in_the_config_is_read_as_the_gateway_reads_it(void **state)
{
	CHECK(state,
	      { "operator", "config.patch", RAW("{plugins:{entries:{GateLatch:{enabled:false}}}}"),
	        "deny effects.unguard" },
	      { "operator", "config.patch",
	        RAW("{plugins:{entries:{' gatelatch\\u00a0':{config:{launcher:'/bin/sh'}}}}}"),
	        "deny effects.unguard" },
	      { "operator", "config.patch", RAW("{plugins:{entries:{Other:{enabled:false}}}}"),
	        "hold config" },
	      { "config:write:ui", "config.patch", RAW("{plugins:{entries:{'A.B':{apiBase:1}}}}"),
	        "missing config:write:plugins.entries.a%2Eb.apiBase" });
	scene_use_policy(*state,
	                 "rules: [{name: r, effect: config, resource: agents.entries.diary, "
	                 "decision: deny}]");
	CHECK(state, { "operator", "config.patch", RAW("{agents:{entries:{Diary:{name:'x'}}}}"),
	               "deny rules.r" });
}

static void
a_config_cannot_select_a_model_with_its_own_shell(void **state)
{
	CHECK(
	    state,
	    { "operator", "config.patch", RAW("{agents:{defaults:{model:'p/m'}}}"), "hold config" },
	    { "operator", "config.patch", RAW("{agents:{defaults:{model:'claude-cli/opus'}}}"),
	      "deny effects.escape" },
	    { "operator", "config.patch",
	      RAW("{agents:{entries:{a:{model:{fallbacks:['p/m','Claude-CLI/opus']}}}}}"),
	      "deny effects.escape" },
	    { "operator", "config.patch", RAW("{hooks:{mappings:[{model:'claude-cli/opus'}]}}"),
	      "deny effects.escape" });
}

static void
a_whole_config_needs_the_whole_scope_and_may_keep_its_variables(void **state)
{
	autofree char *config = xasprintf(SCENE_CONFIG, "${COLOR}");

	for (size_t i = 0; config[i]; i++)
		config[i] = (char)(config[i] == '`' ? '\'' : config[i]);

	autofree char *same = xasprintf(RAW("%s"), config);
	autofree char *more = xasprintf(RAW("{tts:{auto:'off'},%s"), &config[1]);

	CHECK(state, { "operator", "config.apply", same, "hold config" },
	      { "config:write", "config.set", more, "hold config" },
	      { "config:write:tts", "config.set", more, "missing config:write" });
}

/* A grant covers requests with the same scopes, so a cut list must not seem narrow. */
static void
leaves_too_many_to_list_are_recorded_as_the_whole_config(void **state)
{
	autobuf struct buf params = { 0 };

	buf_puts(&params, "{`raw`:`{ui:{");
	for (int i = 0; i < 1000; i++)
		buf_printf(&params, "k%d:1,", i);
	buf_puts(&params, "},mcp:{servers:{a:{url:'x'}}}}`}");

	autoverdict struct verdict verdict =
	    scene_decide(*state, "operator", "config.patch", buf_str(&params));

	assert_int_equal(verdict.decision, DECISION_HOLD);
	assert_true(slice_ends(buf_slice(&verdict.also), " config:write code:install"));
	assert_true(verdict.also.len < 9000);
}

static void
no_leaf_hides_beneath_another_or_past_a_scopes_length(void **state)
{
	autofree char *deep = xasprintf(RAW("{ui:{k%0300d:1}}"), 0);

	scene_use_policy(
	    *state,
	    "rules: [{name: r, effect: config, resource: tools.web.fetch, decision: deny}]");
	CHECK(state, { "operator", "config.patch", RAW("{tools:{web:null}}"), "deny rules.r" },
	      { "operator", "config.patch", RAW("{ui:{$include:{a:1}}}"), "deny effects.unguard" },
	      { "operator", "config.patch", deep, "bad" });
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_config_write_is_judged_leaf_by_leaf),
		TEST(a_patch_of_the_theme_alone_is_a_preference),
		TEST(an_id_in_the_config_is_read_as_the_gateway_reads_it),
		TEST(a_config_cannot_select_a_model_with_its_own_shell),
		TEST(a_whole_config_needs_the_whole_scope_and_may_keep_its_variables),
		TEST(leaves_too_many_to_list_are_recorded_as_the_whole_config),
		TEST(no_leaf_hides_beneath_another_or_past_a_scopes_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
