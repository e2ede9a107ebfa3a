#include "jail/policy.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "jail/policy/reading.h"

const char *const resource_names[] = { "memoryMb", "processes", "cpu", "diskMb", "seconds", NULL };

static bool
read_command(struct jail_policy *policy, const struct node *node, struct error *err)
{
	if (node && node->kind == NODE_TEXT && strchr(node->text, ' '))
		return node_error(node, err, "command is a list of words, such as [sh, -c, \"%s\"]",
		                  node->text);
	if (node)
		free(TAKE(policy->command));
	return jail_read_texts(node, &policy->command, err);
}

static bool
read_network(struct jail_policy *policy, const struct node *node, struct error *err)
{
	const struct node *allow = node_get(node, "allow");
	enum {
		MODE_NONE,
		MODE_RESTRICTED
	};
	int mode = MODE_RESTRICTED;

	if (!node_map(node, KEYS("mode", "allow", "loopback"), err) ||
	    !node_choice(node_get(node, "mode"), KEYS("none", "restricted"), &mode, err) ||
	    !node_bool(node_get(node, "loopback"), &policy->loopback, err))
		return false;
	if (mode == MODE_NONE && node_count(allow) > 0)
		return node_error(allow, err, "mode: none allows nothing; write mode: restricted");
	if (mode == MODE_NONE)
		egress_rules_free(&policy->allow);
	if (!egress_rules_read(&policy->allow, allow, err))
		return false;
	return policy->loopback || policy->allow.count == 0 ||
	       node_error(node, err, "the proxy is on the jail's loopback; set loopback: true");
}

static bool
read_cores(const struct node *node, int64_t *thousandths, struct error *err)
{
	const char *text = NULL;
	char *end;

	if (!node_text(node, &text, err))
		return false;
	if (!text)
		return true;
	double cores = strtod(text, &end);

	if (*end || !(cores >= 0.01 && cores <= 1024))
		return node_error(node, err,
		                  "cpu is a number of cores from 0.01 to 1024, such as 0.5 or 2, "
		                  "not \"%s\"",
		                  text);
	*thousandths = (int64_t)(cores * 2000 + 1) / 2;
	return true;
}

static bool
read_resources(struct jail_policy *policy, const struct node *node, struct error *err)
{
	int64_t *values = policy->resources;

	return node_map(node, resource_names, err) &&
	       node_int(node_get(node, "memoryMb"), 4, 1 << 24, &values[RESOURCE_MEMORY], err) &&
	       node_int(node_get(node, "processes"), 1, 1 << 20, &values[RESOURCE_PROCESSES],
	                err) &&
	       read_cores(node_get(node, "cpu"), &values[RESOURCE_CPU], err) &&
	       node_int(node_get(node, "diskMb"), 1, 1 << 24, &values[RESOURCE_DISK], err) &&
	       node_int(node_get(node, "seconds"), 1, 1 << 25, &values[RESOURCE_SECONDS], err);
}

static bool
check_variable(const struct node *node, const char *name, struct error *err)
{
	if (name[0] && !strpbrk(name, "=, \t\n"))
		return true;
	return node_error(node, err,
	                  "\"%s\" is not a variable's name; list names as [A, B], and set a value "
	                  "under process.environment",
	                  name);
}

static bool
read_environment(struct jail_policy *policy, const struct node *node, struct error *err)
{
	const struct node *allowed = node_get(node, "allowedEnvironment");
	const struct node *set = node_get(node, "environment");
	const char *value;

	if (!jail_read_texts(allowed, &policy->inherited, err) || !node_map(set, NULL, err))
		return false;
	for (size_t i = 0; i < node_count(allowed); i++)
		if (!check_variable(node_item(allowed, i), node_item(allowed, i)->text, err))
			return false;
	for (size_t i = 0; set && i < set->count; i++)
		if (!check_variable(&set->children[i], set->children[i].key, err) ||
		    !jail_read_text(&set->children[i], &value, err))
			return false;
	policy->environment[policy->layer_count - 1] = set;
	return true;
}

