/* Checks properties of a policy, by putting concrete calls to the decision. */
#pragma once

#include "base/json.h"
#include "config/openclaw.h"
#include "jail/policy.h"
#include "policies/policy.h"

/*
 * Appends one result for each property of roles: {property, holds, checked, of, counterexample}.
 * A counterexample is what question_answer gives, with role, params and what was supposed.
 */
void prove_roles(const struct policy *policy, json_t *results);

/* Borrowed: where this machine keeps what no jail should reach. Any may be NULL. */
struct premises {
	const char *home;
	const struct openclaw *openclaw;
	const char *agents_jail; /* the name of the policy that the plugin uses */
};

/*
 * The same for each property of jails. A counterexample is {jail, source, target, mode, reaches}:
 * a mount, and the path on the host that it lays open; or what egress_find_leak gives.
 */
void prove_jails(const struct policy *policy, struct jail_policy *const *jails, size_t count,
                 const struct premises *premises, json_t *results);
