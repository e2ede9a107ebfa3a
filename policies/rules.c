#include "policies/rules.h"

#include "base/text.h"

enum fit {
	FIT_NO,
	FIT_MAYBE,
	FIT_YES,
};

bool
patterns_match(const struct node *patterns, struct slice text)
{
	for (size_t i = 0; i < node_count(patterns); i++) {
		if (text_match(slice_of(list_text(patterns, i)), text))
			return true;
	}
	return false;
}

static enum fit
fit_text(const struct node *patterns, struct slice text)
{
	if (!patterns || list_has(patterns, SLICE("*")))
		return FIT_YES;
	if (!text.ptr)
		return FIT_MAYBE;
	return patterns_match(patterns, text) ? FIT_YES : FIT_NO;
}

/* Whether a pattern could name one of the files, where resource is all of an agent's. */
static bool
names_a_file(struct slice pattern, struct slice resource)
{
	if (slice_has(resource, SLICE("/")))
		return false;
	for (size_t i = 0; i < pattern.len; i++) {
		if ((pattern.ptr[i] == '/' && text_match(slice_head(pattern, i), resource)) ||
		    (pattern.ptr[i] == '*' && text_match(slice_head(pattern, i + 1), resource)))
			return true;
	}
	return false;
}

static enum fit
fit_resource(const struct node *patterns, const struct effect *effect, struct slice resource)
{
	enum fit fit = resource.ptr || effect->per == PER_NOTHING ? FIT_NO : FIT_MAYBE;

	if (!patterns)
		return FIT_YES;
	for (size_t i = 0; i < node_count(patterns); i++) {
		struct slice pattern = slice_of(list_text(patterns, i));

		if (scope_covers((struct scope){ effect->scope, pattern },
		                 (struct scope){ effect->scope, resource }))
			return FIT_YES;
		if (effect->per == PER_FILE && resource.ptr && names_a_file(pattern, resource))
			fit = FIT_MAYBE;
	}
	return fit;
}

static enum fit
least(enum fit a, enum fit b)
{
	return a < b ? a : b;
}

static enum fit
rule_fit(const struct rule *rule, const struct effect *effect, const struct effect_use *use)
{
	bool has_agent = effect->per == PER_AGENT || effect->per == PER_FILE;

	if (!list_has(rule->effects, effect->name) || (rule->agents && !has_agent))
		return FIT_NO;
	return least(
	    least(fit_text(rule->subjects, use->subject),
	          rule->methods && !patterns_match(rule->methods, use->method) ? FIT_NO : FIT_YES),
	    least(fit_text(rule->agents, use->agent),
	          fit_resource(rule->resources, effect, use->resource)));
}

bool
rule_may_match(const struct rule *rule, const struct effect *effect, const struct effect_use *use)
{
	return rule_fit(rule, effect, use) != FIT_NO;
}

struct ruling
rules_apply(const struct rules *rules, const struct effect *effect, const struct effect_use *use,
            bool filtered)
{
	struct ruling sure = { rules->by_effect[effect->index], rules->effect_rule[effect->index] };
	struct ruling possible = { DECISION_ALLOW, NULL };

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->items[i];
		enum fit fit = rule_fit(rule, effect, use);

		if (fit == FIT_NO || (filtered && (rule->agents || rule->resources)))
			continue;
		if (fit == FIT_YES) {
			sure = (struct ruling){ rule->decision, rule->name };
			break;
		}
		if (rule->decision < possible.decision)
			possible = (struct ruling){ rule->decision, rule->name };
	}
	return possible.decision < sure.decision ? possible : sure;
}
