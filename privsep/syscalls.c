/* Which system calls a process of the daemon may make. The rest fail with EPERM. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/slice.h"
#include "privsep/confine.h"

#define INT_BITS 0xffffffffU
#define SOCKET_TYPE_BITS 0xfU
#define EVERYONE 0U

static const struct {
	unsigned ability;
	const char *names;
} allowed[] = {
	{ EVERYONE,
	  /* Descriptors, and waiting for them. */
	  "read write readv writev pread64 lseek close dup dup2 dup3 fcntl fstat newfstatat pipe "
	  "pipe2 splice accept accept4 shutdown getsockname getpeername getsockopt setsockopt "
	  "sendto recvfrom sendmsg recvmsg poll ppoll select pselect6 epoll_create1 epoll_ctl "
	  "epoll_wait epoll_pwait eventfd2 "
	  /* Memory, threads and signals. */
	  "brk mmap munmap mremap mprotect madvise mlock munlock futex rseq set_robust_list "
	  "sched_yield sched_getaffinity exit exit_group rt_sigaction rt_sigprocmask rt_sigreturn "
	  "rt_sigpending rt_sigtimedwait sigaltstack restart_syscall "
	  /* Facts. */
	  "getpid gettid getuid geteuid getgid getegid uname sysinfo getrandom time gettimeofday "
	  "clock_gettime clock_getres clock_nanosleep nanosleep" },
	{ CAN_READ_FILES, "open openat stat lstat statx statfs fstatfs access faccessat faccessat2 "
	                  "getdents64 getcwd readlink readlinkat fadvise64" },
	{ CAN_CHANGE_FILES,
	  "pwrite64 pwritev flock fsync fdatasync msync fallocate ftruncate sync_file_range mkdir "
	  "mkdirat rmdir rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat "
	  "umask chmod fchmod fchmodat chown fchown fchownat getgroups getrusage "
	  "memfd_create" },
	{ CAN_USE_NETWORK, "bind connect sendmmsg recvmmsg" },
	{ CAN_USE_LOCAL_SOCKETS, "listen" },
	/* Its children load their libraries, and then confine themselves further. */
	{ CAN_START_PROCESSES,
	  "clone execve wait4 kill tgkill getppid close_range prctl prlimit64 arch_prctl "
	  "set_tid_address capset signalfd4 socket socketpair ioctl seccomp "
	  "landlock_create_ruleset "
	  "landlock_add_rule landlock_restrict_self" },
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	/* The leak checker stops the process from a helper of its own. */
	{ CAN_CHANGE_FILES, "clone ptrace wait4 getppid getdents prctl getrlimit personality" },
#endif
};

struct argument_rule {
	unsigned ability;
	int call;
	unsigned argument;
	unsigned mask, value;
};

/* Calls that are allowed with just this value of one argument. */
static const struct argument_rule limited[] = {
	{ EVERYONE, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD },
	{ EVERYONE, SCMP_SYS(prctl), 0, INT_BITS, PR_SET_NAME },
	{ EVERYONE, SCMP_SYS(prlimit64), 0, INT_BITS, 0 },
	{ EVERYONE, SCMP_SYS(ioctl), 1, INT_BITS, FIONBIO },
	{ EVERYONE, SCMP_SYS(ioctl), 1, INT_BITS, FIONREAD },
	{ EVERYONE, SCMP_SYS(ioctl), 1, INT_BITS, TIOCOUTQ },
	/* A pair of datagram sockets could send to any path. */
	{ EVERYONE, SCMP_SYS(socketpair), 1, SOCKET_TYPE_BITS, SOCK_STREAM },
};

/* Landlock's ports bind plain TCP alone: MPTCP or SCTP would get past them. */
static const struct {
	unsigned ability;
	int family, type, protocol;
} sockets[] = {
	{ CAN_USE_NETWORK, AF_INET, SOCK_STREAM, 0 },
	{ CAN_USE_NETWORK, AF_INET, SOCK_STREAM, IPPROTO_TCP },
	{ CAN_USE_NETWORK, AF_INET, SOCK_DGRAM, 0 },
	{ CAN_USE_NETWORK, AF_INET6, SOCK_STREAM, 0 },
	{ CAN_USE_NETWORK, AF_INET6, SOCK_STREAM, IPPROTO_TCP },
	{ CAN_USE_NETWORK, AF_INET6, SOCK_DGRAM, 0 },
	/* glibc asks the kernel for this host's addresses, to sort the answers of a lookup. */
	{ CAN_USE_NETWORK, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE },
	{ CAN_USE_LOCAL_SOCKETS, AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG },
	{ CAN_USE_LOCAL_SOCKETS, AF_UNIX, SOCK_STREAM, 0 },
	{ CAN_USE_LOCAL_SOCKETS, AF_UNIX, SOCK_DGRAM, 0 },
	{ CAN_USE_LOCAL_SOCKETS, AF_UNIX, SOCK_SEQPACKET, 0 },
};

