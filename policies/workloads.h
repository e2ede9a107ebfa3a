/* The policy's `workloads`: Unix users who get tokens over the socket, with no stored secret. */
#pragma once

#include <sys/types.h>

#include "policies/policy.h"

/* Borrowed from the policy. */
struct workload {
	const char *user; /* a login name, or a uid in decimal */
	const char *subject;
	struct scopes scopes; /* of all its roles */
	char *roles;          /* their names, separated by commas */
	int64_t max_ttl;
};

MUST_USE bool workloads_read(struct policy *policy, const struct node *node, struct error *err);
void workloads_free(struct policy *policy);

/* NULL if the user is not mapped. */
const struct workload *workload_of(const struct policy *policy, const char *user, uid_t uid);
/* The first that gets tokens for this subject, or NULL. */
const struct workload *workload_for_subject(const struct policy *policy, const char *subject);
