#include "policies/policy.h"

#include "base/alloc.h"
#include "base/embed.h"
#include "base/file.h"
#include "policies/approval_rules.h"
#include "policies/audit.h"
#include "policies/properties.h"
#include "policies/rates.h"
#include "policies/roles.h"
#include "policies/rules.h"
#include "policies/tools.h"
#include "policies/workloads.h"

#define POLICY_MAX_SIZE ((size_t)1 << 20)
#define POLICY_VERSION 1

EMBED(default_yaml, "policies/default.yaml")
EMBED(strict_yaml, "policies/strict.yaml")

static bool
catalog_section(struct policy *policy, const struct node *node, struct error *err)
{
	return catalog_extend(policy->catalog, node, err);
}

static bool
effects_section(struct policy *policy, const struct node *node, struct error *err)
{
	return rules_read_effects(&policy->rules, policy->catalog, node, err);
}

static bool
rules_section(struct policy *policy, const struct node *node, struct error *err)
{
	return rules_read(policy->rules, policy->catalog, node, err);
}

static bool
roles_section(struct policy *policy, const struct node *node, struct error *err)
{
	return roles_read(&policy->roles, policy->catalog, node, err);
}

static bool
workloads_section(struct policy *policy, const struct node *node, struct error *err)
{
	return workloads_read(&policy->workloads, policy->roles, node, err);
}

static bool
rates_section(struct policy *policy, const struct node *node, struct error *err)
{
	return rates_read(&policy->rates, policy->catalog->effect_names, node, err);
}

static bool
properties_section(struct policy *policy, const struct node *node, struct error *err)
{
	return properties_read(&policy->properties, policy->catalog, policy_roles(policy), node,
	                       err);
}

static bool
tools_section(struct policy *policy, const struct node *node, struct error *err)
{
	return tools_read(&policy->tools, node, err);
}

static bool
approvals_section(struct policy *policy, UNUSED const struct node *node, struct error *err)
{
	if (!policy->approvals)
		policy->approvals = approval_rules_read(policy->layers, COUNT(policy->layers),
		                                        policy->catalog->effect_names, err);
	return policy->approvals != NULL;
}

static bool
audit_section(struct policy *policy, const struct node *node, struct error *err)
{
	return audit_rules_read(&policy->chat_bytes, node, err);
}

/*
 * Sections are read in this order, each once for every layer: first what the file extends, last
 * the file. node is NULL where a layer lacks the section.
 */
static const struct section {
	const char *key;
	bool (*read)(struct policy *policy, const struct node *node, struct error *err);
} sections[] = {
	{ "catalog", catalog_section },       { "effects", effects_section },
	{ "rules", rules_section },           { "roles", roles_section },
	{ "workloads", workloads_section },   { "rates", rates_section },
	{ "properties", properties_section }, { "tools", tools_section },
	{ "approvals", approvals_section },   { "audit", audit_section },
};

struct slice
policy_shipped(const char *name)
{
	if (strcmp(name, "default") == 0)
		return default_yaml();
	return strcmp(name, "strict") == 0 ? strict_yaml() : NO_SLICE;
}

/* Sets *parent to the shipped policy that a layer extends, or to NULL. */
static bool
read_head(const struct node *layer, const char **parent, struct error *err)
{
	static const char *const parents[] = { "none", "default", "strict", NULL };
	const char *keys[COUNT(sections) + 3] = { "version", "extends" };
	int64_t version = POLICY_VERSION;
	int choice = 1;

	for (size_t i = 0; i < COUNT(sections); i++)
		keys[i + 2] = sections[i].key;
	if (!node_int(node_get(layer, "version"), 1, INT32_MAX, &version, err))
		return false;
	if (version != POLICY_VERSION)
		return node_error(node_get(layer, "version"), err,
		                  "this gatelatch reads policies of version %d: upgrade it",
		                  POLICY_VERSION);
	if (!node_map(layer, keys, err) ||
	    !node_choice(node_get(layer, "extends"), parents, &choice, err))
		return false;
	*parent = choice > 0 ? parents[choice] : NULL;
	return true;
}

static bool
read_layers(struct policy *policy, struct error *err)
{
	const char *name = policy->name;
	struct slice text = buf_slice(&policy->text);

	for (size_t i = 0; name && i < COUNT(policy->layers); i++) {
		policy->layers[i] = node_parse(name, text, err);
		if (!policy->layers[i] || !read_head(policy->layers[i], &name, err))
			return false;
		text = name ? policy_shipped(name) : NO_SLICE;
	}
	/* An editor that is still saving leaves this, which must not pass for the default. */
	if (policy->layers[0]->kind == NODE_NULL)
		return error_as(
		    err, REASON_CONFIG,
		    "%s:1: the policy is empty; for the default one, write `extends: default`",
		    policy->name);
	return true;
}

static bool
read_sections(struct policy *policy, struct error *err)
{
	for (size_t s = 0; s < COUNT(sections); s++) {
		for (size_t i = COUNT(policy->layers); i-- > 0;) {
			const struct node *layer = policy->layers[i];

			if (layer &&
			    !sections[s].read(policy, node_get(layer, sections[s].key), err))
				return false;
		}
	}
	return true;
}

struct policy *
policy_parse(const char *name, struct slice text, struct error *err)
{
	CLEANUP(policy_cleanup) struct policy *policy = NEW(struct policy);

	policy->name = xstrdup(name);
	policy->chat_bytes = SIZE_MAX;
	buf_add(&policy->text, text);
	policy->catalog = catalog_open(err);
	if (!policy->catalog || !read_layers(policy, err) || !read_sections(policy, err))
		return NULL;
	return TAKE(policy);
}

struct policy *
policy_load(const char *path, struct error *err)
{
	autobuf struct buf text = { 0 };

	if (policy_shipped(path).ptr)
		return policy_parse(path, policy_shipped(path), err);
	if (!file_read_text(path, POLICY_MAX_SIZE, &text, err)) {
		strcpy(err->reason, REASON_CONFIG);
		return NULL;
	}
	return policy_parse(path, buf_slice(&text), err);
}

void
policy_free(struct policy *policy)
{
	if (!policy)
		return;
	free(policy->approvals);
	tools_free(policy->tools);
	properties_free(policy->properties);
	rates_free(policy->rates);
	workloads_free(policy->workloads);
	roles_free(policy->roles);
	rules_free(policy->rules);
	catalog_free(policy->catalog);
	for (size_t i = 0; i < COUNT(policy->layers); i++)
		node_free(policy->layers[i]);
	buf_free(&policy->text);
	free(policy->name);
	free(policy);
}

void
policy_cleanup(struct policy **policy)
{
	policy_free(*policy);
}

bool
policy_starts_turns(const struct policy *policy, const struct scopes *scopes)
{
	const struct index *methods = &policy->catalog->methods;

	for (size_t i = 0; i < methods->count; i++) {
		const struct group *group = methods->items[i].group;

		if (group->turn && (scopes_mention(scopes, group->effects.items[0]->scope) ||
		                    scopes_name_method(scopes, methods->items[i].name)))
			return true;
	}
	return false;
}

bool
policy_add_scope(const struct policy *policy, const char *scope, struct scopes *out,
                 struct error *err)
{
	return catalog_check_scope(policy->catalog, slice_of(scope), err) &&
	       scopes_add(out, slice_of(scope), err);
}

bool
policy_add_role(const struct policy *policy, const char *role, struct scopes *out,
                struct error *err)
{
	return roles_add(policy->roles, role, out, err);
}

const char *const *
policy_roles(const struct policy *policy)
{
	return roles_names(policy->roles);
}
