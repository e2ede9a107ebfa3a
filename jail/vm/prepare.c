/* The launcher's side of a VM: whether one can start, and what it hears from it. */
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/kvm.h>

#include "base/home.h"
#include "jail/vm.h"
#include "jail/vm/wire.h"

#define KERNEL_FOLDER "/usr/local/lib/gatelatch/kernel"
#define KERNEL_SCRIPT "libexec/gatelatch-get-kernel"

static bool
check_request(const struct jail_request *request, struct error *err)
{
	const struct jail_policy *policy = request->policy;
	struct stat info;

	if (request->trace)
		return error_set(err,
		                 "--trace does not work in a VM; use it with isolation: kernel");
	if (request->gateway)
		return error_set(err, "the gateway cannot run in a VM; remove isolation: vm");
	for (size_t i = 0; i < policy->mount_count; i++)
		if (policy->mounts[i].source && !policy->mounts[i].optional &&
		    stat(policy->mounts[i].source, &info) == 0 &&
		    (S_ISSOCK(info.st_mode) || S_ISFIFO(info.st_mode)))
			return error_set(
			    err,
			    "%s is a socket or a FIFO, which a VM cannot share with the "
			    "host; remove that mount or mark it optional, or use isolation: kernel",
			    policy->mounts[i].source);
	return true;
}

static bool
check_installed(const char *program, struct error *err)
{
	autofree char *script = home_installed(KERNEL_SCRIPT, err);

	if (!script)
		return false;
	if (access(program, X_OK) < 0)
		return error_set(
		    err,
		    "isolation: vm needs %s, which is built only on x86-64 with static "
		    "libraries; run scripts/deps, and build again",
		    program);
	if (access(VM_QEMU, X_OK) < 0 || access(KERNEL_FOLDER "/vmlinuz", R_OK) < 0)
		return error_set(err,
		                 "isolation: vm needs QEMU and a kernel for it; as root, run "
		                 "`apt-get install qemu-system-x86 binutils && %s`",
		                 script);
	return true;
}

/* Root's jail is another user, who can open the device only by way of its group. */
static bool
lend_group(int device, struct identity *identity)
{
	struct stat info;

	if (fstat(device, &info) < 0 || info.st_gid == 0 || !(info.st_mode & S_IWGRP))
		return false;
	identity->keeps_groups = setgroups(1, &info.st_gid) == 0;
	return identity->keeps_groups;
}

/* Other drivers, such as PVM, offer the device too, but cannot boot a stock kernel. */
static bool
kvm_works(struct identity *identity)
{
	if (access("/sys/module/kvm_intel", F_OK) < 0 && access("/sys/module/kvm_amd", F_OK) < 0)
		return false;
	autoclose int device = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
	autoclose int machine = device < 0 ? -1 : ioctl(device, KVM_CREATE_VM, 0);

	return machine >= 0 && (!identity->privileged || lend_group(device, identity));
}

bool
vm_prepare(struct vm *vm, const struct jail_request *request, struct identity *identity,
           struct error *err)
{
	vm->program = home_installed("libexec/gatelatch-vm", err);
	if (!vm->program || !check_request(request, err) || !check_installed(vm->program, err))
		return false;
	vm->on = true;
	vm->mounts[0] = (struct jail_mount){ (char *)VM_PROGRAM, vm->program };
	if (request->join)
		return true;
	vm->mounts[1] = (struct jail_mount){ (char *)VM_KERNEL, (char *)KERNEL_FOLDER };
	/* This jail's root is the guest's too, which has something to mount there. */
	vm->mounts[2] = (struct jail_mount){ (char *)VM_CGROUPS, .mode = MOUNT_SCRATCH };
	vm->kvm = kvm_works(identity);
	return true;
}

void
vm_close(struct vm *vm)
{
	free(vm->program);
}

bool
vm_expects(const char *call)
{
	return strcmp(call, "io_uring_setup") == 0 || strcmp(call, "set_mempolicy") == 0;
}

static void
make_printable(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = ' ';
}

bool
vm_receive(int channel, struct message *message)
{
	struct message said;

	if (!channel_receive(channel, &said, sizeof(said), NULL))
		return false;
	*message = (struct message){ said.type, said.value, .times = said.times & USHRT_MAX };
	message->usage = (struct rusage){
		{ said.usage.ru_utime.tv_sec & INT_MAX, said.usage.ru_utime.tv_usec & INT_MAX },
		{ said.usage.ru_stime.tv_sec & INT_MAX, said.usage.ru_stime.tv_usec & INT_MAX },
		.ru_maxrss = said.usage.ru_maxrss & INT_MAX,
	};
	memcpy(message->error.text, said.error.text, sizeof(said.error.text));
	make_printable(message->error.text, sizeof(message->error.text));
	if (said.type == MESSAGE_BLOCKED)
		message->error.text[sizeof(said.error.reason)] = '\0';
	if (said.type == MESSAGE_FAILED && said.value != JAIL_CANNOT_EXEC &&
	    said.value != JAIL_NOT_FOUND)
		message->value = JAIL_NOT_MADE;
	return said.type != MESSAGE_LIMIT || (unsigned)said.value < RESOURCE_COUNT;
}
