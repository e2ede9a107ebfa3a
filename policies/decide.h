/*
 * The decision. It is pure: a policy, a request and facts give a verdict, and nothing else is
 * read or changed. An allowed read allocates nothing.
 */
#pragma once

#include "policies/policy.h"
#include "policies/request.h"

/* Overwrites *verdict, which need not be initialised. End it with verdict_free. */
void policy_decide(const struct policy *policy, const struct request *request,
                   const struct facts *facts, struct verdict *verdict);

/*
 * The step of policy_decide that follows the scopes, for what has no token, such as an agent's own
 * edit: the first rule that matches, else the effect's entry, else deny. *rule is borrowed.
 */
enum decision policy_rule(const struct policy *policy, const struct effect_use *use,
                          const char **rule);

struct call;

/* Decides a call whose members up to http are set, and whose verdict is zeroed. */
void call_decide(struct call *call);
