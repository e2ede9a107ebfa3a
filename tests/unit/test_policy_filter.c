/* What a token sees of answers and events, and what its connection may ask for. */
#include "tests/unit/scene.h"

#include "policies/filter.h"

/* The payload as the token gets it, or "dropped". */
static void
check_filter(struct scene *scene, const char *who, bool event, const char *name,
             const char *payload, const char *expected)
{
	autoscopes struct scopes scopes = scene_grant(scene, who);
	struct viewer viewer = { scene->policy, &scopes, "main", scene->subject };
	autofree char *json = scene_json(payload);
	autofree char *wanted = scene_json(expected ? expected : payload);
	autobuf struct buf out = { 0 };

	if (event) {
		enum passage passage = filter_event(&viewer, slice_of(name), slice_of(json), &out);

		if (passage != EVENT_FILTERED)
			buf_puts(&out, passage == EVENT_PASS ? json : "dropped");
	} else {
		autoverdict struct verdict verdict = scene_decide(scene, who, name, "{}");

		assert_int_equal(verdict.decision, DECISION_ALLOW);
		assert_int_equal(verdict.filter, expected != NULL);
		filter_answer(&viewer, slice_of(name), slice_of(json), &out);
	}
	assert_string_equal(buf_str(&out), wanted);
}

static void
a_token_for_one_agent_gets_no_other_agents_entries(void **state)
{
	const char *sessions = "{`owners`:[1],`sessions`:[{`key`:`agent:main:a`},{`key`:`agent:"
	                       "work:b`},{`key`:`global`}]}";
	const char *jobs = "{`jobs`:[{`id`:`a`},{`agentId`:`work`},{`sessionKey`:`agent:work:x`}]}";
	const char *agents = "{`agents`:[{`id`:`main`},{`id`:`work`}]}";

	check_filter(*state, "viewer", false, "sessions.list", sessions, NULL);
	check_filter(*state, "sessions:read:work", false, "sessions.list", sessions,
	             "{`sessions`:[{`key`:`agent:work:b`}]}");
	check_filter(*state, "sessions:read chat:read:main", false, "sessions.list", sessions,
	             "{`sessions`:[{`key`:`agent:main:a`}]}");
	check_filter(*state, "cron:read:main", false, "cron.list", jobs, "{`jobs`:[{`id`:`a`}]}");
	check_filter(*state, "status:read chat:read:work", false, "agents.list", agents,
	             "{`agents`:[{`id`:`work`}]}");
	check_filter(*state, "status:read", false, "agents.list", agents, "{`agents`:[]}");
	check_filter(*state, "method:agents.list", false, "agents.list", agents, NULL);
	scene_use_policy(*state,
	                 "rules: [{name: r, effect: sessions-read, agent: work, decision: deny}]");
	check_filter(*state, "viewer", false, "sessions.list", sessions,
	             "{`sessions`:[{`key`:`agent:main:a`}]}");
}

static void
a_token_hears_only_the_events_of_its_scopes_and_agents(void **state)
{
	const char *chat = "{`sessionKey`:`agent:work:a`}";

	check_filter(*state, "cron:write", true, "tick", "{}", NULL);
	check_filter(*state, "viewer", true, "chat", chat, NULL);
	check_filter(*state, "chat:read:work", true, "chat", chat, NULL);
	check_filter(*state, "chat:read:main", true, "chat", chat, "dropped");
	check_filter(*state, "chat:read:main", true, "chat", "{`sessionKey`:`global`}", "dropped");
	check_filter(*state, "status:read", true, "chat", chat, "dropped");
	check_filter(*state, "operator", true, "plugin.novel", "{}", "dropped");
	check_filter(*state, "operator host:control", true, "terminal.data", "{}", "dropped");
	check_filter(*state, "cron:read:main", true, "cron", "{`job`:{`id`:`a`}}", NULL);
	check_filter(*state, "cron:read:main", true, "cron", "{`job`:{`agentId`:`work`}}",
	             "dropped");
	check_filter(*state, "cron:read:main", true, "cron", "{`jobId`:`a`}", "dropped");
	check_filter(*state, "status:read chat:read:main", true, "health",
	             "{`sessions`:{`recent`:[{`key`:`agent:work:a`}]}}",
	             "{`sessions`:{`recent`:[]}}");
	scene_use_policy(
	    *state,
	    "rules: [{name: r, effect: chat-read, subject: test, agent: work, decision: deny}]");
	check_filter(*state, "viewer", true, "chat", chat, "dropped");
	check_filter(*state, "viewer", true, "chat", "{`agentId`:`main`}", NULL);
}

