/*
 * For each scope, a use that no rule singles out is put to the decision, and then one that is made
 * to fit each rule. That is far fewer than `prove` tries, since the daemon waits for this.
 */
#include "analysis/rulings.h"

#include "analysis/witness.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "policies/decide.h"
#include "policies/rules.h"

#define METHOD_SCOPE "method:"
#define WRITE_FILE "agents.files.set"
#define ANY SLICE("*")

struct search {
	const struct policy *policy;
	const struct scopes *scopes;
	const struct effect *effect;
	struct scope held; /* under the effect's own name */
	struct effect_use use;
	json_t *found;
};

/* Absent for any other scope. */
static struct slice
method_of(struct scope held)
{
	return slice_starts(held.name, METHOD_SCOPE) ? slice_skip(held.name, strlen(METHOD_SCOPE))
	                                             : NO_SLICE;
}

bool
scope_is_for(const struct policy *policy, struct scope held, const struct effect *effect)
{
	if (!method_of(held).ptr)
		return slice_eq(held.name, effect->scope);

	const struct group *group = index_find(&policy->catalog->methods, method_of(held));

	return group && effects_have(&group->effects, effect);
}

static void
try_resource(struct search *search, struct slice agent, struct slice resource)
{
	struct effect_use use = search->use;
	const char *rule;

	use.agent = agent;
	use.resource = resource;
	if (!scope_covers(search->held, (struct scope){ search->effect->scope, resource }))
		return;

	enum decision decision = policy_rule(search->policy, &use, &rule);

	json_object_set_new(search->found, rule, json_string(decision_names[decision]));
}

/* A write of MEMORY.md and one of SOUL.md take the same scope, and differ in their effect. */
static bool
write_has_effect(const struct search *search, struct slice agent, struct slice file)
{
	autobuf struct buf params = { 0 };
	autoverdict struct verdict verdict;

	buf_putc(&params, '{');
	emit_slice(&params, "agentId", agent);
	emit_slice(&params, "name", file);
	buf_putc(&params, '}');
	policy_decide(
	    search->policy,
	    &(struct request){ NULL, search->scopes, SLICE(WRITE_FILE), buf_slice(&params) },
	    &(struct facts){ 0 }, &verdict);
	return verdict_has_effect(&verdict, search->effect->name.ptr);
}

static void
try_file(struct search *search, struct slice agent, struct slice file)
{
	autofree char *resource = xasprintf("%.*s/%.*s", SLICE_ARG(agent), SLICE_ARG(file));

	if (!slice_eq(search->effect->scope, search->policy->catalog->persona->scope) ||
	    write_has_effect(search, agent, file))
		try_resource(search, agent, slice_of(resource));
}

/* That file, and those that the catalog singles out. */
static void
try_files(struct search *search, struct slice agent, struct slice file)
{
	const struct shape *shape =
	    &index_find(&search->policy->catalog->methods, SLICE(WRITE_FILE))->own;

	try_file(search, agent, file);
	for (size_t i = 0; i < shape->count; i++) {
		for (size_t at = 0; at < node_count(shape->cases[i].is); at++)
			try_file(search, agent, slice_of(list_text(shape->cases[i].is, at)));
	}
}

/* A name that fits the scope and a rule's two patterns, if any does. */
static void
try_patterns(struct search *search, struct slice agent_pattern, struct slice pattern)
{
	struct slice rests[] = { search->held.resource.ptr ? search->held.resource : ANY, pattern };
	struct slice agents[] = { ANY, ANY, agent_pattern };
	autobuf struct buf agent = { 0 };
	autobuf struct buf name = { 0 };

	if (search->effect->per == PER_NOTHING) {
		try_resource(search, NO_SLICE, NO_SLICE);
		return;
	}
	if (search->effect->per == PER_PATH) {
		/* Either may lie beneath the other. */
		for (size_t i = 0; i < COUNT(rests); i++) {
			buf_truncate(&name, 0);
			witness_of(&name, &rests[i], 1);
			try_resource(search, NO_SLICE, buf_slice(&name));
		}
		return;
	}
	for (size_t i = 0; i < COUNT(rests); i++) {
		(void)slice_split(&rests[i], '/', &agents[i]);
		rests[i] = rests[i].len > 0 ? rests[i] : ANY;
	}
	witness_of(&agent, agents, COUNT(agents));
	witness_of(&name, rests, COUNT(rests));
	if (search->effect->per == PER_FILE)
		try_files(search, buf_slice(&agent), buf_slice(&name));
	else
		try_resource(search, buf_slice(&agent), buf_slice(&agent));
}

static struct slice
pattern_at(const struct node *patterns, size_t index)
{
	return index < node_count(patterns) ? slice_of(list_text(patterns, index)) : ANY;
}

/* method is absent unless the scope is for that one alone. */
static void
try_rule(struct search *search, const struct rule *rule, struct slice method)
{
	autobuf struct buf subject = { 0 };
	autobuf struct buf fitting = { 0 };

	witness_of(&subject, (struct slice[]){ pattern_at(rule->subjects, 0) }, 1);
	witness_of(&fitting, (struct slice[]){ pattern_at(rule->methods, 0) }, 1);
	search->use =
	    (struct effect_use){ buf_slice(&subject), method.ptr ? method : buf_slice(&fitting),
		                 search->effect->name };
	for (size_t a = 0; a == 0 || a < node_count(rule->agents); a++) {
		for (size_t r = 0; r == 0 || r < node_count(rule->resources); r++)
			try_patterns(search, pattern_at(rule->agents, a),
			             pattern_at(rule->resources, r));
	}
}

json_t *
rulings_find(const struct policy *policy, const struct scopes *scopes, const struct effect *effect)
{
	struct search search = { policy, scopes, effect, .found = json_object() };

	for (size_t i = 0; i < scopes->count; i++) {
		struct scope held = scopes->items[i];

		if (!scope_is_for(policy, held, effect))
			continue;
		search.held = (struct scope){ effect->scope, held.resource };
		try_rule(&search, &(struct rule){ 0 }, method_of(held));
		for (size_t at = 0; at < policy->rules->count; at++) {
			if (list_has(policy->rules->items[at].effects, effect->name))
				try_rule(&search, &policy->rules->items[at], method_of(held));
		}
	}
	return search.found;
}
