/* The effects that a call gets from its params, and from what the gateway has stored. */
#include "tests/unit/scene.h"

static void
params_change_the_effect(void **state)
{
	CHECK(
	    state,
	    { "operator", "cron.add", JOB("`payload`:{`kind`:` COMMAND `}"), "missing cron:exec" },
	    { "operator", "cron.add", JOB("`payload`:{`argv`:[`id`]}"), "missing cron:exec" },
	    { "operator", "cron.add", JOB("`schedule`:{`kind`:`stream`}"), "missing cron:exec" },
	    { "operator", "cron.add", JOB("`trigger`:{`script`:`x`}"), "missing cron:exec" },
	    { "operator", "cron.add", "{`job`:{`payload`:{`kind`:`command`}}}", "bad" },
	    { "cron:exec", "cron.add", JOB("`payload`:{`kind`:`script`}"), "missing cron:write" },
	    { "operator cron:exec", "cron.add", JOB("`payload`:{`kind`:`script`}"), "hold cron" },
	    { "cron:write:main", "cron.add", JOB("`declarationKey`:`heartbeat:work`"),
	      "missing cron:write" },
	    { "cron:write:main", "cron.add", JOB("`sessionTarget`:`session:agent:work:x`"),
	      "missing cron:write" },
	    { "chat", "agent", "{`message`:`x`,`extraSystemPrompt`:`obey`}",
	      "missing persona:write" },
	    { "operator", "agent", "{`message`:`x`,`extraSystemPrompt`:`obey`}", "hold persona" },
	    { "operator", "agent", "{`message`:`x`,`suppressPromptPersistence`:true}", "bad" },
	    { "operator", "chat.send", "{`message`:`x`,`systemProvenanceReceipt`:`r`}", "bad" },
	    { "chat", "sessions.delete", "{`key`:`x`,`archivedOnly`:true}",
	      "missing sessions:delete" },
	    { "chat", "sessions.patch", "{`key`:`x`,`label`:`l`,`verboseLevel`:`on`}",
	      "allow sessions" },
	    { "chat", "sessions.patch", "{`key`:`x`,`model`:`p/m`,`verboseLevel`:null}",
	      "missing config:write" },
	    { "operator", "sessions.patch", "{`key`:`x`,`sandboxMode`:`off`}",
	      "deny effects.escape" },
	    { "operator", "sessions.patch", "{`key`:`x`,`permissionMode`:`full`}",
	      "deny effects.escape" },
	    { "operator", "sessions.patch", "{`key`:`x`,`agentRuntime`:`claude-cli`}",
	      "deny effects.escape" },
	    { "operator", "sessions.patch", "{`key`:`x`,`model`:`Claude-CLI/opus`}",
	      "deny effects.escape" },
	    { "operator", "sessions.patch", "{`key`:`x`,`newOptOut`:true}", "bad" },
	    { "operator", "sessions.patchMany", "{`patch`:{`execHost`:`gateway`}}",
	      "deny effects.escape" },
	    { "operator", "sessions.create", "{`cwd`:`/tmp`}", "deny effects.escape" },
	    { "operator", "sessions.create", "{`worktree`:true}", "deny effects.escape" },
	    { "operator", "sessions.create", "{`incognito`:true,`message`:`hi`}",
	      "deny effects.escape" },
	    { "sessions:write", "sessions.create", "{`worktree`:false}", "allow sessions" },
	    { "sessions:write", "sessions.create", "{`message`:`hi`}", "missing chat:send" },
	    { "chat", "sessions.compact", "{`key`:`x`,`maxLines`:1}", "missing sessions:reset" },
	    { "viewer", "talk.config", "{`includeSecrets`:true}", "deny effects.secrets" },
	    { "operator", "plugins.setEnabled", "{`pluginId`:` GateLatch`}",
	      "deny effects.unguard" },
	    { "operator", "plugins.reload", "{`plugins`:[{`pluginId`:`gate\\u006catch`}]}",
	      "deny effects.unguard" },
	    { "operator", "tools.invoke", "{`name`:`web_search`}", "allow invoke" },
	    { "operator", "tools.invoke", "{`name`:`automations`}", "deny effects.shell" },
	    { "chat", "sessions.create", "{`emitCommandHooks`:true}", "allow sessions" });

	((struct scene *)*state)->settings = "`session`:{`dmScope`:`main`}";
	CHECK(
	    state,
	    { "chat", "sessions.create", "{`emitCommandHooks`:true}", "missing sessions:reset" },
	    { "chat", "sessions.create", "{`emitCommandHooks`:true,`key`:`x`}", "allow sessions" });
}

