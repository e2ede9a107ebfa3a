/* The policy's `audit` section: how much of what is said goes into the log. */
#pragma once

#include "policies/policy.h"

MUST_USE bool audit_rules_read(struct policy *policy, const struct node *node, struct error *err);