/* Uses of allowed calls that a helper is refused. */
static const struct argument_rule withheld[] = {
	/* These connect, unseen by Landlock. */
	{ EVERYONE, SCMP_SYS(sendto), 3, MSG_FASTOPEN, MSG_FASTOPEN },
	{ EVERYONE, SCMP_SYS(sendmsg), 2, MSG_FASTOPEN, MSG_FASTOPEN },
	{ EVERYONE, SCMP_SYS(sendmmsg), 3, MSG_FASTOPEN, MSG_FASTOPEN },
	/* The core would block in closing a socket that it was handed. */
	{ EVERYONE, SCMP_SYS(setsockopt), 2, INT_BITS, SO_LINGER },
	/* These aim a signal at another process, which Landlock stops only from ABI 6. */
	{ EVERYONE, SCMP_SYS(fcntl), 1, INT_BITS, F_SETOWN },
	{ EVERYONE, SCMP_SYS(fcntl), 1, INT_BITS, F_SETOWN_EX },
};

static int
allow_names(scmp_filter_ctx filter, const char *names)
{
	int result = 0;

	for (struct slice rest = slice_of(names), name;
	     !result && slice_split(&rest, ' ', &name);) {
		autofree char *text = slice_dup(name);
		int call = seccomp_syscall_resolve_name(text);

		/* Negative for one that this architecture lacks. */
		if (call >= 0)
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	return result;
}

static int
add_argument_rule(scmp_filter_ctx filter, uint32_t action, const struct argument_rule *rule)
{
	return seccomp_rule_add(
	    filter, action, rule->call, 1,
	    SCMP_CMP(rule->argument, SCMP_CMP_MASKED_EQ, rule->mask, rule->value));
}

static int
add_rules(scmp_filter_ctx filter, unsigned abilities)
{
	int result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);

	for (size_t i = 0; i < COUNT(allowed) && result == 0; i++) {
		if ((allowed[i].ability & ~abilities) == 0)
			result = allow_names(filter, allowed[i].names);
	}
	for (size_t i = 0; i < COUNT(limited) && result == 0; i++) {
		if ((limited[i].ability & ~abilities) == 0)
			result = add_argument_rule(filter, SCMP_ACT_ALLOW, &limited[i]);
	}
	for (size_t i = 0; i < COUNT(sockets) && result == 0; i++) {
		if ((sockets[i].ability & ~abilities) == 0)
			result = seccomp_rule_add(
			    filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3,
			    SCMP_A0(SCMP_CMP_MASKED_EQ, INT_BITS, sockets[i].family),
			    SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, sockets[i].type),
			    SCMP_A2(SCMP_CMP_MASKED_EQ, INT_BITS, sockets[i].protocol));
	}
	/* clone3's flags are out of a filter's sight. libc then falls back to clone. */
	return result ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
	              ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
	                                  SCMP_A0(SCMP_CMP_MASKED_EQ, INT_BITS, getpid()));
}

/* A filter of their own, since one filter cannot both allow a call and except a use of it. */
static int
withhold(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int result = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < COUNT(withheld) && result == 0; i++)
		result = add_argument_rule(filter, SCMP_ACT_ERRNO(EPERM), &withheld[i]);
	result = result ?: seccomp_load(filter);
	seccomp_release(filter);
	return result;
}

bool
confine_syscalls(unsigned abilities, struct error *err)
{
	bool helper = !(abilities & CAN_USE_LOCAL_SOCKETS);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? add_rules(filter, abilities) : -ENOMEM;

	result = result ?: (helper ? withhold() : 0) ?: seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result == 0 || error_sys(err, "cannot confine the daemon with seccomp");
}
