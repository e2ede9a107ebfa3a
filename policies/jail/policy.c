#include "policies/jail/policy.h"

#include <limits.h>

#include "base/alloc.h"
#include "base/text.h"
#include "policies/jail/path.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define MAX_MOUNTS 4096

const char *const resource_names[] = { "memoryMb", "processes", "cpu", "diskMb", "seconds", NULL };
const char *const mount_mode_names[] = { "ro", "rw", "subfolders", NULL };

static bool
read_required_text(const struct node *node, const char **out, struct error *err)
{
	*out = NULL;
	if (!node_text(node, out, err))
		return false;
	return *out || node_error(node, err, "this item is empty; put it in quotes, or remove it");
}

/* Adds to the list in *out, if there is one. */
static bool
read_texts(const struct node *list, const char ***out, struct error *err)
{
	size_t count = 0;

	while (*out && (*out)[count])
		count++;
	*out = xreallocarray(*out, count + node_count(list) + 1, sizeof(**out));
	(*out)[count] = NULL;
	for (size_t i = 0; i < node_count(list); i++) {
		if (!read_required_text(node_item(list, i), &(*out)[count], err))
			return false;
		(*out)[++count] = NULL;
	}
	return true;
}

static bool
read_command(struct jail_policy *policy, const struct node *node, struct error *err)
{
	if (node && node->kind == NODE_TEXT && strchr(node->text, ' '))
		return node_error(node, err, "command is a list of words, such as [sh, -c, \"%s\"]",
		                  node->text);
	if (node)
		free(TAKE(policy->command));
	return read_texts(node, &policy->command, err);
}

static bool
check_target(const struct jail_policy *policy, const struct node *node, const char *target,
             struct error *err)
{
	if (strcmp(target, "/") == 0 || path_within(target, "/proc") || path_within(target, "/dev"))
		return node_error(node, err, "%s is the jail's own; choose a path such as /data",
		                  target);
	if (strlen(target) >= PATH_MAX)
		return node_error(node, err, "this path is too long");
	for (size_t i = 0; i < policy->mount_count; i++)
		if (strcmp(policy->mounts[i].target, target) == 0 && !policy->mounts[i].of_base)
			return node_error(node, err, "%s is given twice; keep one", target);
	if (policy->mount_count == MAX_MOUNTS)
		return node_error(node, err, "more than %d mounts; mount a folder that holds them",
		                  MAX_MOUNTS);
	return true;
}

static void
mount_free(struct jail_mount *mount)
{
	free(mount->target);
	free(mount->source);
	free(mount->except);
}

static void
remove_mount(struct jail_policy *policy, const char *target)
{
	for (size_t i = 0; i < policy->mount_count; i++) {
		if (strcmp(policy->mounts[i].target, target) != 0)
			continue;
		mount_free(&policy->mounts[i]);
		policy->mounts[i] = policy->mounts[--policy->mount_count];
		return;
	}
}

static struct jail_mount *
add_mount(struct jail_policy *policy, const struct node *node, const char *path, struct error *err)
{
	autofree char *target = path_normal("/", path);

	if (path[0] != '/') {
		node_fill(node, err, "a path inside the jail starts with /, as in %s", target);
		return NULL;
	}
	if (!check_target(policy, node, target, err))
		return NULL;
	remove_mount(policy, target);
	policy->mounts =
	    xreallocarray(policy->mounts, policy->mount_count + 1, sizeof(*policy->mounts));
	policy->mounts[policy->mount_count] = (struct jail_mount){ .target = TAKE(target) };
	return &policy->mounts[policy->mount_count++];
}

static bool
read_source(struct jail_mount *mount, const struct node *node, const char *folder,
            struct error *err)
{
	const char *source = "";
	autofree char *cwd = NULL;

	if (!node_text(node_get(node, "source"), &source, err))
		return false;
	if (!source[0])
		return node_error(node, err,
		                  "%s needs a source, as in {source: /srv/data, mode: ro}",
		                  mount->target);
	if (source[0] == '~')
		return node_error(node, err, "~ is not expanded in %s; write the whole path",
		                  source);
	if (source[0] != '/' && !folder) {
		folder = cwd = getcwd(NULL, 0);
		if (!cwd)
			return error_sys(err, "cannot find the working folder for %s", source);
	}
	mount->source = path_normal(folder, source);
	return true;
}

static bool
read_mount(struct jail_policy *policy, const struct node *node, const char *folder,
           struct error *err)
{
	struct jail_mount *mount = add_mount(policy, node, node->key, err);
	int mode = MOUNT_RO;