static void
only_a_reader_of_an_agents_chat_gets_its_text_in_passing(void **state)
{
	const char *changed =
	    "{`agentId`:`work`,`session`:{`key`:`agent:work:a`,`derivedTitle`:`w`},"
	    "`ancestorSessions`:[{`agentId`:`main`,`lastMessagePreview`:`m`}]}";
	const char *own = "{`agentId`:`work`,`session`:{`key`:`agent:work:a`,`derivedTitle`:`w`},"
	                  "`ancestorSessions`:[]}";
	const char *watching = "{`presence`:[{`host`:`h`,`watchedSessions`:[`agent:work:a`]}]}";

	check_filter(*state, "viewer", true, "sessions.changed", changed, NULL);
	check_filter(*state, "sessions:read", true, "sessions.changed", changed,
	             "{`agentId`:`work`,`session`:{`key`:`agent:work:a`},"
	             "`ancestorSessions`:[{`agentId`:`main`}]}");
	check_filter(*state, "sessions:read chat:read:main", true, "sessions.changed", changed,
	             "{`agentId`:`work`,`session`:{`key`:`agent:work:a`},"
	             "`ancestorSessions`:[{`agentId`:`main`,`lastMessagePreview`:`m`}]}");
	check_filter(*state, "sessions:read:work chat:read:work", true, "sessions.changed", changed,
	             own);
	check_filter(*state, "chat:read:work", true, "session.message", changed, own);
	check_filter(*state, "sessions:read", true, "task", "{`task`:{`title`:`x`}}", "dropped");
	check_filter(*state, "viewer", true, "presence", watching, NULL);
	check_filter(*state, "status:read chat:read:main", true, "presence", watching,
	             "{`presence`:[{`host`:`h`}]}");
	check_filter(*state, "status:read", false, "system-presence", "[{`watchedSessions`:[]}]",
	             "[{}]");
	check_filter(*state, "sessions:read", false, "sessions.describe",
	             "{`session`:{`activitySummary`:{}}}", "{`session`:{}}");
}

static void
only_a_reader_of_an_agents_chat_hears_what_it_asks(void **state)
{
	const char *question = "{`agentId`:`work`,`questions`:[]}";
	const char *prompt = "{`request`:{`agentId`:`work`,`command`:`x`}}";

	check_filter(*state, "chat:send", true, "question.requested", question, "dropped");
	check_filter(*state, "chat:send", true, "question.resolved", "{`answers`:{}}", "dropped");
	check_filter(*state, "chat:send:work chat:read:work", true, "question.requested", question,
	             NULL);
	check_filter(*state, "prompts:answer chat:read:main", true, "exec.approval.requested",
	             prompt, "dropped");
	check_filter(*state, "prompts:answer chat:read:work", true, "exec.approval.requested",
	             prompt, NULL);
}

static unsigned
native_of(const struct scene *scene, const char *who)
{
	autoscopes struct scopes scopes = scene_grant(scene, who);

	return filter_native(&(struct viewer){ scene->policy, &scopes });
}

static void
a_connection_gets_the_least_native_scopes_and_never_admin(void **state)
{
	assert_int_equal(native_of(*state, "viewer"), NATIVE_READ);
	assert_int_equal(native_of(*state, "config:write"), NATIVE_READ);
	assert_int_equal(native_of(*state, "chat"),
	                 NATIVE_READ | NATIVE_WRITE | NATIVE_QUESTIONS | NATIVE_TALK);
	scene_use_policy(*state, "effects: {access: allow, config: allow}");
	assert_int_equal(native_of(*state, "operator") & (NATIVE_ADMIN | NATIVE_PAIRING), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_token_for_one_agent_gets_no_other_agents_entries),
		TEST(a_token_hears_only_the_events_of_its_scopes_and_agents),
		TEST(only_a_reader_of_an_agents_chat_gets_its_text_in_passing),
		TEST(only_a_reader_of_an_agents_chat_hears_what_it_asks),
		TEST(a_connection_gets_the_least_native_scopes_and_never_admin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