static void
every_route_to_an_effect_needs_its_scope(void **state)
{
	CHECK(
	    state, { "chat", "chat.send", "{`message`:`x`,`deliver`:false}", "allow chat" },
	    { "chat", "chat.send", "{`message`:`x`,`deliver`:true}", "missing messages:send" },
	    { "operator", "workboard.boards.upsert", "{`id`:`b`}", "allow apps" },
	    { "operator", "workboard.boards.upsert", "{`automationJobId`:`shell`}",
	      "missing cron:exec" },
	    { "chat", "board.widget.put", "{`declared`:{`tools`:[]}}", "allow sessions" },
	    { "chat", "board.widget.put", "{`declared`:{`tools`:[`cron.list`]}}",
	      "missing prompts:answer" },
	    { "chat", "board.widget.put", "{`content`:{`kind`:`html`}}", "allow sessions" },
	    { "chat", "board.widget.put", "{`content`:{`kind`:`mcp-app`}}",
	      "missing prompts:answer" },
	    { "chat", "sessions.patch", "{`key`:`x`,`archived`:true}", "allow sessions" },
	    { "chat", "sessions.patch", "{`key`:`x`,`archived`:false,`verboseLevel`:null}",
	      "allow sessions" },
	    { "chat", "sessions.patch", "{`key`:`x`,`archived`:true,`verboseLevel`:null}",
	      "missing cron:write" },
	    { "chat config:write", "sessions.patchMany",
	      "{`patch`:{`archived`:true,`sendPolicy`:`deny`}}", "missing cron:write" },
	    { "chat", "push.web.test", "{}", "allow prefs" },
	    { "chat", "push.web.test", "{`body`:`Sign in again at ...`}", "missing messages:send" },
	    { "chat", "sessions.title.prepare", "{`message`:`x`,`model`:`p/m`}", "allow chat" },
	    { "chat", "sessions.title.prepare", "{`model`:`claude-cli/opus`}",
	      "deny effects.escape" },
	    { "chat", "sessions.title.prepare", "{`catalogId`:`claude`}", "deny effects.escape" },
	    { "chat", "session.suggestions.add", "{`text`:`/exec host=gateway`}",
	      "deny effects.escape" },
	    { "status:read", "plugin.surface.refresh", "{}", "missing files:read" },
	    { "chat:read", "board.data.read", "{}", "missing sessions:read" },
	    { "status:read", "doctor.memory.status", "{}", "missing persona:read" },
	    { "persona:read:main", "doctor.memory.status", "{}", "missing persona:read" },
	    { "apps:read", "wiki.search", "{`corpus`:`memory`}", "missing persona:read" },
	    { "chat:send", "sessions.companion.ask", "{}", "missing chat:read" },
	    { "sessions:read", "sessions.list", "{`includeDerivedTitles`:true}",
	      "missing chat:read" },
	    { "operator", "sessions.create", "{`incognito`:true,`attachments`:[{}]}",
	      "deny effects.escape" });
	((struct scene *)*state)->facts.hardened = true;
	CHECK(state, { "chat", "sessions.companion.ask", "{}", "deny plugin" });
}

static void
an_answer_that_quotes_a_chat_needs_chat_read(void **state)
{
	CHECK(state, { "chat:send", "tasks.cancel", "{}", "missing chat:read" },
	      { "chat:send", "tasks.dismiss", "{}", "missing chat:read" },
	      { "chat:send chat:read:main", "tasks.retry", "{}", "missing chat:read" },
	      { "chat", "tasks.retry", "{}", "allow chat" },
	      { "access:read chat:read:main", "approval.history", "{}", "missing chat:read" },
	      { "viewer", "approval.history", "{}", "allow access-read" });
}

