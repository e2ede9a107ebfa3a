#include "policies/rules.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

#define RULE_NAME_MAX 80

static bool
decision_read(const struct node *node, enum decision *decision, struct error *err)
{
	int index = -1;

	if (!node_choice(node, decision_names, &index, err))
		return false;
	if (index < 0)
		return node_error(node, err, "say allow, hold or deny");
	*decision = (enum decision)index;
	return true;
}

bool
rules_read_effects(struct rules **out, const struct catalog *catalog, const struct node *node,
                   struct error *err)
{
	struct rules *rules = *out ?: NEW(struct rules);

	*out = rules;
	for (size_t i = 0; i < catalog->effect_count; i++)
		(void)snprintf(rules->effect_rule[i], sizeof(rules->effect_rule[i]), "effects.%s",
		               catalog->effect_names[i]);
	if (!node_map(node, catalog->effect_names, err))
		return false;
	for (size_t i = 0; node && i < node->count; i++) {
		const struct effect *effect =
		    catalog_effect(catalog, slice_of(node->children[i].key));

		if (!decision_read(&node->children[i], &rules->by_effect[effect->index], err))
			return false;
	}
	return true;
}

/* A misspelt name would make a rule that never matches, and a denial that never happens. */
static bool
check_methods(const struct catalog *catalog, const struct node *patterns, struct error *err)
{
	for (size_t i = 0; i < node_count(patterns); i++) {
		struct slice pattern = slice_of(list_text(patterns, i));
		/* The plugin's own names, for what an agent does. */
		bool known = slice_starts(pattern, "tool.") || slice_starts(pattern, "workspace.");

		for (size_t m = 0; m < catalog->methods.count && !known; m++)
			known = text_match(pattern, catalog->methods.items[m].name);
		for (size_t r = 0; r < catalog->routes.count && !known; r++)
			known = text_match(pattern, catalog->routes.items[r].name);
		if (!known) {
			const char *names[] = { index_nearest(&catalog->methods, pattern), NULL };

			return node_unknown(node_item(patterns, i), "method", pattern.ptr, names,
			                    err);
		}
	}
	return true;
}

/* A rule's agents and resources must be ones that its effects' scopes could have. */
static bool
check_resources(const struct catalog *catalog, const struct effect *effect,
                const struct node *patterns, struct error *err)
{
	for (size_t i = 0; i < node_count(patterns); i++) {
		autofree char *scope =
		    xasprintf("%s:%s", effect->scope.ptr, list_text(patterns, i));
		struct error why;

		if (!catalog_check_scope(catalog, slice_of(scope), &why))
			return node_error(node_item(patterns, i), err, "for the effect %s: %s",
			                  effect->name.ptr, why.text);
	}
	return true;
}

static bool
check_effects(const struct catalog *catalog, const struct rule *rule, struct error *err)
{
	for (size_t i = 0; i < node_count(rule->effects); i++) {
		const char *name = list_text(rule->effects, i);
		const struct effect *effect = catalog_effect(catalog, slice_of(name));

		if (!effect)
			return node_unknown(node_item(rule->effects, i), "effect", name,
			                    catalog->effect_names, err);
		if (rule->agents && effect->per == PER_PATH)
			return node_error(rule->agents, err,
			                  "the effect %s has no agent: use `resource`, with a path",
			                  name);
		if (!check_resources(catalog, effect, rule->agents, err) ||
		    !check_resources(catalog, effect, rule->resources, err))
			return false;
	}
	return true;
}

/* A key left empty would otherwise widen the rule to everything. */
static bool
check_filled(const struct node *node, struct error *err)
{
	for (size_t i = 0; i < node->count; i++) {
		if (node_count(node_get(node, node->children[i].key)) == 0)
			return node_error(&node->children[i], err,
			                  "give `%s` a value, or leave it out",
			                  node->children[i].key);
	}
	return true;
}

bool
rule_read(const struct catalog *catalog, const struct node *node, const char *section,
          const char *decision_key, struct rule *rule, struct error *err)
{
	const char *name = NULL;

	if (!check_filled(node, err) || !node_text(node_get(node, "name"), &name, err) ||
	    !list_read(node_get(node, "effect"), &rule->effects, err) ||
	    !list_read(node_get(node, "subject"), &rule->subjects, err) ||
	    !list_read(node_get(node, "method"), &rule->methods, err) ||
	    !list_read(node_get(node, "agent"), &rule->agents, err) ||
	    !list_read(node_get(node, "resource"), &rule->resources, err))
		return false;
	if (!name || !rule->effects || !node_get(node, decision_key))
		return node_error(node, err, "each of the %s needs `name`, `effect` and `%s`",
		                  section, decision_key);
	if (strlen(name) > RULE_NAME_MAX)
		return node_error(node, err, "a name has at most %d bytes", RULE_NAME_MAX);
	rule->node = node;
	rule->name = xasprintf("%s.%s", section, name);
	return decision_read(node_get(node, decision_key), &rule->decision, err) &&
	       check_effects(catalog, rule, err) && check_methods(catalog, rule->methods, err);
}

/* A file's rules go before those of the policy that it extends. */
bool
rules_read(struct rules *rules, const struct catalog *catalog, const struct node *node,
           struct error *err)
{
	static const char *const keys[] = { "name",  "effect",   "subject",  "method",
		                            "agent", "resource", "decision", NULL };
	size_t added = node_count(node);

	if (added == 0)
		return true;
	rules->items = xreallocarray(rules->items, rules->count + added, sizeof(*rules->items));
	memmove(&rules->items[added], rules->items, rules->count * sizeof(*rules->items));
	memset(rules->items, 0, added * sizeof(*rules->items));
	rules->count += added;
	for (size_t i = 0; i < added; i++) {
		struct rule *rule = &rules->items[i];

		if (!node_map(node_item(node, i), keys, err) ||
		    !rule_read(catalog, node_item(node, i), "rules", "decision", rule, err))
			return false;
		for (size_t j = 0; j < i; j++) {
			if (strcmp(rules->items[j].name, rule->name) == 0)
				return node_error(rule->node, err,
				                  "the rule on line %u has this name too",
				                  rules->items[j].node->line);
		}
	}
	return true;
}

void
rules_free(struct rules *rules)
{
	if (!rules)
		return;
	for (size_t i = 0; i < rules->count; i++)
		free(rules->items[i].name);
	free(rules->items);
	free(rules);
}
