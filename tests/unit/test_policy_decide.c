/* Scopes, rules and the facts that stop any call. */
#include "tests/unit/scene.h"

#include "policies/agent.h"
#include "policies/catalog/catalog.h"

static void
the_shipped_roles_do_what_the_interface_says(void **state)
{
	CHECK(state, { "viewer", "health", NULL, "allow status" },
	      { "viewer", "cron.list", "{}", "allow cron-read" },
	      { "viewer", "agents.files.get", SOUL, "allow persona-read" },
	      { "viewer", "agents.files.set", SOUL, "missing persona:write" },
	      { "viewer", "chat.send", SAY("hi"), "missing chat:send" },
	      { "viewer", "gateway.restart.request", NULL, "missing gateway:restart" },
	      { "chat", "chat.send", SAY("hi"), "allow chat" },
	      { "chat", "sessions.reset", "{`key`:`main`}", "missing sessions:reset" },
	      { "operator", "sessions.reset", "{`key`:`main`}", "allow reset" },
	      { "operator", "agents.files.set", SOUL, "hold persona" },
	      { "operator", "agents.files.set", FILE_OF("main", "MEMORY.md"), "allow memory" },
	      { "operator", "cron.add", JOB("`payload`:{`kind`:`agentTurn`}"), "hold cron" },
	      { "operator", "config.patch", RAW("{ui:{seamColor:'blue'}}"), "hold config" },
	      { "operator", "plugins.install", "{}", "hold install" },
	      { "operator", "device.pair.setupCode", "{}", "hold credentials" },
	      { "operator host:control", "terminal.open", "{}", "deny effects.shell" },
	      { "operator", "secrets.resolve", "{}", "deny effects.secrets" },
	      { "operator", "connect", "{}", "deny effects.internal" },
	      { "operator", "Health", "{}", "deny catalog" },
	      { "operator", "health", "[1]", "bad" });
}

static void
a_viewer_can_change_nothing_and_needs_no_fact_to_be_told_so(void **state)
{
	struct scene *scene = *state;
	const struct index *methods = &scene->policy->catalog->methods;

	assert_true(methods->count > 482);
	for (size_t i = 0; i < methods->count; i++) {
		autoverdict struct verdict verdict = scene_decide(
		    scene, "viewer", methods->items[i].name.ptr, "{`id`:`note`,`raw`:`{a:1}`}");

		assert_true(verdict.decision == DECISION_DENY || !verdict.change);
	}
	assert_int_equal(scene->fetches, 0);
}

static void
a_resource_limits_a_scope(void **state)
{
	CHECK(
	    state, { "persona:write:main/SOUL.md", "agents.files.set", SOUL, "hold persona" },
	    { "persona:write:*/SOUL.md", "agents.files.set", SOUL, "hold persona" },
	    { "persona:write:main", "agents.files.set", SOUL, "hold persona" },
	    { "persona:write:mai", "agents.files.set", SOUL, "missing persona:write:main/SOUL.md" },
	    { "persona:write:main/USER.md", "agents.files.set", SOUL,
	      "missing persona:write:main/SOUL.md" },
	    { "persona:write:main/SOUL.md", "sessions.files.set",
	      "{`sessionKey`:`main`,`path`:`SOUL.md`}", "missing persona:write:main" },
	    { "files:read", "agents.workspace.get", "{`agentId`:`main`}", "missing persona:read" },
	    { "chat:send:main", "chat.send", SAY("hi"), "allow chat" },
	    { "chat:send:work", "chat.send", SAY("hi"), "missing chat:send:main" },
	    { "chat:read:work", "chat.history", "{`sessionKey`:`main`,`agentId`:`work`}",
	      "allow chat-read" },
	    { "chat:read:work", "chat.history", "{`sessionKey`:`agent:main:x`,`agentId`:`work`}",
	      "missing chat:read" },
	    { "chat:read:main", "chat.history", "{`sessionKey`:`global`}", "missing chat:read" },
	    { "chat:read:main", "sessions.preview", "{`keys`:[`agent:main:a`,`agent:main:b`]}",
	      "allow chat-read" },
	    { "chat:read:main", "sessions.preview", "{`keys`:[`agent:main:a`,`agent:work:b`]}",
	      "missing chat:read" },
	    { "chat:read:main", "sessions.search", "{`query`:`x`}", "missing chat:read" },
	    { "sessions:write:main", "sessions.create",
	      "{`parentSessionKey`:`agent:work:x`,`fork`:true}", "missing sessions:write" },
	    { "sessions:write:work", "sessions.create", "{`parentSessionKey`:`agent:work:x`}",
	      "missing sessions:write" },
	    { "chat:send:main", "agent", "{`message`:`x`,`sessionId`:`s`}", "missing chat:send" },
	    { "chat:send:main", "sessions.abort", "{`agentId`:`main`,`runId`:`r`}",
	      "missing chat:send" },
	    { "method:cron.add", "cron.add", JOB("`enabled`:true"), "hold cron" },
	    { "method:cron.add", "cron.add", JOB("`payload`:{`kind`:`command`}"),
	      "missing cron:exec" },
	    { "method:cron.add", "cron.list", "{}", "missing cron:read" },
	    { "method:chat.send", "chat.send", SAY("/new"), "missing sessions:reset" });
}

