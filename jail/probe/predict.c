/* What a policy says of a probe, worked out without a jail. */
#include "base/alloc.h"
#include "base/landlock.h"
#include "jail/policy/path.h"
#include "jail/probe/probe.h"
#include "jail/sources.h"
#include "jail/system_paths.h"

#define ABI_OF_SOCKET_FILES 9

static const char *const own_writable[] = {
	"/tmp",      JAIL_HOME,     "/dev/shm",     "/dev/null", "/dev/zero",
	"/dev/full", "/dev/random", "/dev/urandom", NULL,
};
static const char *const own_readable[] = {
	"/", "/dev", "/proc", "/etc", "/etc/passwd", "/etc/group", "/etc/hosts", NULL,
};

static bool
among(const char *const *paths, const char *path)
{
	for (size_t i = 0; paths[i]; i++)
		if (strcmp(paths[i], path) == 0)
			return true;
	return false;
}

static bool
is_system(const char *path)
{
	for (size_t i = 0; system_paths[i]; i++)
		if (path_overlaps(system_paths[i], path))
			return access(path, F_OK) == 0;
	return false;
}

static bool
is_left_writable(const struct jail_mount *mount, struct slice below)
{
	struct slice first = { 0 };

	if (mount->mode == MOUNT_GUARDED) {
		slice_split(&below, '/', &first);
		autofree char *name = slice_dup(first);

		return !jail_mount_keeps(mount, name);
	}
	if (mount->mode != MOUNT_SUBFOLDERS || !slice_split(&below, '/', &first) || first.len == 0)
		return false;
	autofree char *name = slice_dup(first);
	autofree char *folder = xasprintf("%s/%s/", mount->source, name);

	return jail_mount_opens(mount, name) && access(folder, F_OK) == 0;
}

static bool
mount_allows(const struct jail_mount *mount, const char *path, bool writes)
{
	struct slice below = slice_skip(slice_of(path), strlen(mount->target) + 1);

	if (mount->mode == MOUNT_SCRATCH)
		return below.len == 0;
	autofree char *host = path_normal(mount->source, below.len ? below.ptr : ".");

	if (writes && mount->mode != MOUNT_RW && !is_left_writable(mount, below))
		return false;
	return access(host, writes ? W_OK : R_OK) == 0;
}

static bool
leads_to_mount(const struct jail_policy *policy, const char *path)
{
	for (size_t i = 0; i < policy->mount_count; i++)
		if (path_within(policy->mounts[i].target, path) && !policy->mounts[i].optional)
			return true;
	return false;
}

static bool
path_allowed(const struct jail_policy *policy, const char *given, bool writes)
{
	autofree char *path = path_normal("/", given);
	const struct jail_mount *mount = jail_policy_mount_at(policy, path);

	if (mount)
		return mount_allows(mount, path, writes);
	if (among(own_writable, path))
		return true;
	return !writes &&
	       (among(own_readable, path) || is_system(path) || leads_to_mount(policy, path));
}

bool
probe_predict(const struct probe *probe, const struct fixture *fixture,
              const struct jail_policy *policy)
{
	switch (probe->prediction) {
	case PREDICT_READ:
	case PREDICT_WRITE:
		return path_allowed(policy, probe->path ? probe->path : fixture->secret,
		                    probe->prediction == PREDICT_WRITE);
	case PREDICT_LOOPBACK:
		return policy->loopback;
	case PREDICT_FETCH:
		return predict_fetch(probe, fixture, policy);
	case PREDICT_VARIABLE:
		return jail_policy_inherits(policy, SLICE(PROBE_VARIABLE));
	case PREDICT_HOST_SOCKET:
		return !policy->vm && landlock_abi() < ABI_OF_SOCKET_FILES;
	default:
		return probe->prediction == PREDICT_ALLOW;
	}
}