	if (!mount || !node_map(node, KEYS("source", "mode", "optional", "except"), err) ||
	    !read_source(mount, node, folder, err) ||
	    !node_choice(node_get(node, "mode"), mount_mode_names, &mode, err) ||
	    !node_bool(node_get(node, "optional"), &mount->optional, err) ||
	    !read_texts(node_get(node, "except"), &mount->except, err))
		return false;
	mount->mode = (enum mount_mode)mode;
	if (mount->except[0] && mount->mode != MOUNT_SUBFOLDERS)
		return node_error(node, err, "except needs mode: subfolders");
	for (size_t i = 0; mount->except[i]; i++)
		if (strchr(mount->except[i], '/'))
			return node_error(
			    node, err,
			    "except takes folder names without a slash, unlike %s; for a "
			    "deeper folder, add a mount with mode: ro",
			    mount->except[i]);
	return true;
}

static bool
read_scratch(struct jail_policy *policy, const struct node *node, struct error *err)
{
	const char *path;
	struct jail_mount *mount;

	if (!read_required_text(node, &path, err))
		return false;
	mount = add_mount(policy, node, path, err);
	if (!mount)
		return false;
	mount->mode = MOUNT_SCRATCH;
	return read_texts(NULL, &mount->except, err);
}

static bool
read_filesystem(struct jail_policy *policy, const struct node *node, const char *folder,
                struct error *err)
{
	const struct node *mounts = node_get(node, "mounts");
	const struct node *writable = node_get(node, "writable");
	int root = 0;

	if (!node_map(node, KEYS("root", "writable", "mounts"), err) ||
	    !node_choice(node_get(node, "root"), KEYS("ephemeral"), &root, err) ||
	    !node_map(mounts, NULL, err))
		return false;
	for (size_t i = 0; i < node_count(writable); i++)
		if (!read_scratch(policy, node_item(writable, i), err))
			return false;
	for (size_t i = 0; mounts && i < mounts->count; i++)
		if (!read_mount(policy, &mounts->children[i], folder, err))
			return false;
	return true;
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

	if (!read_texts(allowed, &policy->inherited, err) || !node_map(set, NULL, err))
		return false;
	for (size_t i = 0; i < node_count(allowed); i++)
		if (!check_variable(node_item(allowed, i), node_item(allowed, i)->text, err))
			return false;
	for (size_t i = 0; set && i < set->count; i++)
		if (!check_variable(&set->children[i], set->children[i].key, err) ||
		    !read_required_text(&set->children[i], &value, err))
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

static bool
read_policy(struct jail_policy *policy, const struct node *root, const char *folder,
            struct error *err)
{
	const struct node *kernel = node_get(root, "kernel");

	return node_map(root,
	                KEYS("command", "filesystem", "network", "resources", "process", "kernel",
	                     "unrecorded"),
	                err) &&
	       read_command(policy, node_get(root, "command"), err) &&
	       read_filesystem(policy, node_get(root, "filesystem"), folder, err) &&
	       read_network(policy, node_get(root, "network"), err) &&
	       read_resources(policy, node_get(root, "resources"), err) &&
	       read_process(policy, node_get(root, "process"), err) &&
	       node_map(kernel, KEYS("landlockAbi"), err) &&
	       node_int(node_get(kernel, "landlockAbi"), 1, 1000, &policy->landlock_abi, err) &&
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
	for (size_t i = 0; i < policy->mount_count; i++)
		policy->mounts[i].of_base = true;
	return root && read_policy(policy, root, folder, err);
}

struct jail_policy *
jail_policy_parse(const char *name, struct slice text, const char *folder, struct error *err)
{
	CLEANUP(jail_policy_cleanup) struct jail_policy *policy = NEW(struct jail_policy);

	policy->name = xstrdup(name);
	policy->loopback = true;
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
	for (size_t i = 0; i < policy->mount_count; i++)
		mount_free(&policy->mounts[i]);
	free(policy->mounts);
	egress_rules_free(&policy->allow);
	free(policy->command);
	free(policy->inherited);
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

const struct jail_mount *
jail_policy_mount_at(const struct jail_policy *policy, const char *path)
{
	const struct jail_mount *best = NULL;

	for (size_t i = 0; i < policy->mount_count; i++) {
		const struct jail_mount *mount = &policy->mounts[i];

		if (path_within(path, mount->target) &&
		    (!best || path_within(mount->target, best->target)))
			best = mount;
	}
	return best;
}

static bool
any_matches(const char *const *patterns, struct slice name)
{
	for (size_t i = 0; patterns[i]; i++)
		if (text_match(slice_of(patterns[i]), name))
			return true;
	return false;
}

bool
jail_mount_opens(const struct jail_mount *mount, const char *subfolder)
{
	return subfolder[0] != '.' && !any_matches(mount->except, slice_of(subfolder));
}

bool
jail_policy_inherits(const struct jail_policy *policy, struct slice name)
{
	return any_matches(policy->inherited, name);
}
