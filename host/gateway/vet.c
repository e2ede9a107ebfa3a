#include "host/gateway/vet.h"

#include "base/alloc.h"
#include "base/json_input.h"
#include "host/gateway/amend.h"
#include "host/gateway/needs.h"
#include "jail/policy/path.h"
#include "jail/policy/reading.h"

static const char *const kept_in_git[] = { "config", "hooks", "info", "modules", NULL };

/* In the state folder: what OpenClaw prepares for a sandbox to read. */
static const char *const sandbox_folders[] = { "sandbox", "sandboxes", "media", "skills" };

struct agent {
	const struct plan *plan;
	const char *id;
	json_t *workspaces;
};

static bool
is_at(const char *path, const char *folder, const char *name)
{
	return path_within(path, folder) && strcmp(&path[strlen(folder)], name) == 0;
}

static bool
keeps(const struct jail_mount *mount, const char *const *names)
{
	for (size_t i = 0; names[i]; i++)
		if (!jail_mount_keeps(mount, names[i]))
			return false;
	return mount->mode == MOUNT_GUARDED;
}

static bool
fits_workspace(const struct jail_mount *mount, const char *root)
{
	if (mount->mode == MOUNT_RO)
		return path_within(mount->source, root);
	return (is_at(mount->source, root, "") && mount->mode == MOUNT_GUARDED) ||
	       (is_at(mount->source, root, "/.git") && keeps(mount, kept_in_git)) ||
	       is_at(mount->source, root, "/.openclaw/jail/tmp");
}

/* The plugin keeps an agent's home and tools in gatelatch/AGENT-DIGEST, or AGENT-DIGEST-SESSION. */
static bool
is_own_site(const struct agent *agent, const char *source)
{
	static const char hex[] = "0123456789abcdef";
	autofree char *prefix = xasprintf("%s/gatelatch/%s-", agent->plan->state, agent->id);

	autofree char *browser =
	    xasprintf("%s/gatelatch/%s.browser/", agent->plan->state, agent->id);

	if (slice_starts(slice_of(source), browser))
		return true;
	if (!slice_starts(slice_of(source), prefix))
		return false;

	const char *rest = &source[strlen(prefix)];

	return strspn(rest, hex) == 8 &&
	       (rest[8] == '/' ||
	        (rest[8] == '-' && strspn(&rest[9], hex) == 32 && rest[41] == '/'));
}

static const json_t *
docker_setting(const struct agent *agent, const char *name)
{
	const json_t *agents = json_object_get(agent->plan->oc->config, "agents");
	json_auto_t *entries = openclaw_agents(agent->plan->oc->config);
	const json_t *own = json_object_get(entries, agent->id);

	return json_object_get(json_at(own, "sandbox.docker"), name)
	           ?: json_object_get(json_at(agents, "defaults.sandbox.docker"), name);
}

static bool
overlaps_loaded(const struct plan *plan, const char *source)
{
	autofree char *folded = path_folded(source);
	const char *key;
	json_t *value;
	size_t i;

	json_array_foreach (plan->kept, i, value)
		if (path_overlaps(json_get_str(value, "pattern"), folded))
			return true;
	json_object_foreach (plan->needs, key, value)
		if (need_of(key, "ro") && path_overlaps(need_of(key, "ro"), source))
			return true;
	return false;
}

/* Whether the config gives it to the agent's sandbox, as SOURCE:TARGET[:OPTIONS]. */
static bool
is_bound(const struct agent *agent, const struct jail_mount *mount)
{
	const json_t *agents = json_object_get(agent->plan->oc->config, "agents"), *bind;
	json_auto_t *binds = json_array();
	size_t i;

	json_array_extend(binds, json_at(agents, "defaults.sandbox.docker.binds"));
	json_array_extend(binds, (json_t *)docker_setting(agent, "binds"));
	json_array_foreach (binds, i, bind) {
		struct slice rest = slice_trim(json_slice(bind)), written = NO_SLICE, target;
		bool whole = slice_split(&rest, ':', &written) && slice_split(&rest, ':', &target);
		autofree char *spelled = slice_dup(written);
		autofree char *source = path_normal("/", spelled);

		if (whole && strcmp(source, mount->source) == 0 &&
		    (mount->mode == MOUNT_RO ||
		     (!slice_has(rest, SLICE("ro")) && !overlaps_loaded(agent->plan, source))))
			return true;
	}
	return false;
}

static bool
may_mount(const struct agent *agent, const struct jail_mount *mount)
{
	const struct plan *plan = agent->plan;
	const char *source = mount->source;

	if (is_bound(agent, mount))
		return true;
	if (!needs_cover(plan->needs, "rw", source))
		return mount->mode == MOUNT_RO &&
		       (needs_cover(plan->needs, "ro", source) || path_within(source, "/usr"));
	for (size_t i = 0; i < json_array_size(agent->workspaces); i++)
		if (fits_workspace(mount, json_string_value(json_array_get(agent->workspaces, i))))
			return true;
	for (size_t i = 0; mount->mode == MOUNT_RO && i < COUNT(sandbox_folders); i++) {
		autofree char *folder = path_join(plan->state, sandbox_folders[i]);

		if (path_within(source, folder))
			return true;
	}
	/* A program that lies in the state folder, as for a skill. */
	return (mount->mode == MOUNT_RO && needs_cover(plan->needs, "ro", source)) ||
	       (json_array_size(agent->workspaces) > 0 && is_own_site(agent, source));
}

