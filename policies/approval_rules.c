#include "policies/approval_rules.h"

#include "base/alloc.h"
#include "base/clock.h"

#define RULE_KEYS \
	"approvers", "quorum", "expiry", "maxGrant", "minterMayApprove", "requireSignature"

static const char *const rule_keys[] = { RULE_KEYS, NULL };
static const char *const section_keys[] = { RULE_KEYS, "maxPending", "effects", NULL };

static const struct approval_rule standard = {
	.quorum = 1,
	.expiry = HOUR_MS,
	.max_grant = DEFAULT_MAX_GRANT,
	.minter_may_approve = true,
};

static bool
read_approvers(const struct node *list, struct approval_rule *rule, struct error *err)
{
	for (size_t i = 0; i < node_count(list); i++) {
		const char *name = NULL;

		if (!node_text(node_item(list, i), &name, err))
			return false;
		if (!name || !*name)
			return node_error(list, err, "an approver's name is empty");
	}
	if (list)
		rule->approvers = list;
	return true;
}

static bool
read_rule(const struct node *node, struct approval_rule *rule, struct error *err)
{
	if (!node)
		return true;
	if (!read_approvers(node_get(node, "approvers"), rule, err) ||
	    !node_int(node_get(node, "quorum"), 1, 16, &rule->quorum, err) ||
	    !node_duration(node_get(node, "expiry"), &rule->expiry, err) ||
	    !node_duration(node_get(node, "maxGrant"), &rule->max_grant, err) ||
	    !node_bool(node_get(node, "minterMayApprove"), &rule->minter_may_approve, err) ||
	    !node_bool(node_get(node, "requireSignature"), &rule->require_signature, err))
		return false;
	if (rule->expiry < SECOND_MS || rule->expiry > 30 * DAY_MS)
		return node_error(node_get(node, "expiry"), err, "expiry must be from 1s to 30d");
	if (rule->max_grant > 30 * DAY_MS)
		return node_error(node_get(node, "maxGrant"), err, "maxGrant must be at most 30d");

	size_t listed = node_count(rule->approvers);

	if (listed > 0 && (size_t)rule->quorum > listed)
		return node_error(node, err,
		                  "a quorum of %d can never be met by %zu listed approver(s); "
		                  "list more, or lower it",
		                  (int)rule->quorum, listed);
	return true;
}

static bool
read_section(const char *const *effects, const struct node *section, struct approval_rules *rules,
             struct error *err)
{
	return node_map(section, section_keys, err) &&
	       node_map(node_get(section, "effects"), effects, err) &&
	       node_int(node_get(section, "maxPending"), 1, 1000, &rules->max_pending, err) &&
	       read_rule(section, &rules->items[0], err);
}

static bool
read_effect(struct node *const *layers, size_t layer_count, struct approval_rule *rule,
            struct error *err)
{
	for (size_t i = layer_count; i-- > 0;) {
		const struct node *section = node_get(layers[i], "approvals");
		const struct node *node = node_get(node_get(section, "effects"), rule->effect);

		if (!node_map(node, rule_keys, err) || !read_rule(node, rule, err))
			return false;
	}
	return true;
}

struct approval_rules *
approval_rules_read(struct node *const *layers, size_t layer_count, const char *const *effects,
                    struct error *err)
{
	size_t count = 1;

	while (effects[count - 1])
		count++;

	autofree struct approval_rules *rules =
	    xcalloc(1, sizeof(*rules) + count * sizeof(rules->items[0]));

	rules->max_pending = 20;
	rules->count = count;
	rules->items[0] = standard;
	for (size_t i = layer_count; i-- > 0;)
		if (!read_section(effects, node_get(layers[i], "approvals"), rules, err))
			return NULL;
	for (size_t i = 1; i < count; i++) {
		rules->items[i] = rules->items[0];
		rules->items[i].effect = effects[i - 1];
		if (!read_effect(layers, layer_count, &rules->items[i], err))
			return NULL;
	}
	return TAKE(rules);
}

const struct approval_rule *
approval_rule_for(const struct approval_rules *rules, struct slice effect)
{
	for (size_t i = 1; i < rules->count; i++)
		if (slice_is(effect, rules->items[i].effect))
			return &rules->items[i];
	return &rules->items[0];
}

bool
approval_rule_lists(const struct approval_rule *rule, const char *approver)
{
	size_t count = node_count(rule->approvers);

	for (size_t i = 0; i < count; i++)
		if (strcmp(node_item(rule->approvers, i)->text, approver) == 0)
			return true;
	return count == 0;
}