static bool
read_process(struct jail_policy *policy, const struct node *node, struct error *err)
{
	const struct node *capabilities = node_get(node, "capabilities");

	if (!node_map(node, KEYS("capabilities", "allowedEnvironment", "environment", "workdir"),
	              err) ||
	    !node_text(node_get(node, "workdir"), &policy->workdir, err))
		return false;
	if (node_count(capabilities) > 0)
		return node_error(capabilities, err, "a jail never has capabilities; write []");
	if (policy->workdir && policy->workdir[0] != '/')
		return node_error(node_get(node, "workdir"), err,
		                  "workdir is a path inside the jail, and starts with /");
	return read_environment(policy, node, err);
}

/* The gateway's own fetches are no programs of the jail. */
static bool
names_a_program(const struct egress_rule *rule)
{
	for (size_t i = 0; i < json_array_size(rule->binaries); i++)
		if (!egress_is_reader(json_string_value(json_array_get(rule->binaries, i))))
			return true;
	return false;
}

static bool
read_isolation(struct jail_policy *policy, const struct node *root, struct error *err)
{
	int vm = policy->vm;

	if (!node_choice(node_get(root, "isolation"), KEYS("kernel", "vm"), &vm, err))
		return false;
	policy->vm = vm;
	for (size_t i = 0; vm && i < policy->allow.count; i++)
		if (names_a_program(&policy->allow.items[i]))
			return node_error(root, err,
			                  "the rule %s has binaries, and only a VM's own kernel "
			                  "knows which program "
			                  "connects; remove them, or use isolation: kernel",
			                  policy->allow.items[i].name);
	return true;
}

static bool
read_policy(struct jail_policy *policy, const struct node *root, const char *folder,
            struct error *err)
{
	const struct node *kernel = node_get(root, "kernel");

	return node_map(root,
	                KEYS("command", "filesystem", "network", "resources", "process", "kernel",
	                     "isolation", "idle", "storage", "unrecorded"),
	                err) &&
	       read_command(policy, node_get(root, "command"), err) &&
	       jail_read_filesystem(policy, node_get(root, "filesystem"), folder, err) &&
	       read_network(policy, node_get(root, "network"), err) &&
	       jail_read_texts(node_get(root, "storage"), &policy->storage, err) &&
	       read_resources(policy, node_get(root, "resources"), err) &&
	       read_process(policy, node_get(root, "process"), err) &&
	       node_map(kernel, KEYS("landlockAbi"), err) &&
	       node_int(node_get(kernel, "landlockAbi"), 1, 1000, &policy->landlock_abi, err) &&
	       read_isolation(policy, root, err) &&
	       node_duration(node_get(root, "idle"), &policy->idle, err) &&
	       node_bool(node_get(root, "unrecorded"), &policy->unrecorded, err);
}

static bool
add_layer(struct jail_policy *policy, const char *name, struct slice text, const char *folder,
          struct error *err)
{
	if (policy->layer_count == JAIL_POLICY_LAYERS)
		return error_set(err, "a jail policy has at most %d layers", JAIL_POLICY_LAYERS);
	struct node *root = node_parse(name, text, err);

	policy->layers[policy->layer_count++] = root;
	buf_add(&policy->text, text);
	return root && read_policy(policy, root, folder, err);
}

struct jail_policy *
jail_policy_parse(const char *name, struct slice text, const char *folder, struct error *err)
{
	CLEANUP(jail_policy_cleanup) struct jail_policy *policy = NEW(struct jail_policy);

	policy->name = xstrdup(name);
	policy->loopback = true;
	policy->idle = 10 * MINUTE_MS;
	policy->landlock_abi = 1;
	return add_layer(policy, name, text, folder, err) ? TAKE(policy) : NULL;
}

bool
jail_policy_overlay(struct jail_policy *policy, const char *name, struct slice text,
                    struct error *err)
{
	autofree char *base_name = policy->name;

	policy->name = xasprintf("%s + %s", base_name, name);
	return add_layer(policy, name, text, NULL, err);
}

void
jail_policy_free(struct jail_policy *policy)
{
	if (!policy)
		return;
	jail_mounts_free(policy);
	egress_rules_free(&policy->allow);
	free(policy->command);
	free(policy->inherited);
	free(policy->storage);
	free(policy->name);
	buf_free(&policy->text);
	for (size_t i = 0; i < policy->layer_count; i++)
		node_free(policy->layers[i]);
	free(policy);
}

void
jail_policy_cleanup(struct jail_policy **policy)
{
	jail_policy_free(*policy);
}

bool
jail_policy_inherits(const struct jail_policy *policy, struct slice name)
{
	return text_match_any(policy->inherited, name);
}
