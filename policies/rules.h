/* A policy's `effects` and `rules`: what is decided for each effect of a call. */
#pragma once

#include "policies/catalog/catalog.h"
#include "policies/request.h"

/* Each list holds patterns, and is NULL where the rule does not care. */
struct rule {
	char *name; /* "rules.NAME" */
	const struct node *node;
	const struct node *effects, *subjects, *methods, *agents, *resources;
	enum decision decision;
};

struct ruling {
	enum decision decision;
	const char *rule;
};

struct rules {
	struct rule *items; /* in the order in which they are tried */
	size_t count;
	enum decision by_effect[EFFECTS_MAX];
	char effect_rule[EFFECTS_MAX][sizeof("effects.") + EFFECT_NAME_MAX];
};

/* Each adds one layer's section, which may be NULL. The first makes *rules. */
MUST_USE bool rules_read_effects(struct rules **rules, const struct catalog *catalog,
                                 const struct node *node, struct error *err);
MUST_USE bool rules_read(struct rules *rules, const struct catalog *catalog,
                         const struct node *node, struct error *err);
void rules_free(struct rules *rules);

/*
 * policy_rule for a known effect. Where use leaves its subject, agent or resource open, every
 * rule that could apply does, and the strictest wins. With `filtered`, rules about single agents
 * are left to the filter.
 */
struct ruling rules_apply(const struct rules *rules, const struct effect *effect,
                          const struct effect_use *use, bool filtered);

/* For what else is written like a rule. The caller checks node's keys, and frees rule->name. */
MUST_USE bool rule_read(const struct catalog *catalog, const struct node *node, const char *section,
                        const char *decision_key, struct rule *rule, struct error *err);
bool rule_may_match(const struct rule *rule, const struct effect *effect,
                    const struct effect_use *use);
bool patterns_match(const struct node *patterns, struct slice text);
