/* Which system calls the daemon may make. The rest fail with EPERM. */
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "gateway/confine/confine.h"

#define INT_BITS 0xffffffffU

/* clang-format off */
static const char *const allowed[] = {
	/* Descriptors. */
	"read", "write", "readv", "writev", "pread64", "pwrite64", "pwritev", "lseek", "close", "dup",
	"dup2", "dup3", "fcntl", "flock", "pipe", "pipe2", "fsync", "fdatasync", "fallocate",
	"ftruncate", "fadvise64", "sync_file_range", "splice",

	/* Files, within Landlock's bounds. */
	"open", "openat", "stat", "lstat", "fstat", "newfstatat", "statx", "statfs", "fstatfs",
	"access", "faccessat", "faccessat2", "getdents64", "getcwd", "mkdir", "mkdirat", "rmdir",
	"rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat", "unlink",
	"unlinkat", "readlink", "readlinkat", "umask", "chmod", "fchmod", "fchmodat", "chown",
	"fchown", "fchownat",

	/* Sockets, once made, and waiting. */
	"bind", "listen", "accept", "accept4", "connect", "shutdown", "getsockname", "getpeername",
	"getsockopt", "setsockopt", "sendto", "recvfrom", "sendmsg", "recvmsg", "sendmmsg",
	"recvmmsg", "socketpair", "poll", "ppoll", "select", "pselect6", "epoll_create",
	"epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "eventfd2",

	/* Memory, threads and signals. */
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "msync", "mlock", "munlock",
	"futex", "rseq", "set_robust_list", "sched_yield", "sched_getaffinity", "setpriority", "prctl",
	"exit", "exit_group", "tgkill", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn",
	"rt_sigpending", "rt_sigtimedwait", "sigaltstack", "restart_syscall",

	/* Facts. */
	"getpid", "gettid", "getuid", "geteuid", "getgid", "getegid", "getgroups", "getrlimit",
	"prlimit64", "getrusage", "uname", "sysinfo", "getrandom", "time", "gettimeofday",
	"clock_gettime", "clock_getres", "clock_nanosleep", "nanosleep",

#ifdef __SANITIZE_ADDRESS__
	/* The leak checker stops the process from a helper of its own. */
	"clone", "ptrace", "wait4", "getppid", "getdents",
#endif
};
/* clang-format on */

/* glibc asks the kernel for this host's addresses, to sort the answers of a lookup. */
static const unsigned families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK };
static const unsigned ioctls[] = { FIONBIO, FIONREAD, TIOCOUTQ };

static int
allow_each(scmp_filter_ctx filter, int call, unsigned argument, const unsigned *values,
           size_t count)
{
	int result = 0;

	for (size_t i = 0; i < count && result == 0; i++)
		result =
		    seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
		                     SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, INT_BITS, values[i]));
	return result;
}

static int
add_rules(scmp_filter_ctx filter)
{
	int result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);

	for (size_t i = 0; i < COUNT(allowed) && result == 0; i++) {
		int call = seccomp_syscall_resolve_name(allowed[i]);
		/* Negative for one that this architecture lacks. */
		if (call >= 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	/* clone3's flags are out of a filter's sight. libc then falls back to clone. */
	return result ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
	              ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
	                                  SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
	              ?: allow_each(filter, SCMP_SYS(socket), 0, families, COUNT(families))
	              ?: allow_each(filter, SCMP_SYS(ioctl), 1, ioctls, COUNT(ioctls));
}

bool
confine_calls(struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? add_rules(filter) ?: seccomp_load(filter) : -ENOMEM;

	seccomp_release(filter);
	errno = -result;
	return result == 0 || error_sys(err, "cannot confine the daemon with seccomp");
}
