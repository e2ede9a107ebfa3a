#include "analysis/egress.h"
#include "analysis/explain.h"
#include "analysis/rulings.h"

#include "base/crypto.h"
#include "policies/roles.h"
#include "policies/rules.h"

static const struct node *
find_rule(const struct policy *policy, const char *rule)
{
	const struct rules *rules = policy->rules;

	for (size_t i = 0; i < rules->count; i++) {
		if (strcmp(rules->items[i].name, rule) == 0)
			return rules->items[i].node;
	}
	if (!slice_starts(slice_of(rule), "effects."))
		return NULL;
	for (size_t i = 0; i < COUNT(policy->layers); i++) {
		const struct node *node =
		    node_get(node_get(policy->layers[i], "effects"), &rule[strlen("effects.")]);

		if (node)
			return node;
	}
	return NULL;
}

void
policy_locate(const struct policy *policy, const char *rule, json_t *into)
{
	const struct node *node = find_rule(policy, rule);

	if (!node)
		return;
	json_object_set_new(into, "file", json_text(slice_of(node->file)));
	json_object_set_new(into, "line", json_integer(node->line));
}

json_t *
policy_describe(const struct policy *policy)
{
	json_t *extended = json_array();

	for (size_t i = 1; i < COUNT(policy->layers) && policy->layers[i]; i++) {
		const char *name = policy->layers[i]->file;

		json_array_append_new(extended, json_pack("{ss so}", "name", name, "text",
		                                          json_text(policy_shipped(name))));
	}
	return json_pack("{so ss so so}", "name", json_text(slice_of(policy->name)), "sha256",
	                 sha256_hex(buf_slice(&policy->text)).text, "text",
	                 json_text(buf_slice(&policy->text)), "extends", extended);
}

static void
set_list(json_t *object, const char *key, const struct node *list)
{
	if (!list)
		return;

	json_t *array = json_array();

	for (size_t i = 0; i < node_count(list); i++)
		json_array_append_new(array, json_text(slice_of(list_text(list, i))));
	json_object_set_new(object, key, array);
}

static json_t *
describe_rule(const struct policy *policy, const struct rule *rule)
{
	json_t *object = json_pack("{so ss}", "rule", json_text(slice_of(rule->name)), "decision",
	                           decision_names[rule->decision]);

	set_list(object, "subject", rule->subjects);
	set_list(object, "method", rule->methods);
	set_list(object, "agent", rule->agents);
	set_list(object, "resource", rule->resources);
	policy_locate(policy, rule->name, object);
	return object;
}

static bool
is_general(const struct rule *rule)
{
	return !rule->subjects && !rule->methods && !rule->agents && !rule->resources;
}

static void
add_names(json_t *array, const struct index *index, const struct effect *effect)
{
	for (size_t i = 0; i < index->count; i++) {
		if (group_can_have(index->items[i].group, effect))
			json_array_append_new(array, json_text(index->items[i].name));
	}
}

/* What is decided where no narrower rule applies, and those rules. */
static json_t *
describe_effect(const struct policy *policy, const struct effect *effect)
{
	const struct rules *rules = policy->rules;
	struct ruling general = { rules->by_effect[effect->index],
		                  rules->effect_rule[effect->index] };
	json_t *exceptions = json_array();
	json_t *methods = json_array();

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->items[i];

		if (!list_has(rule->effects, effect->name))
			continue;
		if (is_general(rule)) {
			general = (struct ruling){ rule->decision, rule->name };
			break;
		}
		json_array_append_new(exceptions, describe_rule(policy, rule));
	}
	add_names(methods, &policy->catalog->methods, effect);
	add_names(methods, &policy->catalog->routes, effect);

	json_t *object = json_pack(
	    "{ss ss so sb ss so so so}", "name", effect->name.ptr, "scope", effect->scope.ptr,
	    "about", json_text(slice_of(effect->about)), "read", effect->read, "decision",
	    decision_names[general.decision], "rule", json_text(slice_of(general.rule)),
	    "exceptions", exceptions, "methods", methods);

	policy_locate(policy, general.rule, object);
	return object;
}

/* The general rule if the role meets it, and otherwise the first that its scopes do meet. */
static json_t *
describe_cell(const struct policy *policy, const struct scopes *scopes, const struct effect *effect,
              const json_t *general)
{
	json_auto_t *rulings = rulings_find(policy, scopes, effect);
	const char *rule = json_get_str(general, "rule");
	bool partial = !scopes_cover(scopes, (struct scope){ effect->scope, NO_SLICE });
	json_auto_t *others = json_array();
	json_t *held = json_array();
	const char *name;
	json_t *decision;

	if (json_object_size(rulings) == 0)
		return json_pack("{ss ss so sb}", "decision", "none", "rule", "scopes", "scopes",
		                 held, "partial", false);
	if (!json_object_get(rulings, rule))
		rule = json_object_iter_key(json_object_iter(rulings));
	json_object_foreach (rulings, name, decision) {
		partial |= !json_equal(decision, json_object_get(rulings, rule));
		if (strcmp(name, rule) != 0)
			json_array_append_new(others, json_string(name));
	}
	for (size_t i = 0; i < scopes->count; i++) {
		if (scope_is_for(policy, scopes->items[i], effect))
			json_array_append_new(held, json_string(scopes_text(scopes, i)));
	}
	return json_pack("{sO ss so sb sO*}", "decision", json_object_get(rulings, rule), "rule",
	                 rule, "scopes", held, "partial", partial, "otherRules",
	                 json_array_size(others) > 0 ? others : NULL);
}

static json_t *
describe_role(const struct policy *policy, const char *name, const json_t *effects)
{
	const struct scopes *scopes = roles_find(policy->roles, name);
	json_t *held = json_array();
	json_t *cells = json_object();

	for (size_t i = 0; i < scopes->count; i++)
		json_array_append_new(held, json_string(scopes_text(scopes, i)));
	for (size_t i = 0; i < policy->catalog->effect_count; i++) {
		const struct effect *effect = &policy->catalog->effects[i];

		json_object_set_new(
		    cells, effect->name.ptr,
		    describe_cell(policy, scopes, effect, json_array_get(effects, i)));
	}
	return json_pack("{ss so so}", "name", name, "scopes", held, "effects", cells);
}

json_t *
policy_map(const struct policy *policy)
{
	const char *const *names = policy_roles(policy);
	json_t *effects = json_array();
	json_t *roles = json_array();

	for (size_t i = 0; i < policy->catalog->effect_count; i++)
		json_array_append_new(effects,
		                      describe_effect(policy, &policy->catalog->effects[i]));
	for (size_t i = 0; names[i]; i++)
		json_array_append_new(roles, describe_role(policy, names[i], effects));
	return json_pack("{so so so so}", "policy", json_text(slice_of(policy->name)), "effects",
	                 effects, "roles", roles, "jails", egress_map());
}
