#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "policies/policy.h"
#include "policies/tools.h"

#define autopolicy CLEANUP(policy_cleanup)

static struct policy *
load(const char *text)
{
	struct error err;
	struct policy *policy = policy_parse("p.yaml", slice_of(text), &err);

	if (!policy)
		fail_msg("%s", err.text);
	return policy;
}

static const struct tool_rule *
decide(const struct policy *policy, struct tool_call call, const char *params)
{
	json_auto_t *parsed = json_parse(slice_of(params), NULL);

	assert_non_null(parsed);
	call.params = parsed;
	call.agent = call.agent ? call.agent : "main";
	return tools_decide(policy->tools, &call);
}

#define RULE(params, ...) decide(policy, (struct tool_call){ __VA_ARGS__ }, params)

static void
the_default_holds_unknown_tools_and_denies_what_owner_turns_unlock(UNUSED void **state)
{
	/* OpenClaw's GATEWAY_OWNER_ONLY_CORE_TOOLS, less those further down. */
	static const char *const unlocked[] = { "gateway",  "plugins", "sessions", "screen",
		                                "terminal", "portal",  "computer", "openclaw" };
	autopolicy struct policy *policy = load("extends: default");

	for (size_t i = 0; i < COUNT(unlocked); i++)
		assert_int_equal(RULE("{}", unlocked[i], .turn = TURN_OWNER)->decision,
		                 DECISION_DENY);
	assert_int_equal(RULE("{}", "conversations_send", .turn = TURN_OWNER)->decision,
	                 DECISION_HOLD);
	assert_int_equal(RULE("{}", "nodes", .turn = TURN_OWNER)->decision, DECISION_HOLD);
	assert_int_equal(RULE("{}", "mobile_ui", .turn = TURN_OWNER)->decision, DECISION_HOLD);
	assert_int_equal(RULE("{\"action\":\"approve\"}", "nodes", .turn = TURN_OWNER)->decision,
	                 DECISION_DENY);
	assert_int_equal(RULE("{\"action\":\"ban\"}", "message")->decision, DECISION_HOLD);
	assert_int_equal(RULE("{\"action\":\"send\"}", "message")->decision, DECISION_ALLOW);
	assert_int_equal(RULE("{}", "automations")->decision, DECISION_DENY);
	assert_int_equal(RULE("{}", "automations", .turn = TURN_OWNER)->decision, DECISION_ALLOW);
	assert_int_equal(RULE("{}", "exec")->decision, DECISION_ALLOW);
}

static void
a_policy_without_the_section_denies_every_tool(UNUSED void **state)
{
	autopolicy struct policy *policy = load("extends: none");

	assert_int_equal(RULE("{}", "read")->decision, DECISION_DENY);
}

static void
a_files_rules_come_first_and_all_conditions_must_fit(UNUSED void **state)
{
	autopolicy struct policy *policy =
	    load("tools:\n  rules:\n"
	         "  - {name: a, tool: web_*, agent: ops, host: '*.example.com', decision: deny}\n"
	         "  - {name: b, tool: read, path: private/*, decision: hold}\n");

	assert_string_equal(RULE("{}", "web_fetch", "ops", .host = "x.example.com")->name,
	                    "tools.a");
	assert_string_equal(RULE("{}", "web_fetch", .host = "x.example.com")->name, "tools.web");
	assert_string_equal(RULE("{}", "web_fetch", "ops", .host = "x.example.com.test")->name,
	                    "tools.web");
	assert_string_equal(RULE("{}", "web_search", "ops")->name, "tools.web");
	assert_string_equal(RULE("{}", "read", .path = "private/a/b")->name, "tools.b");
	assert_string_equal(RULE("{}", "read", .path = "public/a")->name, "tools.jailed");
}

static void
doubt_about_an_argument_counts_against_the_call(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "{\"to\":{\"name\":\"all\"}}", "tools.stop" },
		{ "{\"to\":{\"name\":\"\\u00a0 ALL\\ufeff\"}}", "tools.stop" },
		{ "{\"to\":{\"name\":[\"team\",\"all\"]}}", "tools.stop" },
		{ "{\"to\":{\"name\":[\"team\",7]}}", "tools.go" },
		{ "{\"to\":{\"name\":[\"team\",\"other\"]}}", "tools.default" },
		{ "{\"to\":{\"name\":\"Team\"}}", "tools.default" },
		{ "{\"to\":{\"name\":[]}}", "tools.default" },
		{ "{\"to\":{\"na_me\":\"all\",\"name\":\"team\"}}", "tools.stop" },
		{ "{\"to\":{\"na_me\":\"other\",\"name\":\"team\"}}", "tools.default" },
		{ "{\"to\":{\"na_me\":\"team\"}}", "tools.default" },
		{ "{\"to\":\"team\"}", "tools.default" },
	};
	autopolicy struct policy *policy =
	    load("tools:\n  rules:\n"
	         "  - {name: stop, tool: mail, args: {to.name: all}, decision: deny}\n"
	         "  - {name: go, tool: mail, args: {to.name: [team, 7]}, decision: allow}\n");

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(RULE(cases[i][0], "mail")->name, cases[i][1]);
}

