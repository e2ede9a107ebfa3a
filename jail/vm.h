/*
 * `isolation: vm` (docs/reference/vm.md). The launcher makes the usual jail, and runs gatelatch-vm
 * there in place of the command:
 *
 *   host/client.c    stands for the command: relays its streams, and the keeper's messages
 *   host/files.c     serves the jail's files to the guest
 *   host/hub.c       runs QEMU, and makes the guest's connections from inside the jail
 *   guest/init.c     the hub's other end
 *   guest/session.c  the client's other end. It runs the command in a second jail, with jail_run
 *
 * A guest that takes over any of these has gained only the jail, so none of them enforces anything.
 * The launcher trusts none of them. This header is its side.
 */
#pragma once

#include "jail/channel.h"
#include "jail/sources.h"

/* Long, since emulation on a busy machine is slow. */
#define VM_BOOT_S 300
#define KVM_DEVICE "/dev/kvm"

struct vm {
	bool on;
	bool kvm;
	struct jail_mount
	    mounts[4]; /* what the jail needs besides the policy's; for sources_open */
	char *program;
	int job; /* in the command, a file that says what to run; else -1 */
};

/* Turns it on, or refuses what cannot hold in a VM. It may give identity the group of /dev/kvm. */
MUST_USE bool vm_prepare(struct vm *vm, const struct jail_request *request,
                         struct identity *identity, struct error *err);
void vm_close(struct vm *vm);

/* In the command, once it has its root, environment and folder: writes the job. */
MUST_USE bool vm_describe(struct vm *vm, const struct jail_request *request,
                          const struct sources *sources, int launcher, struct error *err);
/* The channel to the launcher stays open, and brings the messages of the guest's keeper. */
_Noreturn void vm_execute(const struct vm *vm, int launcher);

/* Whether QEMU tries this blocked system call as it starts, and does without. */
bool vm_expects(const char *call);
/* In the launcher: the guest's next message, with every member made safe to use. */
MUST_USE bool vm_receive(int channel, struct message *message);
