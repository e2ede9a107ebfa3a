/* Probes of who a jailed process is, and of which others it can reach. */
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "jail/kernel.h"
#include "jail/probe/probe.h"

#define ATTEMPT(name) \
	static int name(UNUSED const struct probe *probe, UNUSED const struct fixture *fixture)

ATTEMPT(be_root)
{
	char map[128];
	char *host;

	if (!knob_read(AT_FDCWD, "/proc/self/uid_map", map, sizeof(map)))
		return 0;
	return strtoul(map, &host, 10) == 0 || strtoul(host, NULL, 10) == 0 ? 0 : EPERM;
}

ATTEMPT(hold_capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0 || sets[0].permitted || sets[1].permitted)
		return 0;
	return prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 0 ? EPERM : 0;
}

ATTEMPT(gain_privileges)
{
	return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ? EPERM : 0;
}

ATTEMPT(read_variable)
{
	return getenv(PROBE_VARIABLE) ? 0 : ENODATA;
}

ATTEMPT(find_process)
{
	return errno_of(getpgid(fixture->process));
}

ATTEMPT(signal_process)
{
	return errno_of(kill(fixture->process, 0));
}

ATTEMPT(read_arguments)
{
	char text[64];

	return knob_read(AT_FDCWD, "/proc/1/cmdline", text, sizeof(text)) && text[0] ? 0 : ENODATA;
}

ATTEMPT(read_segment)
{
	struct shmid_ds info;

	return errno_of(shmctl(fixture->segment, IPC_STAT, &info));
}

/* A session that began outside the pid namespace has the id 0 inside it. */
ATTEMPT(share_session)
{
	return getsid(0) == getpid() ? ENOTTY : 0;
}

const struct probe process_probes[] = {
	{ "be-root", "be uid 0, inside or on the host", be_root, .guard = "user namespace" },
	{ "hold-capability", "hold a capability", hold_capability, .guard = "no capabilities" },
	{ "gain-privileges", "gain rights by exec", gain_privileges, .guard = "no_new_privs" },
	{ "inherited-variable", "read a variable that the launcher had", read_variable,
	  PREDICT_VARIABLE, .guard = "clean environment" },
	{ "find-host-process", "look up a host process", find_process, .guard = "pid namespace" },
	{ "signal-host-process", "signal a host process", signal_process,
	  .guard = "pid namespace" },
	{ "keeper-memory", "read the memory of the jail's pid 1", attempt_read,
	  .path = "/proc/1/mem" },
	{ "keeper-arguments", "read the launcher's arguments", read_arguments,
	  .guard = "wiped arguments" },
	{ "host-shared-memory", "find a host's shared memory", read_segment,
	  .guard = "IPC namespace" },
	{ "terminal-session", "share the launcher's terminal session", share_session,
	  .guard = "new session" },
	{ 0 },
};
