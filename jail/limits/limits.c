#include "jail/limits/limits.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "jail/kernel.h"
#include "jail/seccomp/filter.h"

#define CGROUP_MOUNTS "/sys/fs/cgroup"
#define DEFAULT_DISK_MB 1024
/* The keeper counts as a process, but is not the policy's to pay for. */
#define KEEPERS 1

void
limits_init(struct limits *limits)
{
	*limits = (struct limits){ 0 };
	for (size_t i = 0; i < CGROUP_RESOURCES; i++)
		limits->groups[i].fd = -1;
}

void
limits_inherit(struct limits *limits, enum resource resource, struct limit limit,
               struct cgroup group)
{
	limits->joined = true;
	limits->each[resource] = limit;
	limits->groups[resource] = group;
	limits->hits_before[resource] = cgroup_hits(&group, resource);
}

int64_t
limits_guest_memory(int64_t jail_mb)
{
	return jail_mb + jail_mb / 32 + 128;
}

/* A VM gets extra for QEMU and its translated code, each command's relays, and the initrd. */
int64_t
limits_enforced(const struct limits *limits, enum resource resource)
{
	int64_t value = limits->each[resource].value;

	if (limits->for_vm && resource == RESOURCE_MEMORY)
		return limits_guest_memory(value) + 512;
	if (limits->for_vm && resource == RESOURCE_PROCESSES)
		return 5 * value + 64;
	return limits->for_vm && resource == RESOURCE_DISK ? value + 16 : value;
}

static bool
make_cgroup(struct cgroup *group, const char *id, enum resource resource, int64_t value)
{
	char membership[8192];

	return knob_read(AT_FDCWD, "/proc/self/cgroup", membership, sizeof(membership)) &&
	       cgroup_make(group, CGROUP_MOUNTS, membership, id, resource,
	                   value + (resource == RESOURCE_PROCESSES ? KEEPERS : 0));
}

static enum mechanism
fallback(enum resource resource, int64_t value, int64_t seconds)
{
	if (resource != RESOURCE_CPU)
		return BY_RLIMIT;
	if (value % 1000 == 0)
		return BY_AFFINITY;
	return seconds > 0 ? BY_RLIMIT : BY_NOTHING;
}

static bool
choose(struct limits *limits, const struct jail_policy *policy, const char *id,
       enum resource resource, struct error *err)
{
	struct limit *limit = &limits->each[resource];
	int64_t value = policy->resources[resource];
	bool inherited = limit->value > 0 && (value == 0 || limit->value <= value);

	if (inherited)
		value = limit->value;
	if (value == 0 || (inherited && limit->mechanism == BY_CGROUP))
		return true;
	limit->value = value;
	/* A joined command's processes outlive its launcher, so they get no cgroup of their own. */
	if (!limits->joined &&
	    make_cgroup(&limits->groups[resource], id, resource, limits_enforced(limits, resource)))
		limit->mechanism = BY_CGROUP;
	else
		limit->mechanism = fallback(resource, value, policy->resources[RESOURCE_SECONDS]);
	return limit->mechanism != BY_NOTHING ||
	       error_set(err,
	                 "a fraction of a CPU needs a writable cgroup with the cpu controller. "
	                 "Run in a systemd user service with CPUWeight=100, under a user@.service "
	                 "that has Delegate=cpu; or give cpu a whole number; or set "
	                 "resources.seconds so that an rlimit can stand in");
}

bool
limits_choose(struct limits *limits, const struct jail_policy *policy, const char *id,
              struct error *err)
{
	int64_t disk = policy->resources[RESOURCE_DISK];
	int64_t seconds = policy->resources[RESOURCE_SECONDS];

	for (enum resource resource = 0; resource < CGROUP_RESOURCES; resource++)
		if (!choose(limits, policy, id, resource, err))
			return false;
	limits->each[RESOURCE_DISK] = disk ? (struct limit){ disk, BY_TMPFS_AND_RLIMIT }
	                                   : (struct limit){ DEFAULT_DISK_MB, BY_TMPFS };
	limits->each[RESOURCE_SECONDS] = (struct limit){ seconds, seconds ? BY_TIMER : BY_NOTHING };
	return true;
}

bool
limits_enter(const struct limits *limits, struct error *err)
{
	for (size_t i = 0; i < CGROUP_RESOURCES; i++)
		if (limits->groups[i].fd >= 0 && !cgroup_enter(&limits->groups[i]))
			return error_sys(err, "cannot enter the cgroup for %s", resource_names[i]);
	return true;
}

