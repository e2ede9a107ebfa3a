/* A policy's `properties`: what `policy prove` checks. They decide nothing. */
#pragma once

#include "policies/rules.h"

/* About roles, or else about jails. Lists hold patterns or paths, and may be NULL. */
struct property {
	const char *name;
	struct rule claim; /* which deeds; its decision is the mildest that they may get */
	const struct node *roles;

	const struct node *jails, *never_reads, *never_writes;
};

struct properties {
	struct node *built_in;
	struct property *items;
	size_t count;
};

/* The section, for the table in policy.c. */
MUST_USE bool properties_read(struct policy *policy, const struct node *node, struct error *err);
void properties_free(struct policy *policy);
