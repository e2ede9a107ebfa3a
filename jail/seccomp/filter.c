#include "jail/seccomp/filter.h"

#include <linux/filter.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "generated/filters.h"

#define X32_BIT 0x40000000

/* Newer than the headers that we build with. */
#define WAIT_KILLABLE (1U << 5)
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

static int
install(const struct sock_filter *steps, size_t count, unsigned flags)
{
	struct sock_fprog program = { (unsigned short)count, (struct sock_filter *)steps };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static int
install_listening(enum filter filter)
{
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;

	if (filter == FILTER_PLAIN)
		return install(plain_filter, COUNT(plain_filter), flags);
	if (filter == FILTER_TRACE)
		return install(trace_filter, COUNT(trace_filter), flags);
	const struct sock_filter *steps =
	    filter == FILTER_GATEWAY ? gateway_filter : guarded_filter;
	size_t count = filter == FILTER_GATEWAY ? COUNT(gateway_filter) : COUNT(guarded_filter);
	/* From Linux 5.19, a signal cannot restart a call whose change is being made. */
	int listener = install(steps, count, flags | WAIT_KILLABLE);

	if (listener >= 0 || errno != EINVAL)
		return listener;
	return install(steps, count, flags);
}

int
filter_install(enum filter filter, struct error *err)
{
	int listener = install_listening(filter);

	if (listener < 0 && errno == EBUSY)
		error_fill(
		    err, "", 0,
		    "a container or sandbox around gatelatch already intercepts system calls, "
		    "and the kernel allows only one; turn that off, or run outside it");
	else if (listener < 0)
		error_fill(err, "", errno, "cannot load a seccomp filter (CONFIG_SECCOMP_FILTER)");
	return listener;
}

bool
filter_pin(void)
{
	return install(pin_filter, COUNT(pin_filter), 0) == 0;
}

/* Names come from a closed set, so that a jail cannot fill the log with made-up numbers. */
static void
identify(struct held_call *call)
{
	unsigned number = (unsigned)call->notice.data.nr;
	const char *name = "unknown";

	/* A call newer than our table may be one that libc tries first and can do without. */
	call->refusal = ENOSYS;
	if (call->notice.data.arch != NATIVE_ABI || (number & X32_BIT)) {
		name = "foreign-abi";
		call->refusal = EPERM;
	} else if (number < COUNT(call_names) && call_names[number][0]) {
		name = call_names[number];
		call->refusal = EPERM;
	}
	snprintf(call->name, sizeof(call->name), "%s", name);
}

bool
call_take(int listener, struct held_call *call)
{
	*call = (struct held_call){ 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call->notice) < 0)
		return false;
	identify(call);
	return true;
}

bool
call_waits(int listener, const struct held_call *call)
{
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notice.id) == 0;
}

void
call_return(int listener, const struct held_call *call, int result)
{
	struct seccomp_notif_resp answer = {
		.id = call->notice.id,
		.val = result < 0 ? 0 : result,
		.error = result < 0 ? result : 0,
	};

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void
call_return_file(int listener, const struct held_call *call, int fd, int flags)
{
	struct stat info;
	/* A program cannot be run while we have it open, so its caller waits for our close. */
	bool at_once = fstat(fd, &info) == 0 && !(info.st_mode & S_IXUSR);
	struct seccomp_notif_addfd file = {
		.id = call->notice.id,
		.flags = at_once ? SECCOMP_ADDFD_FLAG_SEND : 0,
		.srcfd = (unsigned)fd,
		.newfd_flags = (unsigned)flags,
	};
	int theirs = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &file);
	int result = theirs < 0 ? -errno : theirs;

	close(fd);
	if (!at_once || theirs < 0)
		call_return(listener, call, result);
}

void
syscall_refuse(int listener, const struct held_call *call)
{
	call_return(listener, call, -call->refusal);
}

void
call_continue(int listener, const struct held_call *call)
{
	struct seccomp_notif_resp answer = {
		.id = call->notice.id,
		.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE,
	};

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void
listener_hurry(int listener)
{
	ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
}
