/*
 * A loaded policy: the catalog of what OpenClaw can do, the roles, and what is decided for each
 * effect. It never changes once loaded; a reload makes a new one. All that it lends dies with it.
 */
#pragma once

#include "base/yaml.h"
#include "policies/verdict.h"
#include "scopes/scope.h"

struct policy {
	char *name;      /* its path, or "default" or "strict" */
	struct buf text; /* as it was read */
	struct catalog *catalog;
	struct rules *rules;
	struct roles *roles;
	struct properties *properties;
	struct node *layers[3]; /* the file, then what it extends; they own all borrowed text */

	/* Each further section is read by a file of its own; see the table in policy.c. */
	struct approval_rules *approvals;
	struct workloads *workloads;
	struct rates *rates;
	struct tool_rules *tools;
	size_t chat_bytes; /* of each chat message that the log keeps */
};

/* Errors name the file and the line, and have the reason REASON_CONFIG. */
MUST_USE struct policy *policy_load(const char *path, struct error *err);
MUST_USE struct policy *policy_parse(const char *name, struct slice text, struct error *err);
void policy_free(struct policy *policy);
/* For CLEANUP. */
void policy_cleanup(struct policy **policy);

/* The text of the shipped policy "default" or "strict"; absent for another name. */
struct slice policy_shipped(const char *name);

/* Each adds to out. An unknown name is a REASON_USAGE error that suggests the nearest. */
MUST_USE bool policy_add_role(const struct policy *policy, const char *role, struct scopes *out,
                              struct error *err);
MUST_USE bool policy_add_scope(const struct policy *policy, const char *scope, struct scopes *out,
                               struct error *err);

/* Names, ending with NULL, as node_map and node_choice take them. */
const char *const *policy_roles(const struct policy *policy);

/* Whether these scopes can start an agent turn, and so reach the agent's tools. */
bool policy_starts_turns(const struct policy *policy, const struct scopes *scopes);
