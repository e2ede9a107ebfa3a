#include "jail/limits/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"
#include "jail/policy/path.h"

#define PREFIX "gatelatch-jail."
#define PERIOD_US 100000

static const struct {
	const char *controller;
	const char *events[2]; /* for each version */
	const char *counter;
} kinds[CGROUP_RESOURCES] = {
	[RESOURCE_MEMORY] = { "memory", { "memory.oom_control", "memory.events" }, "oom_kill" },
	[RESOURCE_PROCESSES] = { "pids", { "pids.events", "pids.events" }, "max" },
	[RESOURCE_CPU] = { "cpu", { "cpu.stat", "cpu.stat" }, "nr_throttled" },
};

static bool
lists(struct slice list, char separator, const char *word)
{
	struct slice item;

	while (slice_split(&list, separator, &item))
		if (slice_is(slice_trim(item), word))
			return true;
	return false;
}

/* The launcher's own cgroup. A controller that version 1 has is absent from version 2. */
static char *
own_folder(const char *mounts, const char *membership, const char *controller, int *version)
{
	struct slice lines = slice_of(membership);
	struct slice unified = NO_SLICE;
	struct slice line;
	struct slice number;
	struct slice field;

	while (slice_split(&lines, '\n', &line)) {
		if (!slice_split(&line, ':', &number) || !slice_split(&line, ':', &field))
			continue;
		if (field.len == 0)
			unified = line;
		if (lists(field, ',', controller)) {
			*version = 1;
			return xasprintf("%s/%s%.*s", mounts, controller, SLICE_ARG(line));
		}
	}
	*version = 2;
	return unified.ptr ? xasprintf("%s%.*s", mounts, SLICE_ARG(unified)) : NULL;
}

/* In version 2, moving a process takes the right to write the common ancestor's cgroup.procs. */
static bool
delegates(const char *folder, const char *controller)
{
	autoclose int fd = open(folder, O_PATH | O_CLOEXEC);
	char enabled[256];

	return fd >= 0 && knob_read(fd, "cgroup.subtree_control", enabled, sizeof(enabled)) &&
	       lists(slice_of(enabled), ' ', controller) &&
	       faccessat(fd, "cgroup.procs", W_OK, 0) == 0;
}

/* In version 2 only the root may hold both processes and limited children; elsewhere, go beside. */
static char *
parent_folder(const char *mounts, const char *membership, const char *controller, int *version)
{
	autofree char *own = own_folder(mounts, membership, controller, version);

	if (!own || *version == 1 || delegates(own, controller))
		return TAKE(own);
	autofree char *above = path_normal(own, "..");

	return path_within(above, mounts) && delegates(above, controller) ? TAKE(above) : NULL;
}

/* A launcher that was killed leaves its cgroup behind. One that is in use cannot be removed. */
static void
sweep(const char *parent)
{
	CLEANUP(listing_close) DIR *folder = listing_open(AT_FDCWD, parent);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct slice name = slice_of(entry->d_name);
		struct slice rest = slice_skip(name, strlen(PREFIX));
		struct slice digits;
		uint64_t pid;

		if (slice_starts(name, PREFIX) && slice_split(&rest, '.', &digits) &&
		    slice_to_u64(digits, &pid) && kill((pid_t)pid, 0) < 0 && errno == ESRCH)
			unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
	}
}

/* The files for swap exist only where the kernel accounts for it. */
static bool
set_memory(const struct cgroup *group, long long bytes)
{
	if (group->version == 1)
		return knob_write(group->fd, "memory.limit_in_bytes", "%lld", bytes) &&
		       (knob_write(group->fd, "memory.memsw.limit_in_bytes", "%lld", bytes) ||
		        errno == ENOENT);
	return knob_write(group->fd, "memory.max", "%lld", bytes) &&
	       (knob_write(group->fd, "memory.swap.max", "0") || errno == ENOENT);
}

static bool
set_limit(const struct cgroup *group, enum resource resource, long long value)
{
	long long quota = value * PERIOD_US / 1000;

	if (resource == RESOURCE_MEMORY)
		return set_memory(group, value << 20);
	if (resource == RESOURCE_PROCESSES)
		return knob_write(group->fd, "pids.max", "%lld", value);
	if (group->version == 2)
		return knob_write(group->fd, "cpu.max", "%lld %d", quota, PERIOD_US);
	return knob_write(group->fd, "cpu.cfs_period_us", "%d", PERIOD_US) &&
	       knob_write(group->fd, "cpu.cfs_quota_us", "%lld", quota);
}

bool
cgroup_make(struct cgroup *group, const char *mounts, const char *membership, const char *id,
            enum resource resource, int64_t value)
{
	autofree char *parent =
	    parent_folder(mounts, membership, kinds[resource].controller, &group->version);

	if (!parent)
		return false;
	sweep(parent);
	/* Controllers that share a hierarchy share the folder. */
	group->path = xasprintf("%s/" PREFIX "%d.%s", parent, getpid(), id);
	if (mkdir(group->path, 0755) == 0 || errno == EEXIST)
		group->fd = open(group->path, O_PATH | O_CLOEXEC);
	/* On failure the folder stays until cgroup_close, as another limit may be set in it. */
	if (group->fd >= 0 && !set_limit(group, resource, value))
		fd_close(&group->fd);
	return group->fd >= 0;
}

bool
cgroup_enter(const struct cgroup *group)
{
	/* Moving only the calling thread spares version 1 a lock that takes milliseconds. */
	return knob_write(group->fd, group->version == 1 ? "tasks" : "cgroup.procs", "0");
}

int64_t
cgroup_hits(const struct cgroup *group, enum resource resource)
{
	char text[1024];
	struct slice line;
	struct slice name;
	uint64_t count;

	if (group->fd < 0 ||
	    !knob_read(group->fd, kinds[resource].events[group->version - 1], text, sizeof(text)))
		return 0;
	for (struct slice lines = slice_of(text); slice_split(&lines, '\n', &line);)
		if (slice_split(&line, ' ', &name) && slice_is(name, kinds[resource].counter) &&
		    slice_to_u64(line, &count))
			return (int64_t)count;
	return 0;
}

void
cgroup_close(struct cgroup *group)
{
	fd_close(&group->fd);
	/* The keepers of joined commands leave a moment after the held jail's processes. */
	for (int tries = 200; group->path && rmdir(group->path) < 0 && errno == EBUSY && tries;
	     tries--)
		usleep(5000);
	free(TAKE(group->path));
}
