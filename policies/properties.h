/* A policy's `properties`: what `policy prove` checks. They decide nothing. */
#pragma once

#include "policies/rules.h"

/* About roles, or else about jails. Lists hold patterns or paths, and may be NULL. */
struct property {
	const char *name;
	struct rule claim; /* which calls; its decision is the mildest that they may get */
	const struct node *roles;

	const struct node *jails, *never_reads, *never_writes;
};

struct properties {
	struct node *built_in;
	struct property *items;
	size_t count;
};

/* Adds one layer's section, which may be NULL. The first makes *all, with the built-in ones. */
MUST_USE bool properties_read(struct properties **all, const struct catalog *catalog,
                              const char *const *roles, const struct node *node, struct error *err);
void properties_free(struct properties *all);
