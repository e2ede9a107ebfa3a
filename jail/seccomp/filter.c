#include "jail/seccomp/filter.h"

#include <linux/filter.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "generated/filters.h"

#define X32_BIT 0x40000000

static int
install(const struct sock_filter *steps, size_t count, unsigned flags)
{
	struct sock_fprog program = { (unsigned short)count, (struct sock_filter *)steps };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

int
filter_install(bool trace, struct error *err)
{
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
	int listener = trace ? install(trace_filter, COUNT(trace_filter), flags)
	                     : install(plain_filter, COUNT(plain_filter), flags);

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

void
syscall_refuse(int listener, const struct held_call *call)
{
	struct seccomp_notif_resp answer = { .id = call->notice.id, .error = -call->refusal };

	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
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