static void
a_rate_is_calls_in_a_unit_or_a_duration(UNUSED void **state)
{
	autopolicy struct policy *policy =
	    load("tools:\n  rules:\n"
	         "  - {name: a, tool: a, rate: 30/min, decision: allow}\n"
	         "  - {name: b, tool: b, rate: 5 / 10s, decision: allow}\n");

	assert_int_equal(RULE("{}", "a")->rate.count, 30);
	assert_int_equal(RULE("{}", "a")->rate.period_ms, 60000);
	assert_int_equal(RULE("{}", "b")->rate.period_ms, 10000);
}

static void
a_wrong_section_is_refused_with_its_line(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "rules: [{name: a, tool: a}]", "needs a name, a tool and a decision" },
		{ "rules: [{name: a, tool: a, decision: allow, hots: x}]", "host" },
		{ "rules: [{name: a, tool: a, decision: allow, host: }]", "host lacks a value" },
		{ "rules: [{name: a, tool: a, decision: allow, args: {x: []}}]",
		  "x lacks a value" },
		{ "rules: [{name: a, tool: a, decision: allow, turn: onwer}]", "owner" },
		{ "rules: [{name: a, tool: a, decision: allow, rate: 30}]", "30/min" },
		{ "rules: [{name: a, tool: a, decision: allow, rate: 0/s}]", "30/min" },
		{ "rules: [{name: a, tool: a, decision: deny}, {name: a, tool: b, decision: deny}]",
		  "earlier rule" },
		{ "wait: 1h", "5m at most" },
		{ "reminders: deny", "allow" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		autofree char *text = xasprintf("tools:\n  %s\n", cases[i][0]);
		struct error err;

		assert_null(policy_parse("p.yaml", slice_of(text), &err));
		assert_contains(err.text, "p.yaml:2");
		assert_contains(err.text, cases[i][1]);
	}
}

static bool
passes(const struct policy *policy, enum turn_kind turn, const char *change)
{
	json_auto_t *job = json_parse(
	    SLICE("{\"agentId\":\"main\",\"sessionKey\":\"agent:main:a\",\"sessionTarget\":"
	          "\"current\",\"schedule\":{\"kind\":\"at\",\"at\":\"2030-01-01T09:00:00Z\"},"
	          "\"payload\":{\"kind\":\"agentTurn\",\"message\":\"tea\"}}"),
	    NULL);

	assert_int_equal(json_object_update_new(job, json_parse(slice_of(change), NULL)), 0);
	return tools_pass_reminder(
	    policy->tools, &(struct tool_call){ "automations", "main", "agent:main:a", turn, job });
}

static void
only_an_owners_one_shot_reminder_to_the_same_conversation_passes(UNUSED void **state)
{
	static const char *const others[] = {
		"{\"schedule\":{\"kind\":\"every\",\"everyMs\":1000}}",
		"{\"schedule\":{\"kind\":\"at\",\"expr\":\"* * * * *\"}}",
		"{\"sessionKey\":\"agent:main:b\"}",
		"{\"sessionTarget\":\"session:b\"}",
		"{\"agentId\":\"ops\"}",
		"{\"delivery\":{\"mode\":\"webhook\"}}",
		"{\"delivery\":{\"mode\":\"announce\",\"to\":\"someone\"}}",
		"{\"payload\":{\"kind\":\"agentTurn\",\"message\":\"tea\",\"model\":\"other\"}}",
		"{\"payload\":{\"kind\":\"command\"}}",
		"{\"declarationKey\":\"overwrites-a-job\"}",
	};
	autopolicy struct policy *off = load("extends: default");
	autopolicy struct policy *on = load("tools: {reminders: allow}");

	assert_true(passes(on, TURN_OWNER, "{}"));
	assert_true(passes(on, TURN_OWNER,
	                   "{\"sessionTarget\":\"main\","
	                   "\"payload\":{\"kind\":\"systemEvent\",\"text\":\"tea\"}}"));
	assert_false(passes(off, TURN_OWNER, "{}"));
	assert_false(passes(on, TURN_SCHEDULED, "{}"));
	assert_false(passes(on, TURN_STRANGER, "{}"));
	for (size_t i = 0; i < COUNT(others); i++)
		assert_false(passes(on, TURN_OWNER, others[i]));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    the_default_holds_unknown_tools_and_denies_what_owner_turns_unlock),
		cmocka_unit_test(a_policy_without_the_section_denies_every_tool),
		cmocka_unit_test(a_files_rules_come_first_and_all_conditions_must_fit),
		cmocka_unit_test(doubt_about_an_argument_counts_against_the_call),
		cmocka_unit_test(a_rate_is_calls_in_a_unit_or_a_duration),
		cmocka_unit_test(a_wrong_section_is_refused_with_its_line),
		cmocka_unit_test(only_an_owners_one_shot_reminder_to_the_same_conversation_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