static void
an_id_is_read_as_the_gateway_reads_it_or_refused(void **state)
{
	CHECK(state,
	      { "persona:read:main", "agents.files.get", FILE_OF("MAIN", "SOUL.md"),
	        "allow persona-read" },
	      { "persona:read:main", "agents.files.get", FILE_OF("m\\u0061in", "SOUL\\u002emd"),
	        "allow persona-read" },
	      { "operator", "agents.files.get", FILE_OF("!main!", "SOUL.md"), "bad" },
	      { "operator", "agents.files.get", FILE_OF("émain", "SOUL.md"), "bad" },
	      { "operator", "agents.files.get", FILE_OF("-main", "SOUL.md"), "bad" },
	      { "operator", "agents.files.get", FILE_OF("", "SOUL.md"), "bad" },
	      { "operator", "agents.files.get", "{`agentId`:7}", "bad" },
	      { "operator", "agents.files.set", FILE_OF("main", "\\ufeffSOUL.md"), "bad" },
	      { "operator", "agents.files.set", FILE_OF("main", "MEMORY.md/../SOUL.md"), "bad" },
	      { "chat:read:main", "chat.history", "{`sessionKey`:`AGENT:Work:x`}",
	        "missing chat:read:work" },
	      { "chat:read:main", "chat.history", "{`session\\u004bey`:`agent:work:x`}",
	        "missing chat:read:work" },
	      { "chat:read:main", "chat.history", "{`sessionKey`:` agent:work:x`}", "bad" },
	      { "chat:read:main", "chat.history", "{`sessionKey`:`\\u00a0agent:work:x`}", "bad" },
	      { "chat:read:work", "chat.history", "{`sessionKey`:`agent:work::x`}", "bad" },
	      { "chat:read:work", "chat.history", "{`sessionKey`:`agent:work: `}",
	        "missing chat:read" });

	((struct scene *)*state)->facts.default_agent = NULL;
	CHECK(state, { "chat:send:main", "chat.send", SAY("hi"), "missing chat:send" });
}

static enum naming
configured(const char *defaults, char agent[AGENT_ID_SIZE])
{
	autofree char *text =
	    xasprintf("{`valid`:true,`config`:{`agents`:{`defaults`:{%s}}}}", defaults);
	autofree char *json = scene_json(text);

	return agent_of_config(slice_of(json), agent);
}

#define OWNERS(store, system) \
	"`sessionStore`:{`agentId`:`" store "`},`systemAgent`:{`agentId`:`" system "`}"

static void
a_config_names_a_default_agent_only_if_its_owners_agree(void **state)
{
	char agent[AGENT_ID_SIZE];

	(void)state;
	assert_int_equal(configured("", agent), NAMES_NOTHING);
	assert_int_equal(configured(OWNERS("Work", "work"), agent), NAMES_AGENT);
	assert_string_equal(agent, "work");
	assert_int_equal(configured(OWNERS("diary", "main"), agent), NAMES_SHARED);
	assert_int_equal(configured(OWNERS(" diary", "main"), agent), NAMES_SHARED);
	assert_int_equal(agent_of_config(SLICE("{\"config\":{}}"), agent), NAMES_SHARED);
}

static void
an_invalid_config_is_not_taken_for_an_empty_one(void **state)
{
	((struct scene *)*state)->settings = NULL;
	CHECK(state, { "chat", "chat.send", SAY("hi /opus"), "deny facts" },
	      { "chat", "chat.send", SAY("!id"), "deny facts" },
	      { "chat", "sessions.create", "{`emitCommandHooks`:true}", "deny facts" },
	      { "operator", "config.apply", RAW("{}"), "deny facts" },
	      { "chat", "chat.send", SAY("hi"), "allow chat" });
}

