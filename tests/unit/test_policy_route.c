/* The gateway's HTTP routes. */
#include "tests/unit/scene.h"

#include "policies/route.h"

/* method is "VERB PATH?QUERY", and params the body. */
static void
check_route(const struct scene *scene, struct row row, const char *session_key)
{
	autoscopes struct scopes scopes = scene_grant(scene, row.who);
	autofree char *body = scene_json(row.params);
	struct route_request request = { "test", &scopes, .query = slice_of(row.method),
		                         .body = slice_of(body),
		                         .session_key = slice_of(session_key) };
	autoverdict struct verdict verdict;
	const char *name;

	assert_true(slice_split(&request.query, ' ', &request.verb));
	assert_true(slice_split(&request.query, '?', &request.path));

	enum route_access access =
	    policy_decide_route(scene->policy, &request, &scene->facts, &verdict, &name);
	autofree char *got = scene_summary(&verdict);

	assert_string_equal(access == ROUTE_GUARDED  ? got
	                    : access == ROUTE_PUBLIC ? "public"
	                                             : "unknown",
	                    row.expected);
}

#define COMPLETE(model, role) \
	"{`model`:`" model "`,`messages`:[{`role`:`user`},{`role`:`" role "`}]}"

static void
a_route_gets_the_gateways_token_only_for_what_was_judged(void **state)
{
	struct scene *scene = *state;
	const char *post = "POST /v1/chat/completions";
	const char *main_only = "chat:send:main chat:owner:main";
	const struct row rows[] = {
		{ "viewer", "HEAD /assets/a.js", "", "public" },
		{ "operator", "POST /assets/a.js", "", "unknown" },
		{ "viewer", "GET /__openclaw__/cap/x/readyz", "", "unknown" },
		{ "operator", "POST /api/v1/admin/rpc", "{}", "unknown" },
		{ "viewer", "GET /control-ui-config.json", "", "allow status" },
		{ "status:read", "GET /__openclaw__/assistant-media?source=a", "",
		  "missing files:read" },
		{ "status:read", "GET /__openclaw__/assistant-media?a=b&mediaTicket=t", "",
		  "public" },
		{ "chat:read:main", "GET /sessions/agent%3Amain%3Ax/history", "",
		  "allow chat-read" },
		{ "chat:read:main", "GET /sessions/agent%3awork:x/history", "",
		  "missing chat:read:work" },
		{ "chat", post, COMPLETE("openclaw", "user"), "missing chat:owner" },
		{ main_only, post, COMPLETE("openclaw/default", "user"), "allow chat" },
		{ main_only, post, COMPLETE("Agent:work", "user"), "missing chat:send:work" },
		{ main_only, post, COMPLETE(" openclaw/work", "user"), "bad" },
		{ "operator", post, COMPLETE("openclaw", "System"), "deny effects.persona" },
		{ "operator", "POST /v1/responses", "{`instructions`:`x`}",
		  "deny effects.persona" },
		{ "operator", post, "{`model`:`a`,`model`:`b`}", "bad" },
		{ "operator", "POST /tools/invoke", "{`tool`:`sessions_list`}", "allow invoke" },
		{ "operator", "POST /tools/invoke", "{`tool`:`web_search`,`name`:`exec`}",
		  "deny effects.shell" },
		{ "tools:invoke:main", "POST /tools/invoke",
		  "{`tool`:`web_search`,`agentId`:`work`}", "missing tools:invoke:work" },
	};

	check_route(scene, (struct row){ "operator", post, "{}", "deny plugin" }, NULL);
	scene->facts.plugin_active = true;
	for (size_t i = 0; i < COUNT(rows); i++)
		check_route(scene, rows[i], NULL);
	check_route(scene, (struct row){ main_only, post, "{}", "missing chat:send" },
	            "agent:work:x");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_route_gets_the_gateways_token_only_for_what_was_judged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