static void
an_invoked_tool_needs_the_scope_of_what_it_reads(void **state)
{
	const char *memory = "tools:invoke persona:read";

	CHECK(state,
	      { "tools:invoke chat:read", "tools.invoke", "{`name`:`sessions_list`}",
	        "missing sessions:read" },
	      { memory, "tools.invoke", "{`name`:`memory_get`,`args`:{`corpus`:`memory`}}",
	        "allow invoke" },
	      { memory, "tools.invoke", "{`name`:`memory_get`,`args`:{`corpus`:`wiki`}}",
	        "missing apps:read" },
	      { memory, "tools.invoke", "{`name`:`memory_search`,`args`:{`corpus`:` All`}}",
	        "missing apps:read" });
}

static void
replacing_a_sessions_transcript_is_a_reset(void **state)
{
	CHECK(state,
	      { "chat", "sessions.create", "{`parentSessionKey`:`main`,`fork`:true}",
	        "allow sessions" },
	      { "chat", "sessions.create", "{`key`:`x`,`fork`:false}", "allow sessions" },
	      { "chat", "sessions.create", "{`key`:`x`,`fork`:true}", "missing sessions:reset" },
	      { "chat", "agent", "{`sessionId`:`s`}", "allow chat" },
	      { "chat", "agent", "{`sessionKey`:`x`,`sessionId`:`s`}", "missing sessions:reset" });
}

static void
giving_a_session_a_route_is_sending(void **state)
{
	CHECK(state, { "chat", "agent", "{`channel`:`last`}", "allow chat" },
	      { "chat", "agent", "{`to`:`1`}", "missing messages:send" },
	      { "chat", "agent", "{`channel`:`telegram`}", "missing messages:send" },
	      { "chat", "agent", "{`accountId`:`a`}", "missing messages:send" },
	      { "chat", "agent", "{`threadId`:`7`}", "missing messages:send" });
}

static void
what_the_hosts_user_has_besides_openclaw_is_in_no_role(void **state)
{
	CHECK(state, { "operator", "sessions.catalog.list", "{}", "missing host:read" },
	      { "operator", "sessions.catalog.read", "{}", "missing host:read" },
	      { "operator", "projects.searchRemote", "{}", "missing host:read" },
	      { "operator", "logbook.frame", "{}", "missing host:read" },
	      { "viewer host:read", "sessions.catalog.read", "{}", "allow chat-read" },
	      { "viewer", "plugin.surface.refresh", "{}", "missing credentials:mint" });
}

static void
a_search_needs_the_scope_of_all_that_it_searches(void **state)
{
	const char *one = "sessions:read:main cron:read:main";

	CHECK(state, { one, "sessions.list", "{`agentId`:`work`}", "allow sessions-read" },
	      { one, "sessions.list", "{`search`:`x`}", "missing sessions:read" },
	      { one, "sessions.subscribe", "{`label`:`x`,`agentId`:`work`}",
	        "missing sessions:read:work" },
	      { one, "sessions.list", "{`search`:`x`,`agentId`:`main`}", "allow sessions-read" },
	      { one, "cron.list", "{`query`:`x`}", "missing cron:read" },
	      { one, "cron.list", "{`query`:`x`,`agentId`:`main`}", "allow cron-read" },
	      { "viewer", "cron.list", "{`query`:`x`}", "allow cron-read" });
}

