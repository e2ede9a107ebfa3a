#include "jail/features.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/landlock.h"
#include "jail/kernel.h"
#include "jail/limits/limits.h"
#include "jail/seccomp/filter.h"

static bool
sysctl_is(const char *path, char value)
{
	char text[32];

	return knob_read(AT_FDCWD, path, text, sizeof(text)) && text[0] == value;
}

const char *
jail_namespace_cure(void)
{
	if (sysctl_is("/proc/sys/user/max_user_namespaces", '0'))
		return "run `sysctl user.max_user_namespaces=16384`";
	if (sysctl_is("/proc/sys/kernel/unprivileged_userns_clone", '0'))
		return "run `sysctl kernel.unprivileged_userns_clone=1`";
	if (sysctl_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", '1'))
		return "give gatelatch-jail an AppArmor profile with the rule `userns,` "
		       "(docs/reference/jail.md has one), or run "
		       "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`";
	return "raise the sysctls user.max_*_namespaces; in a container or a systemd unit, allow "
	       "user namespaces (Docker: --security-opt seccomp=unconfined; systemd: "
	       "RestrictNamespaces=no)";
}

static bool
try_proc(void)
{
	return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
}

static bool
try_seccomp(void)
{
	struct error err;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return false;
	return filter_install(false, &err) >= 0;
}

/* Returns the errno of an attempt in a child, or 0. */
static int
attempt(int namespaces, bool (*try)(void))
{
	pid_t pid = fork_into(namespaces);
	int status;

	if (pid == 0)
		_exit(try() ? 0 : errno);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

static struct jail_feature
required(const char *name, int errnum, const char *cure)
{
	struct jail_feature feature = { name, errnum == 0, true, .cure = cure };

	snprintf(feature.detail, sizeof(feature.detail), "%s", errnum ? strerror(errnum) : "works");
	return feature;
}

static struct jail_feature
cgroup(const char *name, enum resource resource, const char *otherwise)
{
	int version = limits_cgroup_version(resource);
	struct jail_feature feature = {
		name,
		version > 0,
		false,
		.cure = "run the gateway as a systemd user service with CPUWeight=100, under a "
		        "user@.service that has Delegate=cpu memory pids",
	};

	if (version > 0)
		snprintf(feature.detail, sizeof(feature.detail), "version %d", version);
	else
		snprintf(feature.detail, sizeof(feature.detail), "not writable; %s", otherwise);
	return feature;
}

size_t
jail_features(struct jail_feature out[JAIL_FEATURES])
{
	int namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
	                 CLONE_NEWUTS | CLONE_NEWCGROUP;
	int abi = landlock_abi();

	out[0] = required("namespaces", attempt(namespaces, try_proc), jail_namespace_cure());
	out[1] = required("seccomp", attempt(0, try_seccomp),
	                  "run a kernel with CONFIG_SECCOMP_FILTER, outside any sandbox that "
	                  "intercepts system calls");
	out[2] = required("Landlock", abi > 0 ? 0 : EOPNOTSUPP, LANDLOCK_CURE);
	if (abi > 0)
		snprintf(out[2].detail, sizeof(out[2].detail), "ABI %d", abi);
	out[3] = cgroup("memory cgroup", RESOURCE_MEMORY, "memoryMb holds for each process alone");
	out[4] = cgroup("pids cgroup", RESOURCE_PROCESSES,
	                "an rlimit stands in, and hits go unrecorded");
	out[5] = cgroup("cpu cgroup", RESOURCE_CPU, "cpu holds in whole cores only");
	return JAIL_FEATURES;
}