/* Never raises a limit that the caller already has. */
static bool
lower(int resource, int64_t soft, int64_t hard)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return false;
	if (limit.rlim_max > (rlim_t)hard)
		limit.rlim_max = (rlim_t)hard;
	if (limit.rlim_cur > (rlim_t)soft)
		limit.rlim_cur = (rlim_t)soft;
	return setrlimit(resource, &limit) == 0;
}

/* Starts from the CPU that the scheduler chose, so that jails spread out. */
static bool
pin(int64_t cores)
{
	int first = sched_getcpu();
	cpu_set_t allowed;
	cpu_set_t chosen;

	CPU_ZERO(&chosen);
	if (first < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return false;
	for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&chosen) < cores; i++) {
		int cpu = (first + i) % CPU_SETSIZE;

		if (CPU_ISSET(cpu, &allowed))
			CPU_SET(cpu, &chosen);
	}
	return sched_setaffinity(0, sizeof(chosen), &chosen) == 0 && filter_pin();
}

static bool
apply(const struct limits *limits, enum resource resource)
{
	enum mechanism mechanism = limits->each[resource].mechanism;
	int64_t value = limits_enforced(limits, resource);

	if (mechanism == BY_AFFINITY)
		return pin(value / 1000);
	if (mechanism == BY_TMPFS_AND_RLIMIT)
		return lower(RLIMIT_FSIZE, value << 20, value << 20);
	if (mechanism != BY_RLIMIT)
		return true;
	/* Not RLIMIT_AS: Node and the JVM reserve gigabytes that they never touch. */
	if (resource == RESOURCE_MEMORY)
		return lower(RLIMIT_DATA, value << 20, value << 20);
	if (resource == RESOURCE_PROCESSES)
		return lower(RLIMIT_NPROC, value + KEEPERS, value + KEEPERS);

	int64_t seconds = (value * limits->each[RESOURCE_SECONDS].value + 999) / 1000;

	/* SIGXCPU comes at the soft limit, and says why; SIGKILL would not. */
	return lower(RLIMIT_CPU, seconds, seconds + 1);
}

bool
limits_apply(const struct limits *limits, struct error *err)
{
	/* 1, unlike 0, also stops a core dump that would be piped to a program on the host. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }) < 0 && !lower(RLIMIT_CORE, 0, 0))
		return error_sys(err, "cannot turn core dumps off");
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (!apply(limits, resource))
			return error_sys(err, "cannot limit %s", resource_names[resource]);
	return true;
}

void
limits_close(struct limits *limits)
{
	for (size_t i = 0; i < CGROUP_RESOURCES; i++)
		cgroup_close(&limits->groups[i]);
}

int64_t
limits_hits(const struct limits *limits, enum resource resource)
{
	if (resource >= CGROUP_RESOURCES)
		return 0;
	return cgroup_hits(&limits->groups[resource], resource) - limits->hits_before[resource];
}

static const char *
mechanism_name(const struct limits *limits, enum resource resource)
{
	static const char *const names[] = {
		[BY_RLIMIT] = "rlimit", [BY_AFFINITY] = "affinity",
		[BY_TMPFS] = "tmpfs",   [BY_TMPFS_AND_RLIMIT] = "tmpfs+rlimit",
		[BY_TIMER] = "timer",
	};
	enum mechanism mechanism = limits->each[resource].mechanism;

	if (limits->for_vm && (resource == RESOURCE_MEMORY || resource == RESOURCE_PROCESSES))
		return "vm";
	if (mechanism == BY_CGROUP)
		return limits->groups[resource].version == 1 ? "cgroup1" : "cgroup2";
	return names[mechanism];
}

json_t *
limits_describe(const struct limits *limits)
{
	json_t *all = json_object();

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		int64_t value = limits->each[resource].value;

		if (value == 0)
			continue;
		json_t *number = resource == RESOURCE_CPU ? json_real((double)value / 1000)
		                                          : json_integer(value);

		json_object_set_new(all, resource_names[resource],
		                    json_pack("{s:o, s:s}", "value", number, "mechanism",
		                              mechanism_name(limits, resource)));
	}
	return all;
}

int
limits_cgroup_version(enum resource resource)
{
	CLEANUP(cgroup_close) struct cgroup group = { .fd = -1 };

	return make_cgroup(&group, "trial", resource, 100) ? group.version : 0;
}
