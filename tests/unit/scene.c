#include "tests/unit/scene.h"

#include "analysis/explain.h"
#include "base/scan.h"

char *
scene_json(const char *text)
{
	char *json = xstrdup(text);

	for (size_t i = 0; json[i]; i++)
		json[i] = (char)(json[i] == '`' ? '"' : json[i]);
	return json;
}

static const struct {
	const char *question, *answer;
} gateway[] = {
	{ "{`id`:`note`}",
	  "{`id`:`note`,`payload`:{`kind`:`agentTurn`},`schedule`:{`kind`:`at`}}" },
	{ "{`id`:`theirs`}", "{`id`:`theirs`,`agentId`:`work`,`payload`:{`kind`:`agentTurn`}}" },
	{ "{`id`:`shell`}", "{`id`:`shell`,`payload`:{`kind`:`command`,`argv`:[`id`]}}" },
	{ "{`agentId`:`main`}", "{`models`:[{`id`:`m`,`provider`:`p`},{`id`:`c`,`provider`:`p`,"
	                        "`alias`:`opus`,`agentRuntime`:{`id`:`claude-cli`}}]}" },
	{ "{`limit`:1,`keys`:[`agent:main:subagent:old`]}", "{`previews`:[{`status`:`cold`}]}" },
	{ "{`limit`:1,`keys`:[`agent:main:SubAgent:new`]}", "{`previews`:[{`status`:`missing`}]}" },
	{ "{`limit`:1,`keys`:[`agent:main:subagent:old`,`agent:main:cron:new`]}",
	  "{`previews`:[{`status`:`ok`},{`status`:`missing`}]}" },
	{ "{`key`:`a plain`}", "{`session`:{}}" },
	{ "{`key`:`full`}", "{`session`:{`permissionMode`:`full`}}" },
	{ "{`key`:`guarded`,`agentId`:`work`}", "{`session`:{`permissionMode`:`guarded`}}" },
	{ "{`key`:`gone`}", "{`session`:null}" },
};

int
scene_setup(void **state)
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

int
scene_teardown(void **state)
{
	struct scene *scene = *state;

	policy_free(scene->policy);
	free(scene);
	return 0;
}

void
scene_use_policy(struct scene *scene, const char *text)
{
	struct error err;

	policy_free(scene->policy);
	scene->policy = policy_parse("test.yaml", slice_of(text), &err);
	if (!scene->policy)
		fail_msg("%s", err.text);
}

struct scopes
scene_grant(const struct scene *scene, const char *list)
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
	autofree char *config = scene->settings
	                            ? xasprintf("{`valid`:true,`sourceConfig`:" SCENE_CONFIG
	                                        ",`parsed`:" SCENE_CONFIG ",`config`:{%s}}",
	                                        "red", "${COLOR}", scene->settings)
	                            : xstrdup("{`valid`:false,`sourceConfig`:{},`config`:{}}");
	const char *body = strcmp(wanting->send_method, "config.get") == 0 ? config : NULL;

	if (strcmp(wanting->send_method, "workboard.boards.list") == 0)
		body = scene->boards ? scene->boards : "{`boards`:[{`id`:`default`}]}";
	for (size_t i = 0; i < COUNT(gateway); i++) {
		autofree char *question = scene_json(gateway[i].question);

		if (strcmp(question, buf_str(&wanting->send_params)) == 0)
			body = gateway[i].answer;
	}

	autofree char *json = scene_json(body ? body : "{`message`:`no such job`}");

	scene->fetches++;
	facts_add(facts, wanting,
	          &(struct answer){ body ? ANSWER_OK : ANSWER_ERROR, slice_of(json) });
}

struct verdict
scene_decide(struct scene *scene, const char *who, const char *method, const char *params)
{
	autofree char *json = params ? scene_json(params) : NULL;
	CLEANUP(question_free)
	struct question question = { .subject = scene->subject ? xstrdup(scene->subject) : NULL,
		                     .scopes = scene_grant(scene, who),
		                     .method = xstrdup(method) };
	struct facts facts = scene->facts;
	struct verdict verdict;
	struct error err;

	buf_add(&question.params, slice_of(json));
	if (json && !scan_check(slice_of(json), &err))
		fail_msg("%s: %s", json, err.text);
	for (;;) {
		question_decide(scene->policy, &question, &facts, &verdict);
		if (!verdict.wants_fact)
			break;
		assert_int_equal(verdict.decision, DECISION_DENY);
		answer(scene, &facts, &verdict);
		verdict_free(&verdict);
	}
	facts_free(&facts);
	return verdict;
}

char *
scene_summary(const struct verdict *verdict)
{
	if (verdict->decision != DECISION_DENY)
		return xasprintf("%s %s", decision_names[verdict->decision], verdict->effect);
	if (strcmp(verdict->reason, REASON_MISSING_SCOPE) == 0)
		return xasprintf("missing %s", verdict->scope);
	if (strcmp(verdict->reason, REASON_BAD_REQUEST) == 0)
		return xstrdup("bad");
	return xasprintf("deny %s", verdict->rule);
}

void
scene_check(struct scene *scene, const struct row *rows, size_t count)
{
	size_t wrong = 0;

	for (size_t i = 0; i < count; i++) {
		autoverdict struct verdict verdict =
		    scene_decide(scene, rows[i].who, rows[i].method, rows[i].params);
		autofree char *got = scene_summary(&verdict);

		if (strcmp(got, rows[i].expected) != 0 && ++wrong)
			print_error("%s: %s %s: \"%s\", not \"%s\" (%s)\n", rows[i].who,
			            rows[i].method, rows[i].params, got, rows[i].expected,
			            verdict.message);
	}
	assert_int_equal(wrong, 0);
}
