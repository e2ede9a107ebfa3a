/*
 * For tests of the decision: a policy, a gateway that answers its questions, and tables of calls.
 * JSON is written with ` for ", which keeps the tables readable.
 */
#pragma once

#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "policies/decide.h"

/* The gateway's config, as a format that takes ui.seamColor. */
#define SCENE_CONFIG                                                                               \
	"{`gateway`:{`auth`:{`mode`:`token`,`token`:`__OPENCLAW_REDACTED__`}},"                    \
	"`tools`:{`web`:{`search`:{`enabled`:true},`fetch`:{`enabled`:true}},`deny`:[`plugins`]}," \
	"`agents`:{`defaults`:{`sandbox`:{`mode`:`all`}}},`ui`:{`seamColor`:`%s`}}"

struct scene {
	struct policy *policy;
	struct facts facts;
	const char *subject;
	const char *settings; /* members of the config as it takes effect; NULL if it is invalid */
	size_t fetches;
	const char *boards; /* the workboard's list, if not one board without a job */
};

/* who is roles and scopes, separated by spaces; expected is as scene_summary gives it. */
struct row {
	const char *who, *method, *params, *expected;
};

/* A cmocka setup and teardown: *state is a scene with the default policy. */
int scene_setup(void **state);
int scene_teardown(void **state);

void scene_use_policy(struct scene *scene, const char *text);

/* The caller frees each result. */
char *scene_json(const char *text);
struct scopes scene_grant(const struct scene *scene, const char *list);
struct verdict scene_decide(struct scene *scene, const char *who, const char *method,
                            const char *params);
/* "allow EFFECT", "hold EFFECT", "deny RULE", "missing SCOPE" or "bad". */
char *scene_summary(const struct verdict *verdict);

void scene_check(struct scene *scene, const struct row *rows, size_t count);

#define TEST(name) cmocka_unit_test_setup_teardown(name, scene_setup, scene_teardown)

#define CHECK(state, ...)                                  \
	do {                                               \
		const struct row rows[] = { __VA_ARGS__ }; \
		scene_check(*(state), rows, COUNT(rows));  \
	} while (0)

#define SOUL "{`agentId`:`main`,`name`:`SOUL.md`,`content`:`x`}"
#define FILE_OF(agent, name) "{`agentId`:`" agent "`,`name`:`" name "`}"
#define SAY(text) "{`sessionKey`:`main`,`idempotencyKey`:`r`,`message`:`" text "`}"
#define RAW(json5) "{`raw`:`" json5 "`}"
#define JOB(members) "{`name`:`j`," members "}"
