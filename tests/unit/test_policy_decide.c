#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "base/scan.h"
#include "policies/catalog/catalog.h"
#include "policies/filter.h"
#include "policies/route.h"

/* Tests write JSON with ` for ", which keeps their tables readable. */
static char *
quoted(const char *text)
{
	char *json = xstrdup(text);

	for (size_t i = 0; json[i]; i++)
		json[i] = (char)(json[i] == '`' ? '"' : json[i]);
	return json;
}

#define CONFIG                                                                                     \
	"{`gateway`:{`auth`:{`mode`:`token`,`token`:`__OPENCLAW_REDACTED__`}},"                    \
	"`tools`:{`web`:{`search`:{`enabled`:true},`fetch`:{`enabled`:true}},`deny`:[`plugins`]}," \
	"`agents`:{`defaults`:{`sandbox`:{`mode`:`all`}}},`ui`:{`seamColor`:`%s`}}"

static const struct {
	const char *question, *answer;
} gateway[] = {
	{ "{`id`:`note`}",
	  "{`id`:`note`,`payload`:{`kind`:`agentTurn`},`schedule`:{`kind`:`at`}}" },
	{ "{`id`:`theirs`}", "{`id`:`theirs`,`agentId`:`work`,`payload`:{`kind`:`agentTurn`}}" },
	{ "{`id`:`shell`}", "{`id`:`shell`,`payload`:{`kind`:`command`,`argv`:[`id`]}}" },
	{ "{`agentId`:`main`}", "{`models`:[{`id`:`m`,`provider`:`p`},{`id`:`c`,`provider`:`p`,"
	                        "`alias`:`opus`,`agentRuntime`:{`id`:`claude-cli`}}]}" },
};

struct scene {
	struct policy *policy;
	struct facts facts;
	const char *subject;
	const char *settings;
	size_t fetches;
};

static int
setup(void **state)
{
	struct scene *scene = NEW(struct scene);
	struct error err;

	*scene =
	    (struct scene){ policy_load("default", &err), { .default_agent = "main" }, "test", "" };
	if (!scene->policy)
		fail_msg("%s", err.text);
	*state = scene;
	return 0;
}

static int
teardown(void **state)
{
	struct scene *scene = *state;

	policy_free(scene->policy);
	free(scene);
	return 0;
}

static void
use_policy(struct scene *scene, const char *text)
{
	struct error err;

	policy_free(scene->policy);
	scene->policy = policy_parse("test.yaml", slice_of(text), &err);
	if (!scene->policy)
		fail_msg("%s", err.text);
}

/* Roles and scopes, separated by spaces. */
static struct scopes
grant(const struct scene *scene, const char *list)
{
	struct scopes scopes = { 0 };
	struct slice rest = slice_of(list);
	struct slice word;
	struct error err;

	while (slice_split(&rest, ' ', &word)) {
		autofree char *name = slice_dup(word);

		if (!(strchr(name, ':') ? policy_add_scope : policy_add_role)(scene->policy, name,
		                                                              &scopes, &err))
			fail_msg("%s", err.text);
	}
	return scopes;
}

static void
answer(struct scene *scene, struct facts *facts, const struct verdict *wanting)
{
	autofree char *config =
	    xasprintf("{`sourceConfig`:" CONFIG ",`parsed`:" CONFIG ",`config`:{%s}}", "red",
	              "${COLOR}", scene->settings);
	const char *body = strcmp(wanting->send_method, "config.get") == 0 ? config : NULL;

	for (size_t i = 0; i < COUNT(gateway); i++) {
		autofree char *question = quoted(gateway[i].question);

		if (strcmp(question, buf_str(&wanting->send_params)) == 0)
			body = gateway[i].answer;
	}

	autofree char *json = quoted(body ? body : "{`message`:`no such job`}");

	scene->fetches++;
	facts_add(facts, wanting,
	          &(struct answer){ body ? ANSWER_OK : ANSWER_ERROR, slice_of(json) });
}