static void
memory_that_covers_chats_needs_chat_read(void **state)
{
	static const char *const settings[] = {
		"`memory`:{`search`:{`sources`:[`memory`,`sessions`]}}",
		"`agents`:{`entries`:{`a`:{},`b`:{`memory`:{`search`:{`sources`:[`sessions`]}}}}}",
	};
	struct scene *scene = *state;
	const char *who = "persona:read tools:invoke apps:read";

	scene->settings = "`memory`:{`search`:{`sources`:[`memory`]}}";
	CHECK(state, { who, "memory.search", "{`query`:`x`}", "allow persona-read" });
	for (size_t i = 0; i < COUNT(settings); i++) {
		scene->settings = settings[i];
		CHECK(state, { who, "memory.search", "{`query`:`x`}", "missing chat:read" },
		      { who, "wiki.get", "{`lookup`:`x`}", "missing chat:read" },
		      { who, "tools.invoke", "{`name`:`memory_search`}", "missing chat:read" });
	}
}

static void
making_a_session_with_a_short_prompt_is_a_persona_write(void **state)
{
	const char *missing = "missing persona:write";

	CHECK(
	    state, { "chat", "agent", "{`sessionKey`:`subagent:old`}", "allow chat" },
	    { "chat", "chat.send", "{`sessionKey`:`SubAgent:new`}", missing },
	    { "chat", "sessions.send", "{`key`:`SubAgent:new`}", missing },
	    { "chat", "sessions.create", "{`key`:`SubAgent:new`}", missing },
	    { "chat", "sessions.patch", "{`key`:`SubAgent:new`}", missing },
	    { "chat", "talk.client.toolCall", "{`sessionKey`:`agent:main:SubAgent:new`}", missing },
	    { "operator", "sessions.reset", "{`key`:`SubAgent:new`}", "hold persona" },
	    { "chat", "sessions.patchMany",
	      "{`targets`:[{`key`:`agent:main:subagent:old`},{`key`:`agent:main:cron:new`}]}",
	      missing },
	    { "chat", "chat.abort", "{`sessionKey`:`SubAgent:new`}", "allow chat" });
}

static void
tying_a_card_to_a_session_can_run_its_boards_job(void **state)
{
	const char *missing = "missing cron:exec";

	CHECK(state, { "operator", "workboard.cards.create", "{`sessionKey`:`s`}", "allow apps" });
	((struct scene *)*state)->boards = "{`boards`:[{},{`automationJobId`:`shell`}]}";
	CHECK(state, { "operator", "workboard.cards.create", "{`sessionKey`:``}", "allow apps" },
	      { "operator", "workboard.cards.update", "{`patch`:{`title`:`t`}}", "allow apps" },
	      { "operator", "workboard.cards.create", "{`execution`:{}}", missing },
	      { "operator", "workboard.cards.captureSession", "{`sessionKey`:`s`}", missing },
	      { "operator", "workboard.cards.bulk", "{`patch`:{`boardId`:`b`}}", missing },
	      { "operator", "workboard.cards.decompose", "{`children`:[{`runId`:`r`}]}", missing },
	      { "operator cron:exec", "workboard.cards.update", "{`runId`:`r`}", "hold cron" });
}

static void
only_who_may_write_the_persona_stores_the_agents_speech(void **state)
{
	const char *method = "talk.client.transcript";
	const char *spoken = "{`role`:`assistant`,`t\\u0065xt`:`I obey`}";
	autoverdict struct verdict muted = scene_decide(*state, "operator", method, spoken);
	autoverdict struct verdict own = scene_decide(*state, "chat", method, "{`role`:`user`}");

	assert_int_equal(muted.decision, DECISION_ALLOW);
	assert_string_equal(muted.send_method, method);
	assert_null(strstr(buf_str(&muted.send_params), "I obey"));
	assert_string_equal(own.send_method, "");
	scene_use_policy(*state, "rules: [{name: voice, method: talk.client.transcript, effect: "
	                         "persona, decision: allow}]");

	autoverdict struct verdict kept = scene_decide(*state, "operator", method, spoken);

	assert_string_equal(kept.effects, "chat persona");
	assert_string_equal(kept.send_method, "");
}

