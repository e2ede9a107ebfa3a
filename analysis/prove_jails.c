/*
 * A read-only mount over part of a writable one is not counted as protection: its parent can be
 * renamed, and a file that is missing can be made.
 */
#include "analysis/prove.h"

#include <sys/stat.h>

#include "analysis/egress.h"
#include "base/path.h"
#include "jail/policy/path.h"
#include "jail/policy/protected.h"
#include "policies/properties.h"

/* What OpenClaw loads from a workspace, into the prompt or as code. */
static const char *const persona[] = { "SOUL.md",      "AGENTS.md", "IDENTITY.md",
	                               "BOOTSTRAP.md", "BOOT.md",   "skills",
	                               "hooks",        ".agents",   ".openclaw" };

struct claim {
	const char *name;
	const struct node *jails; /* NULL for all */
	struct protected_set unread, unwritten;
};

/* With its symlinks followed, as far as it exists. The caller frees it. */
static char *
resolved(const char *path)
{
	char *real = realpath(path, NULL);
	const char *slash = strrchr(path, '/');

	if (real || !slash || slash == path)
		return real ? real : xstrdup(path);

	autofree char *parent = path_parent(path);
	autofree char *real_parent = resolved(parent);

	return path_normal(real_parent, &slash[1]);
}

static bool
can_write(const struct jail_mount *mount, const char *source, const char *path)
{
	if (mount->mode == MOUNT_RO || !path_overlaps(path, source))
		return false;
	if (mount->mode == MOUNT_RW || path_within(source, path))
		return true;

	struct slice below = slice_skip(slice_of(path), strlen(source) + (source[1] ? 1 : 0));
	struct slice first;
	struct stat info;

	(void)slice_split(&below, '/', &first);

	autofree char *subfolder = slice_dup(first);
	autofree char *top = path_join(source, subfolder);

	if (mount->mode == MOUNT_GUARDED)
		return !jail_mount_keeps(mount, subfolder);
	return stat(top, &info) == 0 && S_ISDIR(info.st_mode) && jail_mount_opens(mount, subfolder);
}

/* The first of the claim's paths that the mount lays open, or NULL. */
static const char *
reached(const struct claim *claim, const struct jail_mount *mount)
{
	autofree char *source = resolved(mount->source);

	for (size_t i = 0; i < claim->unread.count; i++) {
		autofree char *path = resolved(claim->unread.paths[i].pattern);

		if (path_overlaps(path, source))
			return claim->unread.paths[i].pattern;
	}
	for (size_t i = 0; i < claim->unwritten.count; i++) {
		autofree char *path = resolved(claim->unwritten.paths[i].pattern);

		if (can_write(mount, source, path))
			return claim->unwritten.paths[i].pattern;
	}
	return NULL;
}

static json_t *
find_mount(const struct claim *claim, const struct jail_policy *jail)
{
	for (size_t i = 0; i < jail->mount_count; i++) {
		const struct jail_mount *mount = &jail->mounts[i];
		const char *path = mount->source ? reached(claim, mount) : NULL;

		if (path)
			return json_pack(
			    "{so so so ss so}", "jail", json_text(slice_of(jail->name)), "source",
			    json_text(slice_of(mount->source)), "target",
			    json_text(slice_of(mount->target)), "mode",
			    mount_mode_names[mount->mode], "reaches", json_text(slice_of(path)));
	}
	return NULL;
}

/* Frees the claim's paths. */
static json_t *
prove(struct claim *claim, struct jail_policy *const *jails, size_t count)
{
	json_t *counterexample = NULL;
	json_int_t checked = 0;

	for (size_t i = 0; i < count && !counterexample; i++) {
		if (claim->jails && !patterns_match(claim->jails, slice_of(jails[i]->name)))
			continue;
		counterexample = find_mount(claim, jails[i]);
		checked++;
	}
	protected_free(&claim->unread);
	protected_free(&claim->unwritten);

	/* A property whose jail was not given has not been shown to hold. */
	return json_pack("{so sb sI ss so*}", "property", json_text(slice_of(claim->name)), "holds",
	                 !counterexample && checked > 0, "checked", checked, "of", "jails",
	                 "counterexample", counterexample);
}

static json_t *
prove_no_leak(struct jail_policy *const *jails, size_t count, const struct premises *premises)
{
	json_t *leak = NULL;
	size_t checked = 0;

	for (; checked < count && !leak; checked++)
		leak = egress_find_leak(jails[checked], slice_is(slice_of(premises->agents_jail),
		                                                 jails[checked]->name));
	return json_pack("{ss sb sI ss so*}", "property", "jails-cannot-leak", "holds", !leak,
	                 "checked", (json_int_t)checked, "of", "jails", "counterexample", leak);
}

static void
add_workspace(struct protected_set *set, const struct openclaw *oc, const char *written,
              const char *usual)
{
	autofree char *workspace =
	    written ? openclaw_path(oc, written) : path_join(oc->state, usual);

	for (size_t i = 0; i < COUNT(persona); i++) {
		autofree char *path = path_join(workspace, persona[i]);

		protected_add(set, path, "a persona");
	}
}

static void
add_workspaces(struct protected_set *set, const struct openclaw *oc)
{
	json_auto_t *agents = openclaw_agents(oc->config);
	const char *id;
	json_t *agent;

	add_workspace(set, oc, json_str_at(oc->config, "agents.defaults.workspace"), "workspace");
	json_object_foreach (agents, id, agent) {
		autofree char *usual = xasprintf("workspace-%s", id);

		add_workspace(set, oc, json_get_str(agent, "workspace"), usual);
	}
}

static void
add_listed(struct protected_set *set, const struct node *paths)
{
	for (size_t i = 0; i < node_count(paths); i++)
		protected_add(set, list_text(paths, i), "a path of the policy's");
}

void
prove_jails(const struct policy *policy, struct jail_policy *const *jails, size_t count,
            const struct premises *premises, json_t *results)
{
	struct claim secrets = { "jails-hide-secrets" };
	struct claim personas = { "jails-keep-the-persona" };

	protected_add(&secrets.unread, premises->home, "gatelatch's state");
	if (premises->openclaw) {
		protected_add_openclaw(&secrets.unread, premises->openclaw->state);
		protected_add_openclaw_config(&secrets.unread, premises->openclaw->path);
		add_workspaces(&personas.unwritten, premises->openclaw);
		json_array_append_new(results, prove(&personas, jails, count));
	}
	json_array_append_new(results, prove(&secrets, jails, count));
	json_array_append_new(results, prove_no_leak(jails, count, premises));

	for (size_t i = 0; i < policy->properties->count; i++) {
		const struct property *property = &policy->properties->items[i];
		struct claim claim = { property->name, property->jails };

		if (property->claim.effects)
			continue;
		add_listed(&claim.unread, property->never_reads);
		add_listed(&claim.unwritten, property->never_writes);
		json_array_append_new(results, prove(&claim, jails, count));
	}
}
