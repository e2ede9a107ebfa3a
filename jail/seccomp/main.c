/*
 * Runs at build time, and writes the launcher's seccomp filters as C. Compiling them at each launch
 * would take longer than all the rest of it.
 *
 * A call that is not allowed goes to the launcher, which counts it and answers it. A foreign ABI
 * numbers its calls differently, so it goes there whole.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "jail/jail.h"
#include "jail/seccomp/allowed.h"
#include "jail/seccomp/filter.h"
#include "jail/seccomp/guarded.h"
#include "jail/seccomp/traced.h"

#define SET_ID (S_ISUID | S_ISGID)
#define NEW_NAMESPACES                                                                 \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)
#define INT_BITS 0xffffffffU
#define CALL_NUMBERS 1024

/* The kernel reads an int from the low half of a register, whatever the high half holds. */
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, INT_BITS, (uint32_t)(value))
#define LACKS(argument, bits) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bits, 0)
#define HAS(argument, bits) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bits, bits)
#define RULE(filter, action, name, ...)                                    \
	rule(filter, action, name, (struct scmp_arg_cmp[]){ __VA_ARGS__ }, \
	     COUNT(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))
#define ALLOW_IF(filter, name, ...) RULE(filter, SCMP_ACT_ALLOW, name, __VA_ARGS__)

/* A setuid file in a writable mount would be one on the host too, whatever nosuid says here. */
static const struct {
	const char *name;
	unsigned mode; /* which argument */
} makes_modes[] = {
	{ "open", 2 },     { "openat", 3 },    { "creat", 1 }, { "chmod", 1 },   { "fchmod", 1 },
	{ "fchmodat", 2 }, { "fchmodat2", 2 }, { "mknod", 1 }, { "mknodat", 2 },
};

/* These type into a terminal, or change which kernel code reads it. */
static const uint32_t refused_ioctls[] = { TIOCSTI, TIOCLINUX, TIOCSETD };

static void
check(int result, const char *what)
{
	if (result >= 0)
		return;
	fprintf(stderr, "cannot build the seccomp filter: %s: %s\n", what, strerror(-result));
	exit(1);
}

static void
rule(scmp_filter_ctx filter, uint32_t action, const char *name, const struct scmp_arg_cmp *tests,
     unsigned count)
{
	int number = seccomp_syscall_resolve_name(name);

	/* Negative for a call that this architecture lacks, or that is newer than libseccomp. */
	if (number >= 0)
		check(seccomp_rule_add_array(filter, action, number, count, tests), name);
}

/* libseccomp has no masked "not equal", so this allows each prefix that no refused request has. */
static void
allow_ioctls(scmp_filter_ctx filter)
{
	for (size_t i = 0; i < COUNT(refused_ioctls); i++) {
		for (unsigned bit = 0; bit < 32; bit++) {
			uint32_t mask = INT_BITS << bit;
			uint32_t prefix = (refused_ioctls[i] ^ (1U << bit)) & mask;
			bool harmless = true;

			for (size_t j = 0; j < COUNT(refused_ioctls); j++)
				harmless &= (refused_ioctls[j] & mask) != prefix;
			if (harmless)
				ALLOW_IF(filter, "ioctl",
				         SCMP_A1(SCMP_CMP_MASKED_EQ, mask, prefix));
		}
	}
}

static void
allow_by_argument(scmp_filter_ctx filter)
{
	ALLOW_IF(filter, "clone", LACKS(0, NEW_NAMESPACES));
	/* Other families, such as vsock, ignore network namespaces or are rarely audited. */
	ALLOW_IF(filter, "socket", IS(0, AF_UNIX));
	ALLOW_IF(filter, "socket", IS(0, AF_INET));
	ALLOW_IF(filter, "socket", IS(0, AF_INET6));
	ALLOW_IF(filter, "socket", IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE));
	ALLOW_IF(filter, "socketpair", IS(0, AF_UNIX));
	/* A listener of its own could let through what ours would refuse. */
	ALLOW_IF(filter, "seccomp", LACKS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER));
	/* These change nothing, but make's posix_spawn fails without them. */
	ALLOW_IF(filter, "setresuid", IS(0, -1), IS(1, JAIL_ID), IS(2, -1));
	ALLOW_IF(filter, "setresgid", IS(0, -1), IS(1, JAIL_ID), IS(2, -1));
	allow_ioctls(filter);
}

