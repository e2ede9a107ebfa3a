/* A policy's `filesystem` section: reading its mounts, and finding the one that holds a path. */
#include <limits.h>

#include "base/alloc.h"
#include "base/text.h"
#include "jail/policy/path.h"
#include "jail/policy/reading.h"

#define MAX_MOUNTS 4096

const char *const mount_mode_names[] = { "ro", "rw", "subfolders", "guarded", NULL };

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
	free(mount->aliases);
	free(mount->except);
	free(mount->folders);
	free(mount->hidden);
}

static void
remove_base_mount(struct jail_policy *policy, const char *target)
{
	for (size_t i = 0; i < policy->mount_count; i++) {
		if (strcmp(policy->mounts[i].target, target) != 0 || !policy->mounts[i].of_base)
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
	remove_base_mount(policy, target);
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
read_names(const struct node *mount, const char *key, const char ***names, struct error *err)
{
	if (!jail_read_texts(node_get(mount, key), names, err))
		return false;
	for (const char **name = *names; *name; name++)
		if (strchr(*name, '/') || strcmp(*name, "..") == 0 || strcmp(*name, ".") == 0)
			return node_error(mount, err,
			                  "%s takes folder names without a slash, unlike %s; for a "
			                  "deeper folder, add a mount with mode: ro",
			                  key, *name);
	return true;
}

/* node is NULL for scratch space, whose lists are empty. */
static bool
read_lists(struct jail_mount *mount, const struct node *node, struct error *err)
{
	if (!read_names(node, "except", &mount->except, err) ||
	    !read_names(node, "folders", &mount->folders, err) ||
	    !read_names(node, "hidden", &mount->hidden, err) ||
	    !jail_read_texts(node_get(node, "aliases"), &mount->aliases, err))
		return false;
	if (mount->except[0] && mount->mode != MOUNT_SUBFOLDERS && mount->mode != MOUNT_GUARDED)
		return node_error(node, err, "except needs mode: subfolders or guarded");
	if ((mount->folders[0] || mount->hidden[0]) && mount->mode != MOUNT_GUARDED)
		return node_error(node, err, "folders and hidden need mode: guarded");
	for (const char **alias = mount->aliases; *alias; alias++) {
		autofree char *normal = path_normal("/", *alias);

		if (strcmp(normal, *alias) != 0 || path_within(mount->target, normal) ||
		    path_within(normal, mount->target))
			return node_error(node, err,
			                  "an alias is a plain absolute path apart from its mount, "
			                  "unlike %s",
			                  *alias);
	}
	return true;
}

static bool
read_mount(struct jail_policy *policy, const struct node *node, const char *folder,
           struct error *err)
{
	struct jail_mount *mount = add_mount(policy, node, node->key, err);
	int mode = MOUNT_RO;

	if (!mount ||
	    !node_map(node,
	              KEYS("source", "mode", "optional", "except", "folders", "hidden", "aliases"),
	              err) ||
	    !read_source(mount, node, folder, err) ||
	    !node_choice(node_get(node, "mode"), mount_mode_names, &mode, err) ||
	    !node_bool(node_get(node, "optional"), &mount->optional, err))
		return false;
	mount->mode = (enum mount_mode)mode;
	if (!read_lists(mount, node, err))
		return false;
	for (const char **alias = mount->aliases; *alias; alias++)
		remove_base_mount(policy, *alias);
	return true;
}

static bool
read_scratch(struct jail_policy *policy, const struct node *node, struct error *err)
{
	const char *path;
	struct jail_mount *mount;

	if (!jail_read_text(node, &path, err))
		return false;
	mount = add_mount(policy, node, path, err);
	if (!mount)
		return false;
	mount->mode = MOUNT_SCRATCH;
	return read_lists(mount, NULL, err);
}

/* Nothing is mounted through a link, so a mount below an alias moves to where that leads. */
static void
follow_alias(struct jail_policy *policy, const char *alias, const char *target)
{
	for (size_t i = 0; i < policy->mount_count; i++) {
		autofree char *old = xstrdup(policy->mounts[i].target);

		if (!path_within(old, alias))
			continue;
		free(policy->mounts[i].target);
		policy->mounts[i].target = xasprintf("%s%s", target, &old[strlen(alias)]);
	}
}

static bool
follow_aliases(struct jail_policy *policy, const struct node *node, struct error *err)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		for (const char **alias = policy->mounts[i].aliases; *alias; alias++)
			follow_alias(policy, *alias, policy->mounts[i].target);
	for (size_t i = 0; i < policy->mount_count; i++)
		for (size_t j = 0; policy->mounts[i].aliases[0] && j < policy->mount_count; j++)
			if (i != j &&
			    strcmp(policy->mounts[i].target, policy->mounts[j].target) == 0)
				return node_error(
				    node, err, "%s is mounted twice, by way of an alias; keep one",
				    policy->mounts[i].target);
	return true;
}

bool
jail_read_filesystem(struct jail_policy *policy, const struct node *node, const char *folder,
                     struct error *err)
{
	const struct node *mounts = node_get(node, "mounts");
	const struct node *writable = node_get(node, "writable");
	int root = 0;

	if (!node_map(node, KEYS("root", "writable", "mounts"), err) ||
	    !node_choice(node_get(node, "root"), KEYS("ephemeral"), &root, err) ||
	    !node_map(mounts, NULL, err))
		return false;
	for (size_t i = 0; i < policy->mount_count; i++)
		policy->mounts[i].of_base = true;
	for (size_t i = 0; i < node_count(writable); i++)
		if (!read_scratch(policy, node_item(writable, i), err))
			return false;
	for (size_t i = 0; mounts && i < mounts->count; i++)
		if (!read_mount(policy, &mounts->children[i], folder, err))
			return false;
	return follow_aliases(policy, node, err);
}

void
jail_mounts_free(struct jail_policy *policy)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		mount_free(&policy->mounts[i]);
	free(policy->mounts);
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

bool
jail_mount_opens(const struct jail_mount *mount, const char *subfolder)
{
	return subfolder[0] != '.' && !text_match_any(mount->except, slice_of(subfolder));
}

/* In any case, since the filesystem or a program that loads the name may ignore it. */
static bool
is_among(const char *const *patterns, const char *name)
{
	autofree char *lower = path_folded(name);

	for (size_t i = 0; name[0] && patterns[i]; i++) {
		autofree char *pattern = path_folded(patterns[i]);

		if (text_match(slice_of(pattern), slice_of(lower)))
			return true;
	}
	return false;
}

bool
jail_mount_keeps(const struct jail_mount *mount, const char *name)
{
	return is_among(mount->except, name) || is_among(mount->hidden, name);
}

bool
jail_mount_wants_folder(const struct jail_mount *mount, const char *name)
{
	return is_among(mount->folders, name);
}

bool
jail_policy_guards(const struct jail_policy *policy)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		if (policy->mounts[i].mode == MOUNT_GUARDED)
			return true;
	return false;
}
