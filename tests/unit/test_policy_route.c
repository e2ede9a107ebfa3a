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
	                    : access == ROUTE_LINK   ? "link"
	                    : access == ROUTE_TICKET ? "ticket"
	                    : access == ROUTE_PAGE   ? "page"
	                                             : "unknown",
	                    row.expected);
}

#define MEDIA "GET /__openclaw__/assistant-media"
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
		{ "viewer", "GET /chat/j/code", "", "page" },
		{ "operator", "GET /assets/j/code", "", "deny effects.internal" },
		{ "operator", "GET /avatar/a/j", "", "deny effects.internal" },
		{ "viewer", "GET /favicons/of-a-plugin", "", "unknown" },
		{ "operator", "POST /api/v1/admin/rpc", "{}", "unknown" },
		{ "viewer", "GET /control-ui-config.json", "", "allow status" },
		{ "status:read", MEDIA "?source=a", "", "missing files:read" },
		{ "status:read", MEDIA "?source=a&mediaTicket=t", "", "ticket" },
		{ "status:read", MEDIA "?mediaTicket=t&token=guess", "", "missing files:read" },
		{ "status:read", MEDIA "?%74oken=guess&mediaTicket=t", "", "missing files:read" },
		{ "viewer", MEDIA "?source=a&mediaTicket=t&meta=1", "", "allow files-read" },
		{ "files:read persona:read", MEDIA "?source=a", "", "missing chat:read" },
		{ "files:read persona:read chat:read", MEDIA "?source=a", "", "missing logs:read" },
		{ "status:read", "GET /api/chat/media/outgoing/a/b/thumbnail?mediaTicket=t&v=2", "",
		  "ticket" },
		{ "chat:read:main", "GET /sessions/agent%3Amain%3Ax/history", "",
		  "allow chat-read" },
		{ "chat:read:main", "GET /sessions/agent%3awork:x/history", "",
		  "missing chat:read:work" },
		{ "chat", post, COMPLETE("openclaw", "user"), "missing chat:owner" },
		{ main_only, post, COMPLETE("openclaw/default", "user"), "allow chat" },
		{ main_only, post, COMPLETE("Agent:work", "user"), "missing chat:send:work" },
		{ main_only, post, COMPLETE(" openclaw/work", "user"), "bad" },
		{ "operator", post, COMPLETE("openclaw", "System"), "missing chat:system" },
		{ "operator", "POST /v1/responses", "{`instructions`:`x`}", "missing chat:system" },
		{ "operator", post, "{`tool_choice`:`required`}", "allow chat" },
		{ "operator", post, "{`tool_choice`:{`function`:{`name`:`x`}}}",
		  "missing chat:system" },
		{ "operator", "POST /v1/responses", "{`tool_choice`:{`name`:`x`}}",
		  "missing chat:system" },
		{ "operator", "POST /v1/responses",
		  "{`input`:[{`content`:[{`type`:`input_file`}]}]}", "missing chat:system" },
		{ "api", post, COMPLETE("openclaw", "system"), "allow chat" },
		{ "api", "GET /v1/models", "", "allow sessions-read" },
		{ "chat:send chat:owner chat:system:main", post,
		  COMPLETE("openclaw/work", "system"), "missing chat:system:work" },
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

static bool
loses_session(struct scene *scene, const char *who, const char *query)
{
	autofree char *line = xasprintf(MEDIA "?%s", query);
	autoverdict struct verdict verdict = scene_decide(scene, who, line, NULL);

	assert_int_equal(verdict.decision, DECISION_ALLOW);
	return verdict.sessionless;
}

static void
media_is_asked_for_a_session_only_if_that_is_confined(void **state)
{
	struct scene *scene = *state;
	autobuf struct buf query = { 0 };

	assert_true(loses_session(scene, "viewer", "%73essionKey=a+plain&sessionKey=x"));
	assert_false(loses_session(scene, "viewer host:read", "sessionKey=full"));
	assert_false(loses_session(scene, "viewer", "sessionKey=guarded&agentId=work"));
	scene->settings = "`tools`:{`fs`:{`workspaceOnly`:true}}";
	assert_false(loses_session(scene, "viewer", "sessionKey=a%20plain"));
	assert_true(loses_session(scene, "viewer", "sessionKey=full"));
	assert_true(loses_session(scene, "viewer", "sessionKey=gone"));
	scene->settings = "`tools`:{`fs`:{`workspaceOnly`:true}},"
	                  "`agents`:{`entries`:{`a`:{`tools`:{`fs`:{`workspaceOnly`:false}}}}}";
	assert_true(loses_session(scene, "viewer", "sessionKey=a+plain"));
	route_drop_session(&query, SLICE("%73essionKey=a&source=b&agentId=c&sessionKey=d&meta=1"));
	assert_string_equal(buf_str(&query), "source=b&meta=1");
}

static void
a_page_cannot_seem_to_need_a_scope(UNUSED void **state)
{
	const char *text = "catalog: {routes: [{names: GET /x, page: true, effect: status}]}";
	struct error err;

	assert_null(policy_parse("test.yaml", slice_of(text), &err));
	assert_contains(err.text, "`page`");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_route_gets_the_gateways_token_only_for_what_was_judged),
		TEST(media_is_asked_for_a_session_only_if_that_is_confined),
		TEST(a_page_cannot_seem_to_need_a_scope),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
