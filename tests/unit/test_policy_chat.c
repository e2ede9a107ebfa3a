/* Commands in a message, and whose turn it starts. */
#include "tests/unit/scene.h"

#include "base/scan.h"

static void
a_chat_command_has_the_effect_of_what_it_does(void **state)
{
	CHECK(
	    state, { "chat", "chat.send", SAY("/status"), "allow chat" },
	    { "chat", "chat.send", SAY("/etc/hosts is what? Try /restart, or not!"), "allow chat" },
	    { "chat", "chat.send", SAY("/restart"), "missing gateway:restart" },
	    { "chat", "chat.send", SAY("\\ufeff /Re\\u0001start@bot"), "missing gateway:restart" },
	    { "chat", "sessions.send", "{`key`:`x`,`message`:`/config: set a=1`}",
	      "missing config:write" },
	    { "chat", "sessions.create", "{`task`:`/exec host=gateway`}", "deny effects.escape" },
	    { "chat", "chat.send", SAY("hello\\u2003/exec host=gateway"), "deny effects.escape" },
	    { "chat", "chat.send", SAY("!!! it broke"), "allow chat" },
	    { "chat", "chat.send", SAY("hi /model opus"), "deny commands" },
	    { "chat", "chat.send", SAY("/plugincommand x"), "bad" },
	    { "chat", "chat.send", SAY("/new"), "missing sessions:reset" },
	    { "operator", "chat.send", SAY("/new opus"), "deny commands" },
	    { "operator", "agent", "{`message`:`/reset`}", "deny commands" },
	    { "operator", "chat.send", SAY("/approve 1 allow-always"), "deny commands" });

	((struct scene *)*state)->settings = "`commands`:{`bash`:true}";
	CHECK(state, { "chat", "chat.send", SAY("!!! it broke; id"), "deny effects.shell" });
}

static void
a_chat_command_is_found_wherever_the_gateway_finds_it(void **state)
{
	CHECK(state, { "operator", "chat.send", SAY("Approve 1 allow /status"), "deny commands" },
	      { "chat", "chat.send", SAY("approve the plan"), "allow chat" },
	      { "chat", "chat.send", SAY("I approve, so restart"), "allow chat" },
	      { "chat", "chat.send", SAY("restart it /status"), "allow chat" },
	      { "operator", "chat.send", SAY("[a] [b]/approve 1 allow"), "deny commands" },
	      { "chat", "chat.send", SAY("[a] /plugincommand"), "bad" },
	      { "chat", "chat.send", SAY("[a](/restart) [b"), "allow chat" },
	      { "chat", "chat.send", SAY("[a /restart"), "allow chat" },
	      { "operator", "chat.send", SAY("[a] /new"), "deny commands" },
	      { "chat", "chat.send", SAY("\\\\n/restart"), "missing gateway:restart" },
	      { "chat", "chat.send", SAY("/bash\\\\n/bin/id"), "deny effects.shell" },
	      { "chat", "chat.send", SAY("/t\\u000bts on"), "missing config:write" },
	      { "chat", "chat.send", SAY("hi /mo\\fdel x"), "deny commands" },
	      { "chat", "chat.send", SAY("/ pair"), "missing credentials:mint" },
	      { "chat", "chat.send", SAY("/ plugincommand"), "bad" },
	      { "chat", "chat.send", SAY("hi /think:/exec ask=off"), "deny effects.escape" },
	      { "chat", "chat.send", SAY("/t high/model x"), "deny commands" },
	      { "chat", "chat.send", SAY("see src/model and /model/x"), "allow chat" });

	((struct scene *)*state)->settings = "`commands`:{`bash`:true}";
	CHECK(state, { "chat", "chat.send", SAY("[a] !id"), "deny effects.shell" });
}

#define WITH_CONTEXT(text, members) "{`message`:`" text "`,`workContext`:{" members "}}"

static void
a_command_is_found_in_the_context_that_joins_a_message(void **state)
{
	struct scene *scene = *state;

	scene->settings = "`agents`:{`defaults`:{`models`:{`p/b`:{`alias`:`opus`}}}}";
	CHECK(
	    state,
	    { "chat", "chat.send", WITH_CONTEXT("hi", "`page`:`a /exec host=gateway`"),
	      "deny effects.escape" },
	    { "chat", "chat.send", WITH_CONTEXT("hi", "`page`:`a`,`file`:`b \\u002fmodel x`"),
	      "deny commands" },
	    { "chat", "chat.send", WITH_CONTEXT("", "`selection`:`a\\n/opus b`"), "deny commands" },
	    { "chat", "chat.send", WITH_CONTEXT("approve 1 allow", "`page`:`a /status b`"),
	      "missing prompts:answer" },
	    { "chat", "chat.send", WITH_CONTEXT("", "`page`:`/restart`,`file`:`/model`"),
	      "allow chat" },
	    { "chat", "chat.send", WITH_CONTEXT("hi", "`workspace`:`/srv/model`"), "allow chat" });
	scene->facts.plugin_active = true;
	CHECK(state,
	      { "operator", "chat.send", WITH_CONTEXT("hi", "`page`:`a /exec b`"), "allow chat" });
}