static bool
vet_mounts(const struct agent *agent, const struct jail_policy *base,
           const struct jail_policy *overlay, struct error *err)
{
	for (size_t i = 0; i < overlay->mount_count; i++) {
		const struct jail_mount *mount = &overlay->mounts[i];
		const struct jail_mount *same = jail_policy_mount_at(base, mount->target);
		autofree char *parent = path_parent(mount->target);
		/* Replacing the operator's read-only mount could uncover a writable one. */
		bool replaces = same && strcmp(same->target, mount->target) == 0 &&
		                jail_policy_mount_at(base, parent);

		for (const char **alias = mount->aliases; *alias; alias++)
			replaces |= jail_policy_mount_at(base, *alias) != NULL;
		if (replaces)
			return error_set(err, "%s lies in a mount of %s; move that mount",
			                 mount->target, base->name);
		if (!mount->source || !may_mount(agent, mount))
			return error_set(err, "agent %s may not have %s in mode %s", agent->id,
			                 mount->source ?: mount->target,
			                 mount->source ? mount_mode_names[mount->mode] : "scratch");
	}
	return true;
}

/* The limits of a container that the config describes take the place of the policy's. */
static bool
vet_resources(const struct agent *agent, const struct jail_policy *base,
              const struct jail_policy *overlay, struct error *err)
{
	static const char *const settings[RESOURCE_COUNT] = { "memory", "pidsLimit", "cpus", "",
		                                              "" };

	for (size_t i = 0; i < RESOURCE_COUNT; i++)
		if (base->resources[i] > 0 && overlay->resources[i] > base->resources[i] &&
		    !docker_setting(agent, settings[i]))
			return error_set(err, "resources.%s is above that of %s", resource_names[i],
			                 base->name);
	return true;
}

static bool
vet_flags(const struct plan *plan, const struct options *asked, struct error *err)
{
	const struct jail_request *request = &asked->request;
	const char *policy = plan_tool_policy(plan);

	if (request->role || request->gateway || request->unrecorded || request->trace ||
	    request->home || request->environment || request->workdir || asked->policy_json ||
	    asked->policy_overlay || asked->verbose || asked->help)
		return error_set(err, "the plugin uses no such flag");
	/* Without one, a jail of its own has no network and none of the operator's mounts. */
	if (asked->policy ? strcmp(asked->policy, policy) != 0 : request->hold || request->join)
		return error_set(err, "the agents' jail policy is %s", policy);
	return true;
}

/* The plugin finds programs from inside, where a folder may be only the way to a mount. */
static void
drop_unlisted_options(const struct agent *agent, json_t *mounts)
{
	const char *target;
	json_t *mount;
	void *next;

	json_object_foreach_safe (mounts, next, target, mount) {
		autofree char *source = path_normal("/", json_get_str(mount, "source") ?: "");

		if (json_is_true(json_object_get(mount, "optional")) &&
		    !may_mount(agent, &(struct jail_mount){ .source = source, .mode = MOUNT_RO }))
			json_object_del(mounts, target);
	}
}

static bool
vet_overlay(const struct agent *agent, const struct options *asked, struct slice text,
            struct error *err)
{
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *base = jail_policy_load(asked->policy, err);
	CLEANUP(jail_policy_cleanup)
	struct jail_policy *overlay =
	    base ? jail_policy_parse("the request", text, "/", err) : NULL;

	if (!overlay)
		return false;

	const struct node *root = overlay->layers[0];

	return node_map(root, KEYS("filesystem", "network", "resources", "process", "unrecorded"),
	                err) &&
	       node_map(node_get(root, "network"), KEYS("mode"), err) &&
	       node_map(node_get(root, "process"), KEYS("workdir", "environment"), err) &&
	       (!overlay->unrecorded || error_set(err, "every launch is recorded")) &&
	       vet_resources(agent, base, overlay, err) && vet_mounts(agent, base, overlay, err);
}

char *
vet_launch(const struct plan *plan, const struct options *asked, struct slice text,
           struct error *err)
{
	const char *id = json_get_str(asked->request.labels, "agent") ?: "";
	json_auto_t *workspaces = needs_workspaces(plan->oc, id);
	const struct agent agent = { plan, id, workspaces };

	if (!vet_flags(plan, asked, err))
		return NULL;
	if (id[0] && json_array_size(workspaces) == 0) {
		error_fill(err, "", 0, "there is no agent %s with a workspace", id);
		return NULL;
	}
	json_auto_t *overlay = json_parse_input(text, err);
	json_t *mounts = json_at(overlay, "filesystem.mounts");

	drop_unlisted_options(&agent, mounts);

	autofree char *wanted = json_dumps(overlay, JSON_ENCODE_ANY);

	if (!wanted || !vet_overlay(&agent, asked, slice_of(wanted), err))
		return NULL;
	amend_mounts(mounts, plan, workspaces);
	return json_dumps(overlay, JSON_ENCODE_ANY);
}
