#include "policies/workloads.h"

#include "base/alloc.h"
#include "scopes/mint.h"

#define DEFAULT_MAX_TTL HOUR_MS

struct workloads {
	struct workload *items;
	size_t count;
};

static bool
read_roles(const struct roles *roles, const struct node *entry, struct workload *workload,
           struct error *err)
{
	const struct node *list = node_get(entry, "roles");
	autobuf struct buf names = { 0 };
	struct error why;

	if (node_count(list) == 0)
		return node_error(entry, err, "give %s its roles, such as `roles: [viewer]`",
		                  entry->key);
	for (size_t i = 0; i < node_count(list); i++) {
		const char *role = "";

		if (!node_text(node_item(list, i), &role, err))
			return false;
		if (!roles_add(roles, role, &workload->scopes, &why))
			return node_error(node_item(list, i), err, "%s", why.text);
		buf_printf(&names, "%s%s", i > 0 ? "," : "", role);
	}
	workload->roles = buf_take(&names);
	return true;
}

static bool
read_workload(const struct roles *roles, const struct node *entry, struct workload *workload,
              struct error *err)
{
	static const char *const keys[] = { "subject", "roles", "maxTtl", NULL };
	struct error why;

	*workload = (struct workload){ entry->key, entry->key, .max_ttl = DEFAULT_MAX_TTL };
	if (!node_map(entry, keys, err) ||
	    !node_text(node_get(entry, "subject"), &workload->subject, err) ||
	    !node_duration(node_get(entry, "maxTtl"), &workload->max_ttl, err))
		return false;
	if (!subject_check(workload->subject, &why))
		return node_error(node_get(entry, "subject") ?: entry, err, "%s", why.text);
	if (workload->max_ttl < SECOND_MS || workload->max_ttl > TOKEN_MAX_TTL)
		return node_error(node_get(entry, "maxTtl"), err, "maxTtl is from 1s to 24h");
	return read_roles(roles, entry, workload, err);
}

bool
workloads_read(struct workloads **out, const struct roles *roles, const struct node *node,
               struct error *err)
{
	struct workloads *all = *out ?: NEW(struct workloads);

	*out = all;
	if (!node_map(node, NULL, err))
		return false;
	for (size_t i = 0; node && i < node->count; i++) {
		all->items = xreallocarray(all->items, all->count + 1, sizeof(*all->items));
		if (!read_workload(roles, &node->children[i], &all->items[all->count++], err))
			return false;
	}
	return true;
}

void
workloads_free(struct workloads *all)
{
	if (!all)
		return;
	for (size_t i = 0; i < all->count; i++) {
		scopes_free(&all->items[i].scopes);
		free(all->items[i].roles);
	}
	free(all->items);
	free(all);
}

const struct workload *
workload_of(const struct workloads *all, const char *user, uid_t uid)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct workload *workload = &all->items[i];
		uint64_t number;

		if (slice_to_u64(slice_of(workload->user), &number)
		        ? number == uid
		        : strcmp(workload->user, user) == 0)
			return workload;
	}
	return NULL;
}

const struct workload *
workload_for_subject(const struct workloads *all, const char *subject)
{
	for (size_t i = 0; i < all->count; i++)
		if (strcmp(all->items[i].subject, subject) == 0)
			return &all->items[i];
	return NULL;
}