static void
a_hardened_gateway_takes_no_turn_without_its_plugin(void **state)
{
	struct scene *scene = *state;

	scene->facts.hardened = true;
	CHECK(state, { "operator", "chat.send", SAY("hi"), "deny plugin" },
	      { "operator", "sessions.create", "{`message`:`hi`}", "deny plugin" },
	      { "operator", "cron.run", "{`id`:`note`}", "deny plugin" },
	      { "operator", "chat.abort", "{`sessionKey`:`main`}", "allow chat" });
	scene->facts.plugin_active = true;
	CHECK(state, { "chat", "chat.send", SAY("hi"), "allow chat" });
}

static bool
is_allowed_read(struct scene *scene, const char *method, const char *params, bool hardened)
{
	scene->facts.hardened = hardened;

	autofree char *who = xasprintf("operator method:%s", method);
	autoverdict struct verdict verdict = scene_decide(scene, who, method, params);

	return verdict.decision == DECISION_ALLOW && !verdict.change;
}

/* The daemon does not look whether the gateway is hardened before it lets a read through. */
static void
hardening_bears_on_no_read(void **state)
{
	static const char *const params[] = { "{}", "{`agentId`:`main`,`model`:`opus`,`run`:1}" };
	struct scene *scene = *state;
	size_t reads = 0;

	scene_use_policy(scene, "catalog:\n"
	                        "  methods:\n"
	                        "  - {names: a, effect: apps-read, native: read, turn: true}\n"
	                        "  - {names: b, effect: apps-read, native: read, agent: agentId,\n"
	                        "     model: model}\n"
	                        "  - {names: c, effect: apps-read, native: read,\n"
	                        "     when: [{param: run, turn: true}]}\n");

	const struct index *methods = &scene->policy->catalog->methods;

	for (size_t i = 0; i < methods->count * COUNT(params); i++) {
		const char *method = methods->items[i / COUNT(params)].name.ptr;
		bool read = is_allowed_read(scene, method, params[i % COUNT(params)], false);

		if (read != is_allowed_read(scene, method, params[i % COUNT(params)], true))
			fail_msg("hardening bears on %s %s", method, params[i % COUNT(params)]);
		reads += read;
	}
	assert_true(reads > 300);
}

static void
a_lockdown_refuses_changes_and_leaves_reads(void **state)
{
	((struct scene *)*state)->facts.lockdown = true;
	CHECK(state, { "operator", "health", NULL, "allow status" },
	      { "operator", "chat.send", SAY("hi"), "deny lockdown" },
	      { "operator", "agents.files.set", SOUL, "deny lockdown" });
}

static void
the_first_rule_that_matches_decides_and_doubt_is_strict(void **state)
{
	struct scene *scene = *state;

	scene_use_policy(
	    scene, "extends: strict\n"
	           "rules:\n"
	           "- {name: ci, subject: ci-*, effect: config, resource: ui, decision: allow}\n"
	           "- {name: soul, effect: persona, resource: '*/SOUL.md', decision: deny}\n"
	           "- {name: free, effect: persona, agent: main, decision: allow}\n"
	           "- {name: private, effect: chat-read, agent: diary, decision: deny}\n");
	CHECK(state, { "operator", "config.patch", RAW("{ui:{a:1}}"), "hold config" },
	      { "operator", "agents.files.set", SOUL, "deny rules.soul" },
	      { "operator", "agents.files.set", FILE_OF("main", "AGENTS.md"), "allow persona" },
	      { "operator", "agents.files.set", FILE_OF("work", "AGENTS.md"), "hold persona" },
	      { "operator", "agents.files.set", FILE_OF("main", "USER.md"), "hold memory" },
	      { "operator", "sessions.files.set", "{`sessionKey`:`main`}", "deny rules.soul" },
	      { "viewer", "chat.history", "{`sessionKey`:`main`}", "allow chat-read" },
	      { "viewer", "sessions.search", "{`query`:`x`}", "deny rules.private" });
	scene->subject = "ci-7";
	CHECK(state, { "operator", "config.patch", RAW("{ui:{a:1}}"), "allow config" },
	      { "operator", "config.patch", RAW("{ui:{a:1},tts:{a:1}}"), "hold config" });
}

static void
a_policy_can_add_a_plugins_methods(void **state)
{
	scene_use_policy(
	    *state,
	    "catalog:\n"
	    "  effects: {pay: {scope: 'bank:pay', per: agent}, audit: {scope: 'bank:audit'}}\n"
	    "  methods:\n"
	    "  - {effect: pay, native: write, agent: agentId, names: bank.transfer}\n"
	    "  - {effect: audit, native: read, names: bank.audit}\n"
	    "effects: {pay: hold}\n");
	CHECK(state, { "bank:pay:main", "bank.transfer", "{`agentId`:`main`}", "hold pay" },
	      { "operator", "bank.transfer", "{`agentId`:`main`}", "missing bank:pay" },
	      { "bank:audit", "bank.audit", NULL, "deny effects.audit" });
}

