/* The policy's `workloads`: Unix users who get tokens over the socket, with no stored secret. */
#pragma once

#include <sys/types.h>

#include "policies/roles.h"

/* Borrowed from the policy. */
struct workload {
	const char *user; /* a login name, or a uid in decimal */
	const char *subject;
	struct scopes scopes; /* of all its roles */
	char *roles;          /* their names, separated by commas */
	int64_t max_ttl;
};

struct workloads;

/* Adds one layer's section, which may be NULL. The first makes *all. */
MUST_USE bool workloads_read(struct workloads **all, const struct roles *roles,
                             const struct node *node, struct error *err);
void workloads_free(struct workloads *all);

/* NULL if the user is not mapped. */
const struct workload *workload_of(const struct workloads *all, const char *user, uid_t uid);
/* The first that gets tokens for this subject, or NULL. */
const struct workload *workload_for_subject(const struct workloads *all, const char *subject);