static struct verdict
decide(struct scene *scene, const char *who, const char *method, const char *params)
{
	autoscopes struct scopes scopes = grant(scene, who);
	autofree char *json = params ? quoted(params) : NULL;
	struct request request = { scene->subject, &scopes, slice_of(method), slice_of(json) };
	struct facts facts = scene->facts;
	struct verdict verdict;
	struct error err;

	if (json && !scan_check(request.params, &err))
		fail_msg("%s: %s", json, err.text);
	for (;;) {
		policy_decide(scene->policy, &request, &facts, &verdict);
		if (!verdict.wants_fact)
			break;
		assert_int_equal(verdict.decision, DECISION_DENY);
		answer(scene, &facts, &verdict);
		verdict_free(&verdict);
	}
	facts_free(&facts);
	return verdict;
}

/* "allow EFFECT", "hold EFFECT", "deny RULE", "missing SCOPE" or "bad". */
static char *
summary(const struct verdict *verdict)
{
	if (verdict->decision != DECISION_DENY)
		return xasprintf("%s %s", decision_names[verdict->decision], verdict->effect);
	if (strcmp(verdict->reason, REASON_MISSING_SCOPE) == 0)
		return xasprintf("missing %s", verdict->scope);
	if (strcmp(verdict->reason, REASON_BAD_REQUEST) == 0)
		return xstrdup("bad");
	return xasprintf("deny %s", verdict->rule);
}

struct row {
	const char *who, *method, *params, *expected;
};

static void
check_rows(struct scene *scene, const struct row *rows, size_t count)
{
	size_t wrong = 0;

	for (size_t i = 0; i < count; i++) {
		autoverdict struct verdict verdict =
		    decide(scene, rows[i].who, rows[i].method, rows[i].params);
		autofree char *got = summary(&verdict);

		if (strcmp(got, rows[i].expected) != 0 && ++wrong)
			print_error("%s: %s %s: \"%s\", not \"%s\" (%s)\n", rows[i].who,
			            rows[i].method, rows[i].params, got, rows[i].expected,
			            verdict.message);
	}
	assert_int_equal(wrong, 0);
}

#define CHECK(state, ...)                                  \
	do {                                               \
		const struct row rows[] = { __VA_ARGS__ }; \
		check_rows(*(state), rows, COUNT(rows));   \
	} while (0)

