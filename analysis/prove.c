#include "analysis/prove.h"

#include "analysis/examples.h"
#include "analysis/explain.h"
#include "base/alloc.h"
#include "policies/filter.h"
#include "policies/roles.h"

struct search {
	const struct policy *policy;
	const struct rule *claim;
	const char *role;
	const struct scopes *scopes;
	struct witnesses witnesses;
	const struct named *entry;
	json_int_t checked;
	json_t *counterexample;
};

/* The use of the effect as the verdict describes it. A filtered list is about the agents that stay
 * in it. */
static bool
is_claimed(const struct search *search, const struct question *question,
           const struct example *example, const struct verdict *verdict,
           const struct effect *effect)
{
	struct viewer viewer = { search->policy, search->scopes, NULL, question->subject };
	struct effect_use use = { slice_of(question->subject), search->entry->name, effect->name };

	if (verdict->filter && search->entry->group->filtered && effect->per != PER_NOTHING) {
		use.agent = slice_of(example->agent);
		if (!filter_grants(&viewer, effect, use.method, use.agent))
			return false;
	} else if (verdict->agent[0]) {
		use.agent = slice_of(verdict->agent);
	}
	use.resource = effect->per == PER_AGENT || effect->per == PER_FILE ? use.agent : NO_SLICE;
	if (verdict->resource[0] &&
	    (effect->per == PER_PATH ? search->entry->group->config != WRITES_NO_CONFIG
	                             : effect->per == PER_FILE && search->entry->group->file))
		use.resource = slice_of(verdict->resource);
	return verdict_has_effect(verdict, effect->name.ptr) &&
	       rule_may_match(search->claim, effect, &use);
}

static bool
breaks_claim(const struct search *search, const struct question *question,
             const struct example *example, const struct verdict *verdict)
{
	const struct catalog *catalog = search->policy->catalog;

	for (size_t i = 0; verdict->decision > search->claim->decision && i < catalog->effect_count;
	     i++) {
		if (is_claimed(search, question, example, verdict, &catalog->effects[i]))
			return true;
	}
	return false;
}

static void
keep(struct search *search, const struct question *question, const struct example *example,
     const struct verdict *verdict)
{
	json_t *found = question_answer(search->policy, question, verdict);

	json_object_set_new(found, "role", json_string(search->role));
	json_object_set_new(found, "params",
	                    example->params ? json_deep_copy(example->params) : json_object());
	if (example->job)
		json_object_set_new(found, "givenJob", json_deep_copy(example->job));
	if (example->config)
		json_object_set_new(found, "givenConfig", json_deep_copy(example->config));
	search->counterexample = found;
}

/* Tries the example under each subject, and with the plugin active and not. */
static bool
try_example(void *ctx, const struct example *example)
{
	struct search *search = ctx;
	autofree char *method = xstrdup(example->method);
	autofree char *job = example->job ? json_dumps(example->job, 0) : NULL;
	autofree char *config = example->config ? json_dumps(example->config, 0) : NULL;
	autobuf struct buf params = { 0 };
	const char *name;
	json_t *unused;

	if (example->params)
		json_append(&params, example->params);
	json_object_foreach (search->witnesses.subjects, name, unused) {
		autofree char *subject = xstrdup(name);
		const struct question borrowed = { subject, *search->scopes, method, params };

		for (int round = 0; round < (search->entry->group->owner_params ? 2 : 1); round++) {
			autoverdict struct verdict verdict;

			question_suppose(
			    search->policy, &borrowed,
			    &(struct supposed){ job, config, .plugin_active = round == 0 },
			    &verdict);
			search->checked++;
			if (breaks_claim(search, &borrowed, example, &verdict)) {
				keep(search, &borrowed, example, &verdict);
				return true;
			}
		}
	}
	return false;
}

/* Messages and config writes get their effects from their content, so they could have any. */
static bool
is_relevant(const struct search *search, const struct group *group)
{
	const struct node *claimed = search->claim->effects;

	for (size_t i = 0; i < node_count(claimed); i++) {
		if (group_can_have(group, catalog_effect(search->policy->catalog,
		                                         slice_of(list_text(claimed, i)))))
			return true;
	}
	return group->message || group->config;
}

static bool
try_index(struct search *search, const struct index *index)
{
	for (size_t i = 0; i < index->count; i++) {
		search->entry = &index->items[i];
		if (is_relevant(search, search->entry->group) &&
		    examples_any(search->entry, &search->witnesses, try_example, search))
			return true;
	}
	return false;
}

static json_t *
prove(const struct policy *policy, const struct property *property)
{
	const char *const *roles = policy_roles(policy);
	struct search search = { policy, &property->claim };

	for (size_t i = 0; roles[i] && !search.counterexample; i++) {
		if (property->roles && !patterns_match(property->roles, slice_of(roles[i])))
			continue;
		search.role = roles[i];
		search.scopes = roles_find(policy->roles, roles[i]);
		search.witnesses = witnesses_find(policy, search.scopes, search.claim);
		if (!try_index(&search, &policy->catalog->methods))
			try_index(&search, &policy->catalog->routes);
		witnesses_free(&search.witnesses);
	}
	return json_pack("{so sb sI ss so*}", "property", json_text(slice_of(property->name)),
	                 "holds", !search.counterexample, "checked", search.checked, "of", "calls",
	                 "counterexample", search.counterexample);
}

void
prove_roles(const struct policy *policy, json_t *results)
{
	for (size_t i = 0; i < policy->properties->count; i++) {
		if (policy->properties->items[i].claim.effects)
			json_array_append_new(results,
			                      prove(policy, &policy->properties->items[i]));
	}
}