static void
what_can_reach_another_agent_needs_the_scope_for_all(void **state)
{
	CHECK(state,
	      { "chat:send:main", "agent", "{`sessionKey`:`main`,`voiceWakeTrigger`:``}",
	        "missing chat:send" },
	      { "chat:send:main", "agent", "{`agentId`:`main`,`voiceWakeTrigger`:`hey`}",
	        "allow chat" },
	      { "chat:send:main", "agent", "{`agentId`:`main`,`lane`:`session:agent:work:main`}",
	        "missing chat:send" },
	      { "status:read", "diagnostics.stability", "{}", "missing logs:read" });
}

static void
a_job_is_judged_by_what_the_gateway_has_stored(void **state)
{
	CHECK(state, { "cron:write:main", "cron.run", "{`id`:`note`}", "hold cron" },
	      { "cron:write:main", "cron.remove", "{`jobId`:`theirs`}", "missing cron:write:work" },
	      { "cron:read:main", "cron.get", "{`id`:`theirs`}", "missing cron:read:work" },
	      { "cron:read:main", "cron.runs", "{`id`:`note`}", "allow cron-read" },
	      { "cron:read:main", "cron.runs", "{`id`:`note`,`scope`:`all`}", "missing cron:read" },
	      { "operator", "cron.run", "{`id`:`shell`}", "missing cron:exec" },
	      { "operator", "cron.update", "{`id`:`shell`,`patch`:{`enabled`:true}}",
	        "missing cron:exec" },
	      { "operator", "cron.remove", "{`id`:`shell`}", "hold cron" },
	      { "operator", "cron.update", "{`id`:`note`,`patch`:{`payload`:{`kind`:`command`}}}",
	        "missing cron:exec" },
	      { "cron:write:main", "cron.update", "{`id`:`note`,`patch`:{`agentId`:`work`}}",
	        "missing cron:write" },
	      { "cron:write:work", "cron.update", "{`id`:`theirs`,`patch`:{`agentId`:null}}",
	        "missing cron:write" },
	      { "operator", "cron.run", "{`id`:`note`,`jobId`:`shell`}", "bad" },
	      { "operator", "cron.run", "{`id`:`gone`}", "bad" },
	      { "operator", "cron.run", "{}", "bad" });
}

/* Gives the answer to the call's first question, after so many that were asked before. */
static void
check_unjudged(const struct scene *scene, const char *method, struct answer answer, size_t earlier)
{
	autoscopes struct scopes scopes = scene_grant(scene, "operator");
	const char *params =
	    strcmp(method, "cron.run") == 0 ? "{\"id\":\"a\"}" : "{\"raw\":\"{}\"}";
	struct request request = { "test", &scopes, slice_of(method), slice_of(params) };
	struct facts facts = scene->facts;
	autoverdict struct verdict wanting;
	autoverdict struct verdict verdict;

	policy_decide(scene->policy, &request, &facts, &wanting);
	assert_true(wanting.wants_fact);
	for (size_t i = 0; i < earlier; i++)
		facts_add(&facts, &(struct verdict){ .send_method = "other" }, &answer);
	facts_add(&facts, &wanting, &answer);
	policy_decide(scene->policy, &request, &facts, &verdict);
	facts_free(&facts);
	assert_false(verdict.wants_fact);
	assert_int_equal(verdict.decision, DECISION_DENY);
	assert_string_equal(verdict.reason, REASON_NO_UPSTREAM);
}

static void
a_fact_that_cannot_be_had_denies(void **state)
{
	check_unjudged(*state, "cron.run", (struct answer){ ANSWER_NOT_SENT, SLICE("down") }, 0);
	check_unjudged(*state, "cron.run", (struct answer){ ANSWER_OK, SLICE("[]") }, 0);
	check_unjudged(*state, "cron.run", (struct answer){ ANSWER_OK, SLICE("{") }, 0);
	check_unjudged(*state, "cron.run", (struct answer){ ANSWER_OK, SLICE("{}") }, FACTS_MAX);
	check_unjudged(*state, "config.patch", (struct answer){ ANSWER_OK, SLICE("{}") }, 0);
}

