#include "policies/roles.h"

#include "base/alloc.h"
#include "base/text.h"

#define ROLE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct roles {
	const char **names; /* ends with NULL */
	const struct node **nodes;
	struct scopes *scopes;
	size_t count;
};

static size_t
position(const struct roles *roles, const char *name)
{
	size_t at = 0;

	while (at < roles->count && strcmp(roles->names[at], name) != 0)
		at++;
	return at;
}

const struct scopes *
roles_find(const struct roles *roles, const char *name)
{
	size_t at = position(roles, name);

	return at < roles->count ? &roles->scopes[at] : NULL;
}

const char *const *
roles_names(const struct roles *roles)
{
	return roles->names;
}

bool
roles_add(const struct roles *roles, const char *role, struct scopes *out, struct error *err)
{
	const struct scopes *scopes = roles_find(roles, role);
	struct nearest nearest = { .word = slice_of(role) };
	autobuf struct buf known = { 0 };

	if (scopes)
		return scopes_merge(out, scopes, err);
	for (size_t i = 0; i < roles->count; i++) {
		nearest_offer(&nearest, roles->names[i]);
		buf_printf(&known, "%s%s", i ? ", " : "", roles->names[i]);
	}
	if (nearest.best)
		return error_as(err, REASON_USAGE, "unknown role \"%.64s\": did you mean %s?", role,
		                nearest.best);
	return error_as(err, REASON_USAGE, "unknown role \"%.64s\": the policy has %s", role,
	                known.len ? known.data : "none");
}

/* Adds the scopes of the role at that position. A chain longer than all the roles is a cycle. */
static bool
expand(const struct roles *roles, const struct catalog *catalog, size_t at, size_t depth,
       struct scopes *out, struct error *err)
{
	const struct node *list = roles->nodes[at];

	if (depth > roles->count)
		return node_error(list, err, "the role %s includes itself", roles->names[at]);
	for (size_t i = 0; i < node_count(list); i++) {
		const char *text = list_text(list, i);
		size_t other = position(roles, text);
		struct error why;

		if (other < roles->count && roles->scopes[other].count == 0) {
			if (!expand(roles, catalog, other, depth + 1, out, err))
				return false;
		} else if (!(strchr(text, ':')
		                 ? catalog_check_scope(catalog, slice_of(text), &why) &&
		                       scopes_add(out, slice_of(text), &why)
		                 : roles_add(roles, text, out, &why))) {
			return node_error(node_item(list, i), err, "%s", why.text);
		}
	}
	return true;
}

static bool
define(struct roles *roles, const struct node *node, struct error *err)
{
	size_t at = position(roles, node->key);

	if (!node->key[0] || node->key[strspn(node->key, ROLE_LETTERS)])
		return node_error(node, err, "name a role with letters, digits, '.', '_' and '-'");
	if (node->kind == NODE_NULL || node->kind == NODE_MAP || node_count(node) == 0)
		return node_error(node, err,
		                  "write the role %s as a list of scopes and roles, such as "
		                  "[viewer, \"chat:send:main\"]",
		                  node->key);
	if (at == roles->count) {
		roles->count++;
		roles->names = xreallocarray(roles->names, at + 2, sizeof(*roles->names));
		roles->nodes = xreallocarray(roles->nodes, at + 1, sizeof(struct node *));
		roles->scopes = xreallocarray(roles->scopes, at + 1, sizeof(*roles->scopes));
		roles->names[at] = node->key;
		roles->names[at + 1] = NULL;
		roles->scopes[at] = (struct scopes){ 0 };
	}
	return list_read(node, &roles->nodes[at], err);
}

/* A role that a file defines anew changes in every role that includes it. */
bool
roles_read(struct roles **out, const struct catalog *catalog, const struct node *node,
           struct error *err)
{
	struct roles *roles = *out ?: NEW(struct roles);

	*out = roles;
	if (!roles->names)
		roles->names = xcalloc(1, sizeof(*roles->names));
	if (!node_map(node, NULL, err))
		return false;
	for (size_t i = 0; node && i < node->count; i++) {
		if (!define(roles, &node->children[i], err))
			return false;
	}
	for (size_t i = 0; i < roles->count; i++)
		scopes_free(&roles->scopes[i]);
	for (size_t i = 0; i < roles->count; i++) {
		autoscopes struct scopes scopes = { 0 };

		if (!expand(roles, catalog, i, 0, &scopes, err) ||
		    !scopes_merge(&roles->scopes[i], &scopes, err))
			return false;
	}
	return true;
}

void
roles_free(struct roles *roles)
{
	if (!roles)
		return;
	for (size_t i = 0; i < roles->count; i++)
		scopes_free(&roles->scopes[i]);
	free(roles->scopes);
	free(roles->nodes);
	free(roles->names);
	free(roles);
}
