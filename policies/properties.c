#include "policies/properties.h"

#include "base/alloc.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(properties_yaml, "policies/properties.yaml")

/* A property about no role would hold whatever the policy says. */
static bool
check_roles(const char *const *roles, const struct node *patterns, struct error *err)
{
	for (size_t i = 0; i < node_count(patterns); i++) {
		size_t r = 0;

		while (roles[r] &&
		       !text_match(slice_of(list_text(patterns, i)), slice_of(roles[r])))
			r++;
		if (!roles[r])
			return node_unknown(node_item(patterns, i), "role", list_text(patterns, i),
			                    roles, err);
	}
	return true;
}

static bool
read_paths(const struct node *node, const struct node **paths, struct error *err)
{
	if (!list_read(node, paths, err))
		return false;
	for (size_t i = 0; i < node_count(node); i++) {
		if (list_text(node, i)[0] != '/')
			return node_error(node_item(node, i), err,
			                  "write the host's path in full, from /");
	}
	return true;
}

static bool
read_about_jails(const struct node *node, struct property *property, struct error *err)
{
	static const char *const keys[] = { "name", "jail", "neverReads", "neverWrites", NULL };

	if (!node_map(node, keys, err) ||
	    !list_read(node_get(node, "jail"), &property->jails, err) ||
	    !read_paths(node_get(node, "neverReads"), &property->never_reads, err) ||
	    !read_paths(node_get(node, "neverWrites"), &property->never_writes, err))
		return false;
	return (property->name &&
	        node_count(property->never_reads) + node_count(property->never_writes) > 0) ||
	       node_error(node, err,
	                  "a property of jails needs `name`, and `neverReads` or `neverWrites`");
}

static bool
read_property(const struct catalog *catalog, const char *const *roles, const struct node *node,
              struct property *property, struct error *err)
{
	static const char *const keys[] = { "name",   "role",       "effect",      "subject",
		                            "method", "agent",      "resource",    "atMost",
		                            "jail",   "neverReads", "neverWrites", NULL };

	if (!node_map(node, keys, err) || !node_text(node_get(node, "name"), &property->name, err))
		return false;
	if (node_get(node, "jail") || node_get(node, "neverReads") || node_get(node, "neverWrites"))
		return read_about_jails(node, property, err);
	if (!rule_read(catalog, node, "properties", "atMost", &property->claim, err) ||
	    !list_read(node_get(node, "role"), &property->roles, err) ||
	    !check_roles(roles, property->roles, err))
		return false;
	return property->claim.decision != DECISION_ALLOW ||
	       node_error(node, err, "`atMost: allow` can never fail: say hold or deny");
}

static bool
add_all(struct properties *all, const struct catalog *catalog, const char *const *roles,
        const struct node *list, struct error *err)
{
	for (size_t i = 0; i < node_count(list); i++) {
		all->items = xreallocarray(all->items, all->count + 1, sizeof(*all->items));
		all->items[all->count] = (struct property){ 0 };
		if (!read_property(catalog, roles, node_item(list, i), &all->items[all->count++],
		                   err))
			return false;
	}
	return true;
}

bool
properties_read(struct properties **out, const struct catalog *catalog, const char *const *roles,
                const struct node *node, struct error *err)
{
	struct properties *all = *out ?: NEW(struct properties);

	*out = all;
	if (!all->built_in) {
		all->built_in = node_parse("properties.yaml", properties_yaml(), err);
		if (!all->built_in || !add_all(all, catalog, roles, all->built_in, err))
			return false;
	}
	return add_all(all, catalog, roles, node, err);
}

void
properties_free(struct properties *all)
{
	if (!all)
		return;
	for (size_t i = 0; i < all->count; i++)
		free(all->items[i].claim.name);
	free(all->items);
	node_free(all->built_in);
	free(all);
}
