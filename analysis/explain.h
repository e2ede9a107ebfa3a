/* What the policy would decide for a supposed call, and why. */
#pragma once

#include "base/json.h"
#include "policies/decide.h"

/* Owns what it holds, and ends with question_free. */
struct question {
	char *subject; /* or NULL, for any */
	struct scopes scopes;
	char *method; /* or a route, as "VERB /path" */
	struct buf params;
};

/* Reads {method, params, subject, roles, scopes} into a zeroed question. */
MUST_USE bool question_read(const struct policy *policy, const json_t *asked,
                            struct question *question, struct error *err);
void question_free(struct question *question);

/* policy_decide, or policy_decide_route. */
void question_decide(const struct policy *policy, const struct question *question,
                     const struct facts *facts, struct verdict *verdict);

/* What stands for the gateway where there is none to ask. Each is JSON, or NULL for "{}". */
struct supposed {
	const char *job;
	const char *config;
	bool plugin_active;
};

/* Decides with those answers. True if it needed one. */
bool question_suppose(const struct policy *policy, const struct question *question,
                      const struct supposed *supposed, struct verdict *verdict);

/* A new object with all that the verdict says, and where its rule is written. */
MUST_USE json_t *question_answer(const struct policy *policy, const struct question *question,
                                 const struct verdict *verdict);

/* A new object: each role against each effect, with the rule that decides. */
MUST_USE json_t *policy_map(const struct policy *policy);
/* A new object with the policy's name, text and hash, and those that it extends. */
MUST_USE json_t *policy_describe(const struct policy *policy);
/* Adds "file" and "line" of a rule such as "effects.cron", if it is written anywhere. */
void policy_locate(const struct policy *policy, const char *rule, json_t *into);

/*
 * For a method "tool.NAME": what the `tools` section says of an agent's own call, from {method,
 * params, agent, turn}. A new object like question_answer's.
 */
MUST_USE json_t *question_about_tool(const struct policy *policy, const json_t *asked,
                                     struct error *err);
