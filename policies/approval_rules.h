/* The policy's `approvals` section: who may approve each effect, and how. */
#pragma once

#include "base/clock.h"
#include "base/yaml.h"

/* Dies with its policy. */
#define DEFAULT_MAX_GRANT (8 * HOUR_MS)

struct approval_rule {
	const char *effect;           /* NULL in the rule for all other effects */
	const struct node *approvers; /* NULL or empty: anyone who may use the control socket */
	int64_t quorum;
	int64_t expiry;
	int64_t max_grant; /* 0: no grants */
	bool minter_may_approve;
	bool require_signature;
};

struct approval_rules {
	int64_t max_pending; /* for each subject */
	size_t count;
	struct approval_rule items[]; /* the first is for all other effects */
};

/*
 * Reads the section from all layers at once, the last first, since an effect's rule inherits the
 * section's final settings. A layer may be NULL. The caller frees the result.
 */
MUST_USE struct approval_rules *approval_rules_read(struct node *const *layers, size_t layer_count,
                                                    const char *const *effects, struct error *err);

const struct approval_rule *approval_rule_for(const struct approval_rules *rules,
                                              struct slice effect);
bool approval_rule_lists(const struct approval_rule *rule, const char *approver);