static void
a_command_is_found_in_text_that_is_sent_once_accepted(void **state)
{
	CHECK(state,
	      { "chat", "taskSuggestions.create", "{`prompt`:`/config set a=1`}",
	        "missing config:write" },
	      { "chat", "session.suggestions.add", "{`text`:`/config set a=1`}",
	        "missing config:write" },
	      { "chat", "taskSuggestions.create", "{`prompt`:`tidy up`}", "allow sessions" });
}

static void
a_models_alias_is_the_command_that_selects_it(void **state)
{
	struct scene *scene = *state;

	scene->settings = "`agents`:{`defaults`:{`models`:{`p/a`:{},`p/e`:{`alias`:`codex`},`p/"
	                  "b`:{`alias`:` Opus 4`},"
	                  "`p/c`:{`alias`:`4/o`},`p/d`:{`alias`:`caf\\u00e9`}}}}";
	CHECK(state, { "chat", "chat.send", SAY("hello, and/or bye"), "allow chat" });
	assert_int_equal(scene->fetches, 0);
	CHECK(state, { "chat", "chat.send", SAY("hello /OPUS 4"), "deny commands" },
	      { "chat", "chat.send", SAY("hello /codex"), "deny commands" },
	      { "chat", "chat.send", SAY("/4/o"), "deny commands" },
	      { "chat", "chat.send", SAY("hello /cafe\\u0301"), "deny commands" },
	      { "chat", "sessions.create", "{`message`:`/v:/opus 4`}", "deny commands" },
	      { "chat", "chat.send", SAY("look in /tmp and /opus/x"), "allow chat" });
}

static void
a_bare_reset_becomes_the_method(void **state)
{
	autoverdict struct verdict verdict =
	    scene_decide(*state, "sessions:reset", "chat.send", SAY(" /New\\n"));
	struct error err;

	assert_int_equal(verdict.decision, DECISION_ALLOW);
	assert_string_equal(verdict.send_method, "sessions.reset");
	assert_string_equal(buf_str(&verdict.send_params), "{\"key\":\"main\",\"reason\":\"new\"}");
	assert_int_equal(verdict.native, NATIVE_ADMIN);
	assert_string_equal(buf_str(&verdict.reply), "{\"runId\":\"r\",\"status\":\"started\"}");
	assert_true(scan_check(buf_slice(&verdict.reply_event), &err));
	assert_true(scan_string_is(scan_get(buf_slice(&verdict.reply_event), "state"), "final"));
}

static bool
is_owner_turn(struct scene *scene, const char *who, const char *params)
{
	autoverdict struct verdict verdict = scene_decide(scene, who, "chat.send", params);
	bool suppressed =
	    strstr(buf_str(&verdict.send_params), "\"suppressCommandInterpretation\":true");

	assert_int_equal(verdict.decision, DECISION_ALLOW);
	assert_int_equal(verdict.native, verdict.owner_turn ? NATIVE_ADMIN : NATIVE_WRITE);
	assert_int_equal(suppressed, verdict.owner_turn);
	assert_int_equal(verdict_has_effect(&verdict, "owner"), verdict.owner_turn);
	assert_null(strstr(buf_str(&verdict.send_params), "__controlUi"));
	return verdict.owner_turn;
}

static void
a_turn_is_the_owners_only_with_the_scope_and_the_plugin(void **state)
{
	struct scene *scene = *state;

	assert_false(is_owner_turn(scene, "operator", SAY("hi")));
	scene->facts.plugin_active = true;
	assert_true(is_owner_turn(scene, "operator", SAY("hi /exec host=gateway")));
	assert_true(
	    is_owner_turn(scene, "operator", "{`__controlUiReconnectResume`:true,`message`:`x`}"));
	assert_false(is_owner_turn(scene, "chat", SAY("hi")));
	assert_false(is_owner_turn(scene, "chat chat:owner:work", SAY("hi")));
	assert_false(is_owner_turn(scene, "chat chat:owner:main",
	                           "{`agentId`:`main`,`sessionKey`:`agent:work:x`,`message`:`x`}"));
	assert_false(is_owner_turn(scene, "operator", SAY("/status")));
	assert_false(is_owner_turn(scene, "operator", "{`message`:`x`,`intent`:{}}"));
	CHECK(state, { "chat:owner", "chat.send", SAY("hi"), "missing chat:send" });

	autoverdict struct verdict verdict = scene_decide(
	    scene, "chat", "chat.send", "{`__controlUiReconnectResume`:true,`message`:`x`}");

	assert_string_equal(buf_str(&verdict.send_params), "{\"message\":\"x\"}");
	scene_use_policy(scene, "effects: {owner: deny}");
	assert_false(is_owner_turn(scene, "operator", SAY("hi")));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_chat_command_has_the_effect_of_what_it_does),
		TEST(a_chat_command_is_found_wherever_the_gateway_finds_it),
		TEST(a_command_is_found_in_the_context_that_joins_a_message),
		TEST(a_command_is_found_in_text_that_is_sent_once_accepted),
		TEST(a_models_alias_is_the_command_that_selects_it),
		TEST(a_bare_reset_becomes_the_method),
		TEST(a_turn_is_the_owners_only_with_the_scope_and_the_plugin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
