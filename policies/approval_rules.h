/* The policy's `approvals` section: who may approve each effect, and how. */
#pragma once

#include "policies/policy.h"

/* Dies with its policy. */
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

/* For policy.c's table of sections. */
MUST_USE bool approval_rules_read(struct policy *policy, const struct node *section,
                                  struct error *err);
void approval_rules_free(struct policy *policy);

const struct approval_rule *approval_rule_for(const struct approval_rules *rules,
                                              struct slice effect);
bool approval_rule_lists(const struct approval_rule *rule, const char *approver);