static void
only_some_scopes_reach_the_agents_tools(void **state)
{
	const struct scene *scene = *state;
	autoscopes struct scopes reader = scene_grant(scene, "viewer method:chat.abort");
	autoscopes struct scopes sender = scene_grant(scene, "method:chat.send");

	assert_false(policy_starts_turns(scene->policy, &reader));
	assert_true(policy_starts_turns(scene->policy, &sender));
}

/* Approvers are chosen by a verdict's effects, and the log is redacted by its secrets. */
static void
what_a_verdict_has_no_room_for_is_refused(void **state)
{
	autobuf struct buf names = { 0 };
	autobuf struct buf effects = { 0 };
	autobuf struct buf cases = { 0 };
	struct error err;

	for (int i = 0; i < 11; i++) {
		buf_printf(&names, "%030d,", i);
		buf_printf(&effects, "%030d: {scope: 'a:b'},", i);
		buf_printf(&cases, "{param: a, effect: %030d},", i);
	}

	autofree char *many = xasprintf("catalog: {effects: {%s}, methods: [{names: m, effect: "
	                                "apps, native: write, when: [%s]}]}\n"
	                                "rules: [{name: r, effect: [%s], decision: hold}]",
	                                effects.data, cases.data, names.data);
	autofree char *secrets = xasprintf(
	    "catalog: {methods: [{names: m, effect: apps, native: write, secrets: [%s]}]}",
	    names.data);

	scene_use_policy(*state, many);
	CHECK(state, { "apps:write a:b", "m", "{`a`:1}", "deny catalog" });
	assert_null(policy_parse("test.yaml", slice_of(secrets), &err));
	assert_contains(err.text, "`secrets`");
}

static void
a_call_whose_agent_is_in_doubt_is_anyones(void **state)
{
	autoverdict struct verdict two = scene_decide(
	    *state, "viewer", "chat.history", "{`agentId`:`main`,`sessionKey`:`agent:work:x`}");
	autoverdict struct verdict none =
	    scene_decide(*state, "viewer", "agents.files.get", "{`name`:`SOUL.md`}");

	assert_string_equal(two.agent, "");
	assert_string_equal(none.resource, "");
	CHECK(state, { "chat:send:main", "agent", "{`sessionKey`:`global`}", "missing chat:send" },
	      { "sessions:write:main", "sessions.create", "{`parentSessionKey`:`global`}",
	        "missing sessions:write" },
	      { "chat", "sessions.create", "{`parentSessionKey`:` agent:work:x`}", "bad" },
	      { "viewer", "cron.get", "{`id`:` note`}", "bad" });
}

static void
neither_a_filter_nor_a_blank_param_widens_a_change(void **state)
{
	scene_use_policy(*state,
	                 "catalog:\n"
	                 "  methods:\n"
	                 "  - {names: sweep, effect: sessions, native: write, entries: swept}\n"
	                 "  - {names: stop, effect: chat, native: write, agent: agentId,\n"
	                 "     when: [{param: run, without: key, anyAgent: true}]}\n");
	CHECK(state, { "sessions:write:main", "sweep", "{}", "missing sessions:write" },
	      { "chat:send:main", "stop", "{`agentId`:`main`,`run`:1,`key`:`k`}", "allow chat" },
	      { "chat:send:main", "stop", "{`agentId`:`main`,`run`:1,`key`:` `}",
	        "missing chat:send" });
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_shipped_roles_do_what_the_interface_says),
		TEST(a_viewer_can_change_nothing_and_needs_no_fact_to_be_told_so),
		TEST(a_resource_limits_a_scope),
		TEST(an_id_is_read_as_the_gateway_reads_it_or_refused),
		TEST(a_config_names_a_default_agent_only_if_its_owners_agree),
		TEST(an_invalid_config_is_not_taken_for_an_empty_one),
		TEST(a_hardened_gateway_takes_no_turn_without_its_plugin),
		TEST(hardening_bears_on_no_read),
		TEST(a_lockdown_refuses_changes_and_leaves_reads),
		TEST(the_first_rule_that_matches_decides_and_doubt_is_strict),
		TEST(a_policy_can_add_a_plugins_methods),
		TEST(only_some_scopes_reach_the_agents_tools),
		TEST(what_a_verdict_has_no_room_for_is_refused),
		TEST(a_call_whose_agent_is_in_doubt_is_anyones),
		TEST(neither_a_filter_nor_a_blank_param_widens_a_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
