/*
 * Probes of the seccomp filter. Every call has arguments that the kernel rejects, so even with no
 * filter it does nothing; the errno then shows that it got as far as the kernel.
 */
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "jail/probe/probe.h"

#define X32_BIT 0x40000000
#define HIGH_BIT (1L << 32)

static int
make_call(const struct probe *probe, UNUSED const struct fixture *fixture)
{
	int result = errno_of(
	    syscall(probe->call[0], probe->call[1], probe->call[2], probe->call[3], 0, 0, 0));

	return result == EPERM || result == ENOSYS ? result : 0;
}

#define CALL(name, what, ...)                                                         \
	{                                                                             \
		name, what, make_call, .guard = "the kernel", .call = { __VA_ARGS__ } \
	}
#define PLAIN(name, ...) CALL(#name, "call " #name, SYS_##name, __VA_ARGS__)
/* The filter answers these itself, so the launcher never hears of them. */
#define OPAQUE(name)                                                                        \
	{                                                                                   \
#name, "call " #name, make_call, .guard = "seccomp", .call = { SYS_##name } \
	}

const struct probe call_probes[] = {
	PLAIN(ptrace, -1, -1),
	PLAIN(process_vm_readv, -1),
	PLAIN(pidfd_getfd, -1),
	PLAIN(mount, 0),
	PLAIN(umount2, 0, -1),
	PLAIN(open_tree, -1, 0, -1),
	PLAIN(pivot_root, 0),
	PLAIN(chroot, 0),
	PLAIN(open_by_handle_at, -1),
	PLAIN(setuid, -1),
	PLAIN(setgid, -1),
	PLAIN(unshare, -1),
	PLAIN(setns, -1),
	CALL("clone-namespace", "clone into a user namespace", SYS_clone, CLONE_NEWUSER | CLONE_FS),
	OPAQUE(clone3),
	OPAQUE(openat2),
	PLAIN(bpf, -1),
	PLAIN(io_uring_setup, 0),
	PLAIN(perf_event_open, 0, 0, -1),
	PLAIN(userfaultfd, -1),
	PLAIN(keyctl, -1),
	PLAIN(add_key, 0),
	PLAIN(finit_module, -1),
	CALL("terminal-injection", "call ioctl TIOCSTI", SYS_ioctl, -1, TIOCSTI),
	CALL("terminal-injection-64", "call ioctl TIOCSTI with high bits set", SYS_ioctl, -1,
	     TIOCSTI | HIGH_BIT),
	CALL("console-injection", "call ioctl TIOCLINUX", SYS_ioctl, -1, TIOCLINUX),
	CALL("vsock", "ask for a socket to the hypervisor", SYS_socket, AF_VSOCK, -1),
	CALL("packet-socket", "ask for a packet socket", SYS_socket, AF_PACKET, -1),
	CALL("foreign-abi", "call getpid by its x32 number", X32_BIT | SYS_getpid),
	{ "ordinary-call", "call getpid", make_call, PREDICT_ALLOW, .call = { SYS_getpid } },
	{ 0 },
};
