#include "jail/vm/guest/launcher.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "jail/channel.h"
#include "jail/kernel.h"
#include "jail/probe/probe.h"

#define HELD_AS "vm"

static bool
attach(int tree, const char *path)
{
	autoclose int owned = tree;

	return move_mount(owned, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static bool
enter_root(int system, int view)
{
	return unshare(CLONE_NEWNS) == 0 && fchdir(system) == 0 && attach(system, "/") &&
	       chroot(".") == 0 && mount("proc", "/proc", "proc", 0, NULL) == 0 &&
	       mount("dev", "/dev", "devtmpfs", 0, NULL) == 0 &&
	       (view < 0 || attach(view, VM_VIEW));
}

/*
 * A joined command finds this done. The guest has only the memory of its limit, and would refuse a
 * program that reserves more than it uses.
 */
static bool
prepare_machine(const struct jail_policy *policy)
{
	struct ifreq device = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	autoclose int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if ((policy->loopback && ioctl(fd, SIOCSIFFLAGS, &device) < 0) ||
	    !knob_write(AT_FDCWD, "/proc/sys/vm/overcommit_memory", "1"))
		return false;
	if (!policy->resources[RESOURCE_MEMORY] && !policy->resources[RESOURCE_PROCESSES])
		return true;
	return mount("cgroup", VM_CGROUPS, "cgroup2", 0, NULL) == 0 &&
	       knob_write(AT_FDCWD, VM_CGROUPS "/cgroup.subtree_control", "+memory +pids");
}

/* The count of them that follow the one at *text, which moves to the last. */
static const char **
take_texts(const char **text, size_t count)
{
	const char **texts = xcalloc(count + 1, sizeof(*texts));

	for (size_t i = 0; i < count; i++)
		texts[i] = *text += strlen(*text) + 1;
	return texts;
}

void
launcher_main(const struct job *job, const char *text, int host, int system, int view)
{
	struct error err;
	struct slice policy = slice_at(text, strlen(text));
	struct jail_request request = {
		.policy = jail_policy_parse("the VM's policy", policy, "/", &err),
		.command = take_texts(&text, job->words),
		.socket = "/dev/no-daemon",
		.unrecorded = true,
		.hold = job->hold ? HELD_AS : NULL,
		.join = job->join ? HELD_AS : NULL,
		.body = job->probe ? probe_attempt_piped : NULL,
		.argv = (char *[]){ program_invocation_name, NULL },
		.host = host,
	};
	int status = JAIL_NOT_MADE;

	environ = (char **)take_texts(&text, job->variables);
	umask(job->umask);
	setrlimit(RLIMIT_NOFILE, &job->files);
	signal(SIGPIPE, SIG_DFL);
	if (!request.policy)
		channel_fail(host, status, &err);
	if (!enter_root(system, view) || (!job->join && !prepare_machine(request.policy)))
		error_fill(&err, "", errno, "cannot prepare the guest");
	else if (jail_run(&request, &status, &err))
		_exit(0);
	channel_fail(host, status, &err);
}