#define SOUL "{`agentId`:`main`,`name`:`SOUL.md`,`content`:`x`}"
#define FILE_OF(agent, name) "{`agentId`:`" agent "`,`name`:`" name "`}"
#define SAY(text) "{`sessionKey`:`main`,`idempotencyKey`:`r`,`message`:`" text "`}"
#define RAW(json5) "{`raw`:`" json5 "`}"
#define JOB(members) "{`name`:`j`," members "}"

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
		autoverdict struct verdict verdict = decide(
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
a_side_door_needs_the_scope_of_the_front_door(void **state)
{
	CHECK(state, { "chat", "chat.send", "{`message`:`x`,`deliver`:false}", "allow chat" },
	      { "chat", "chat.send", "{`message`:`x`,`deliver`:true}", "missing messages:send" },
	      { "operator", "workboard.boards.upsert", "{`id`:`b`}", "allow apps" },
	      { "operator", "workboard.boards.upsert", "{`automationJobId`:`shell`}",
	        "missing cron:exec" },
	      { "chat", "board.widget.put", "{`declared`:{`tools`:[]}}", "allow sessions" },
	      { "chat", "board.widget.put", "{`declared`:{`tools`:[`cron.list`]}}",
	        "missing prompts:answer" },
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

static void
a_fact_that_cannot_be_had_denies(void **state)
{
	const struct scene *scene = *state;
	autoscopes struct scopes scopes = grant(scene, "operator");
	struct request request = { "test", &scopes, SLICE("cron.run"), SLICE("{\"id\":\"a\"}") };
	struct facts facts = scene->facts;
	autoverdict struct verdict wanting;
	autoverdict struct verdict verdict;

	policy_decide(scene->policy, &request, &facts, &wanting);
	assert_true(wanting.wants_fact);
	facts_add(&facts, &wanting, &(struct answer){ ANSWER_NOT_SENT, SLICE("it is down") });
	policy_decide(scene->policy, &request, &facts, &verdict);
	facts_free(&facts);
	assert_false(verdict.wants_fact);
	assert_int_equal(verdict.decision, DECISION_DENY);
	assert_string_equal(verdict.reason, REASON_NO_UPSTREAM);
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
	use_policy(*state, "rules: [{name: r, effect: config, resource: agents.entries.diary, "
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
	autofree char *config = xasprintf(CONFIG, "${COLOR}");

	for (size_t i = 0; config[i]; i++)
		config[i] = (char)(config[i] == '`' ? '\'' : config[i]);

	autofree char *same = xasprintf(RAW("%s"), config);
	autofree char *more = xasprintf(RAW("{tts:{auto:'off'},%s"), &config[1]);

	CHECK(state, { "operator", "config.apply", same, "hold config" },
	      { "config:write", "config.set", more, "hold config" },
	      { "config:write:tts", "config.set", more, "missing config:write" });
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
	autofree char *path = repeated("{`raw`:`{a:[{", "k", 600, ":1}]}`}");
	autofree char *members = repeated("{`raw`:`{a:[", "{b:1},", 20000, "]}`}");

	CHECK(state, { "chat", "sessions.patch", label, "bad" },
	      { "viewer", "sessions.patch", label, "missing sessions:write" },
	      { "chat", "sessions.create", label, "bad" },
	      { "chat", "sessions.create", files, "allow sessions" },
	      { "sessions:write", "sessions.create", files, "missing chat:send" },
	      { "chat", "sessions.create", folder, "deny effects.escape" },
	      { "chat", "agent", text, "deny effects.escape" },
	      { "operator", "config.patch", path, "bad" },
	      { "operator", "config.patch", members, "bad" });
}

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
	    decide(*state, "sessions:reset", "chat.send", SAY(" /New\\n"));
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
	autoverdict struct verdict verdict = decide(scene, who, "chat.send", params);
	bool suppressed =
	    strstr(buf_str(&verdict.send_params), "\"suppressCommandInterpretation\":true");

	assert_int_equal(verdict.decision, DECISION_ALLOW);
	assert_int_equal(verdict.native, verdict.owner_turn ? NATIVE_ADMIN : NATIVE_WRITE);
	assert_int_equal(suppressed, verdict.owner_turn);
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
	assert_false(is_owner_turn(scene, "operator", SAY("/status")));
	assert_false(is_owner_turn(scene, "operator", "{`message`:`x`,`intent`:{}}"));
	CHECK(state, { "chat:owner", "chat.send", SAY("hi"), "missing chat:send" });

	autoverdict struct verdict verdict =
	    decide(scene, "chat", "chat.send", "{`__controlUiReconnectResume`:true,`message`:`x`}");

	assert_string_equal(buf_str(&verdict.send_params), "{\"message\":\"x\"}");
	use_policy(scene, "effects: {owner: deny}");
	assert_false(is_owner_turn(scene, "operator", SAY("hi")));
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

	use_policy(scene,
	           "extends: strict\n"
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
	use_policy(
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

/* The payload as the token gets it, or "dropped". */
static void
check_filter(struct scene *scene, const char *who, bool event, const char *name,
             const char *payload, const char *expected)
{
	autoscopes struct scopes scopes = grant(scene, who);
	struct viewer viewer = { scene->policy, &scopes, "main", scene->subject };
	autofree char *json = quoted(payload);
	autofree char *wanted = quoted(expected ? expected : payload);
	autobuf struct buf out = { 0 };

	if (event) {
		enum passage passage = filter_event(&viewer, slice_of(name), slice_of(json), &out);

		if (passage != EVENT_FILTERED)
			buf_puts(&out, passage == EVENT_PASS ? json : "dropped");
	} else {
		autoverdict struct verdict verdict = decide(scene, who, name, "{}");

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
	use_policy(*state,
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
	use_policy(
	    *state,
	    "rules: [{name: r, effect: chat-read, subject: test, agent: work, decision: deny}]");
	check_filter(*state, "viewer", true, "chat", chat, "dropped");
	check_filter(*state, "viewer", true, "chat", "{`agentId`:`main`}", NULL);
}

static void
only_some_scopes_reach_the_agents_tools(void **state)
{
	const struct scene *scene = *state;
	autoscopes struct scopes reader = grant(scene, "viewer method:chat.abort");
	autoscopes struct scopes sender = grant(scene, "method:chat.send");

	assert_false(policy_starts_turns(scene->policy, &reader));
	assert_true(policy_starts_turns(scene->policy, &sender));
}

static unsigned
native_of(const struct scene *scene, const char *who)
{
	autoscopes struct scopes scopes = grant(scene, who);

	return filter_native(&(struct viewer){ scene->policy, &scopes });
}

static void
a_connection_gets_the_least_native_scopes_and_never_admin(void **state)
{
	assert_int_equal(native_of(*state, "viewer"), NATIVE_READ);
	assert_int_equal(native_of(*state, "config:write"), NATIVE_READ);
	assert_int_equal(native_of(*state, "chat"),
	                 NATIVE_READ | NATIVE_WRITE | NATIVE_QUESTIONS | NATIVE_TALK);
	use_policy(*state, "effects: {access: allow, config: allow}");
	assert_int_equal(native_of(*state, "operator") & (NATIVE_ADMIN | NATIVE_PAIRING), 0);
}

/* method is "VERB PATH?QUERY", and params the body. */
static void
check_route(const struct scene *scene, struct row row, const char *session_key)
{
	autoscopes struct scopes scopes = grant(scene, row.who);
	autofree char *body = quoted(row.params);
	struct route_request request = { "test", &scopes, .query = slice_of(row.method),
		                         .body = slice_of(body),
		                         .session_key = slice_of(session_key) };
	autoverdict struct verdict verdict;
	const char *name;

	assert_true(slice_split(&request.query, ' ', &request.verb));
	assert_true(slice_split(&request.query, '?', &request.path));

	enum route_access access =
	    policy_decide_route(scene->policy, &request, &scene->facts, &verdict, &name);
	autofree char *got = summary(&verdict);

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

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_shipped_roles_do_what_the_interface_says),
		TEST(a_viewer_can_change_nothing_and_needs_no_fact_to_be_told_so),
		TEST(a_resource_limits_a_scope),
		TEST(an_id_is_read_as_the_gateway_reads_it_or_refused),
		TEST(params_change_the_effect),
		TEST(a_side_door_needs_the_scope_of_the_front_door),
		TEST(a_job_is_judged_by_what_the_gateway_has_stored),
		TEST(a_fact_that_cannot_be_had_denies),
		TEST(a_model_with_an_unjailed_runtime_leaves_the_sandbox),
		TEST(a_config_write_is_judged_leaf_by_leaf),
		TEST(an_id_in_the_config_is_read_as_the_gateway_reads_it),
		TEST(a_config_cannot_select_a_model_with_its_own_shell),
		TEST(a_whole_config_needs_the_whole_scope_and_may_keep_its_variables),
		TEST(params_too_large_to_search_are_refused),
		TEST(a_chat_command_has_the_effect_of_what_it_does),
		TEST(a_chat_command_is_found_wherever_the_gateway_finds_it),
		TEST(a_models_alias_is_the_command_that_selects_it),
		TEST(a_bare_reset_becomes_the_method),
		TEST(a_turn_is_the_owners_only_with_the_scope_and_the_plugin),
		TEST(a_hardened_gateway_takes_no_turn_without_its_plugin),
		TEST(a_lockdown_refuses_changes_and_leaves_reads),
		TEST(the_first_rule_that_matches_decides_and_doubt_is_strict),
		TEST(a_policy_can_add_a_plugins_methods),
		TEST(a_token_for_one_agent_gets_no_other_agents_entries),
		TEST(a_token_hears_only_the_events_of_its_scopes_and_agents),
		TEST(only_some_scopes_reach_the_agents_tools),
		TEST(a_connection_gets_the_least_native_scopes_and_never_admin),
		TEST(a_route_gets_the_gateways_token_only_for_what_was_judged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