static bool
guards(enum filter kind)
{
	return kind == FILTER_GUARDED || kind == FILTER_GATEWAY;
}

static bool
holds_back(enum filter kind, const char *name)
{
	return (kind == FILTER_TRACE && traced_call(name)) || (guards(kind) && write_call(name));
}

static void
allow_reading(scmp_filter_ctx filter)
{
	for (size_t i = 0; i < COUNT(write_calls); i++) {
		const struct write_call *call = &write_calls[i];
		int flags = write_call_argument(call, 'f');

		if (call->change == CHANGE_OPEN && flags >= 0)
			ALLOW_IF(filter, call->name, LACKS((unsigned)flags, OPEN_WRITES));
		if (call->change == CHANGE_ACCESS)
			ALLOW_IF(filter, call->name,
			         LACKS((unsigned)write_call_argument(call, 'v'), W_OK));
	}
}

static void
allow_plain_modes(scmp_filter_ctx filter, enum filter kind)
{
	for (size_t i = 0; i < COUNT(makes_modes); i++) {
		const char *name = makes_modes[i].name;
		unsigned mode = makes_modes[i].mode;

		if (!holds_back(kind, name)) {
			ALLOW_IF(filter, name, LACKS(mode, SET_ID));
			continue;
		}
		/* The keeper looks at the mode itself. */
		if (guards(kind))
			continue;
		/* The launcher lets every traced call go on, so these must never reach it. */
		RULE(filter, SCMP_ACT_ERRNO(EPERM), name, HAS(mode, S_ISUID));
		RULE(filter, SCMP_ACT_ERRNO(EPERM), name, HAS(mode, S_ISGID));
	}
}

static void
print_filter(const char *name, scmp_filter_ctx filter)
{
	autoclose int fd = memfd_create(name, 0);
	struct sock_filter step;

	check(seccomp_export_bpf(filter, fd), name);
	check(lseek(fd, 0, SEEK_SET) < 0 ? -errno : 0, name);
	printf("static const struct sock_filter %s[] = {\n", name);
	while (read(fd, &step, sizeof(step)) == sizeof(step))
		printf("\t{ %#x, %u, %u, %#x },\n", step.code, step.jt, step.jf, step.k);
	printf("};\n");
	seccomp_release(filter);
}

static scmp_filter_ctx
allowlist(enum filter kind)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_NOTIFY);

	check(filter ? 0 : -ENOMEM, "start");
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY), "foreign ABIs");
	check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "binary tree");
	for (size_t i = 0; i < COUNT(allowed_calls); i++)
		if (!holds_back(kind, allowed_calls[i]))
			rule(filter, SCMP_ACT_ALLOW, allowed_calls[i], NULL, 0);
	/* A filter cannot read the structures that hold their flags. libc uses the older calls. */
	rule(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3", NULL, 0);
	/* OpenClaw cannot, so its keeper reads them. */
	if (kind != FILTER_GATEWAY)
		rule(filter, SCMP_ACT_ERRNO(ENOSYS), "openat2", NULL, 0);
	allow_by_argument(filter);
	allow_plain_modes(filter, kind);
	if (guards(kind))
		allow_reading(filter);
	return filter;
}

static scmp_filter_ctx
pinning(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	check(filter ? 0 : -ENOMEM, "start");
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW), "foreign ABIs");
	rule(filter, SCMP_ACT_ERRNO(EPERM), "sched_setaffinity", NULL, 0);
	return filter;
}

static void
print_names(void)
{
	printf("#define NATIVE_ABI %#xU\n", seccomp_arch_native());
	printf("static const char call_names[][32] = {\n");
	for (int number = 0; number < CALL_NUMBERS; number++) {
		autofree char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

		if (name)
			printf("\t[%d] = \"%s\",\n", number, name);
	}
	printf("};\n");
}

int
main(int argc, char **argv)
{
	check(argc == 2 && freopen(argv[1], "w", stdout) ? 0 : -EINVAL, "the output file");
	/* For the kernel that the launcher will run on, not the one that builds it. */
	check(seccomp_api_set(5), "API level");
	print_filter("plain_filter", allowlist(FILTER_PLAIN));
	print_filter("gateway_filter", allowlist(FILTER_GATEWAY));
	print_filter("trace_filter", allowlist(FILTER_TRACE));
	print_filter("guarded_filter", allowlist(FILTER_GUARDED));
	print_filter("pin_filter", pinning());
	print_names();
	return fclose(stdout) == 0 ? 0 : 1;
}
