/*
 * Finitely many names that stand for all names. A call is let through by one scope and one rule,
 * and breaks one property; so it is enough to try, for each choice of their patterns, a name that
 * fits those and as little else as can be.
 */
#pragma once

#include "base/json.h"
#include "policies/policy.h"
#include "policies/properties.h"

/* Each json_t is a set: an object whose keys are the names. */
struct witnesses {
	const struct catalog *catalog;
	const struct rule *claim;
	json_t *subjects, *agents, *files, *paths;
	json_t *messages; /* plain text, and each command that has a claimed effect */
};

struct witnesses witnesses_find(const struct policy *policy, const struct scopes *scopes,
                                const struct rule *claim);
void witnesses_free(struct witnesses *witnesses);

/* Whether a claim is about one of the effects. */
bool claim_names(const struct rule *claim, const struct effect_list *effects);

/* Appends a name that fits every one of the patterns, if any does. */
void witness_of(struct buf *out, const struct slice *patterns, size_t count);