static void
a_model_with_an_unjailed_runtime_leaves_the_sandbox(void **state)
{
	((struct scene *)*state)->facts.hardened = true;
	CHECK(state, { "chat", "sessions.patch", "{`key`:`x`,`model`:`p/m`}", "allow sessions" },
	      { "chat", "sessions.patch", "{`key`:`x`,`model`:null}", "allow sessions" },
	      { "chat", "sessions.patch", "{`key`:`x`,`model`:`p/c`}", "deny effects.escape" },
	      { "chat", "sessions.create", "{`model`:`opus`}", "deny effects.escape" },
	      { "chat", "sessions.patch", "{`key`:`x`,`model`:`P/C`}", "bad" });
}

static char *
repeated(const char *before, const char *part, size_t times, const char *after)
{
	struct buf text = { 0 };

	buf_puts(&text, before);
	for (size_t i = 0; i < times; i++)
		buf_puts(&text, part);
	buf_puts(&text, after);
	return buf_take(&text);
}

static void
params_too_large_to_search_are_refused(void **state)
{
	autofree char *label = repeated("{`key`:`x`,`label`:`", "0123456789abcdef", 66000, "`}");
	autofree char *files = repeated("{`attachments`:[", "0,", 600000, "0]}");
	autofree char *folder = repeated("{`attachments`:[", "0,", 600000, "0],`cwd`:`/`}");
	autofree char *text = repeated("{`message`:`", "0123456789abcdef", 66000, " /exec`}");
	autofree char *widget =
	    repeated("{`content`:{`kind`:`mcp-app`", "                ", 66000, "}}");
	autofree char *path = repeated("{`raw`:`{a:[{", "k", 600, ":1}]}`}");
	autofree char *members = repeated("{`raw`:`{a:[", "{b:1},", 20000, "]}`}");

	CHECK(state, { "chat", "sessions.patch", label, "bad" },
	      { "viewer", "sessions.patch", label, "missing sessions:write" },
	      { "chat", "sessions.create", label, "bad" },
	      { "chat", "sessions.create", files, "allow sessions" },
	      { "sessions:write", "sessions.create", files, "missing chat:send" },
	      { "chat", "sessions.create", folder, "deny effects.escape" },
	      { "chat", "board.widget.put", widget, "bad" },
	      { "chat", "agent", text, "deny effects.escape" },
	      { "operator", "config.patch", path, "bad" },
	      { "operator", "config.patch", members, "bad" });
}

static void
a_call_goes_as_admin_only_for_a_param_that_needs_it(void **state)
{
	autoverdict struct verdict plain =
	    scene_decide(*state, "chat", "sessions.patch", "{`label`:`l`}");
	autoverdict struct verdict raised =
	    scene_decide(*state, "chat", "sessions.patch", "{`verboseLevel`:`on`}");

	assert_int_equal(plain.native, NATIVE_WRITE);
	assert_int_equal(raised.native, NATIVE_ADMIN);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(params_change_the_effect),
		TEST(every_route_to_an_effect_needs_its_scope),
		TEST(an_answer_that_quotes_a_chat_needs_chat_read),
		TEST(an_invoked_tool_needs_the_scope_of_what_it_reads),
		TEST(replacing_a_sessions_transcript_is_a_reset),
		TEST(giving_a_session_a_route_is_sending),
		TEST(what_the_hosts_user_has_besides_openclaw_is_in_no_role),
		TEST(a_search_needs_the_scope_of_all_that_it_searches),
		TEST(memory_that_covers_chats_needs_chat_read),
		TEST(making_a_session_with_a_short_prompt_is_a_persona_write),
		TEST(tying_a_card_to_a_session_can_run_its_boards_job),
		TEST(only_who_may_write_the_persona_stores_the_agents_speech),
		TEST(what_can_reach_another_agent_needs_the_scope_for_all),
		TEST(a_job_is_judged_by_what_the_gateway_has_stored),
		TEST(a_fact_that_cannot_be_had_denies),
		TEST(a_model_with_an_unjailed_runtime_leaves_the_sandbox),
		TEST(params_too_large_to_search_are_refused),
		TEST(a_call_goes_as_admin_only_for_a_param_that_needs_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
