/* A policy's `roles`: names for sets of scopes. All that they lend dies with the policy. */
#pragma once

#include "policies/catalog/catalog.h"

struct roles;

/* Adds one layer's section, which may be NULL. The first makes *roles. */
MUST_USE bool roles_read(struct roles **roles, const struct catalog *catalog,
                         const struct node *node, struct error *err);
void roles_free(struct roles *roles);

/* Ends with NULL. */
const char *const *roles_names(const struct roles *roles);
/* NULL for an unknown role. */
const struct scopes *roles_find(const struct roles *roles, const char *name);
/* Adds a role's scopes to out. An unknown one is a REASON_USAGE error that suggests the nearest. */
MUST_USE bool roles_add(const struct roles *roles, const char *role, struct scopes *out,
                        struct error *err);
