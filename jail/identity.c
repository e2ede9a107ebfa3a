#include "jail/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "jail/jail.h"
#include "jail/kernel.h"

/* Above the ranges that useradd and systemd hand out, and below 2^31, which breaks some tools. */
#define SPARE_ID 2147400000
#define NOBODY_ID 65534

struct identity
identity_choose(void)
{
	char map[256];

	if (geteuid() != 0)
		return (struct identity){ false, geteuid(), getegid() };
	/* Root in a container has only a slice of the ids. */
	if (knob_read(AT_FDCWD, "/proc/self/uid_map", map, sizeof(map)) &&
	    strstr(map, "4294967295"))
		return (struct identity){ true, SPARE_ID, SPARE_ID };
	return (struct identity){ true, NOBODY_ID, NOBODY_ID };
}

static int
open_process(pid_t pid)
{
	autofree char *path = xasprintf("/proc/%d", pid);

	return open(path, O_PATH | O_CLOEXEC);
}

static bool
write_maps(const struct identity *identity, int process, uid_t uid, gid_t gid, struct error *err)
{
	if (process < 0 || (!identity->privileged && !knob_write(process, "setgroups", "deny")) ||
	    !knob_write(process, "uid_map", "%u %u 1", uid, identity->uid) ||
	    !knob_write(process, "gid_map", "%u %u 1", gid, identity->gid))
		return error_sys(err, "cannot map the jail's user to uid %u", identity->uid);
	return true;
}

bool
identity_map(const struct identity *identity, pid_t pid, struct error *err)
{
	autoclose int process = open_process(pid);

	return write_maps(identity, process, JAIL_ID, JAIL_ID, err);
}

bool
identity_assume(const struct identity *identity, struct error *err)
{
	if ((identity->privileged && !identity->keeps_groups && setgroups(0, NULL) < 0) ||
	    setresgid(JAIL_ID, JAIL_ID, JAIL_ID) < 0 || setresuid(JAIL_ID, JAIL_ID, JAIL_ID) < 0)
		return error_sys(err, "cannot become the jail's user");
	return true;
}

static int
namespace_of(const struct identity *identity, pid_t pid, uid_t owner, gid_t group,
             struct error *err)
{
	autoclose int process = open_process(pid);

	if (!write_maps(identity, process, owner, group, err))
		return -1;
	int fd = openat(process, "ns/user", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		error_fill(err, "", errno, "cannot open a user namespace");
	return fd;
}

int
identity_idmap(const struct identity *identity, uid_t owner, gid_t group, struct error *err)
{
	pid_t parent = getpid();
	pid_t pid = fork_into(CLONE_NEWUSER);

	if (pid < 0) {
		error_fill(err, "", errno, "cannot make a user namespace");
		return -1;
	}
	if (pid == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			pause();
		_exit(0);
	}
	int fd = namespace_of(identity, pid, owner, group, err);

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return fd;
}
