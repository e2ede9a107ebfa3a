/* What passes between a VM's host and its guest. Both ends are one program, so structs go as is. */
#pragma once

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>
#include <time.h>

#include "base/buf.h"

#define VM_QEMU "/usr/bin/qemu-system-x86_64"
/* In the host's jail. */
#define VM_PROGRAM "/.vm/gatelatch-vm"
#define VM_KERNEL "/.vm/kernel"
#define VM_CGROUPS "/sys/fs/cgroup"
/* In the guest: the files of a command's jail on the host, and the way to its SSH agent. */
#define VM_VIEW "/dev/view"
#define VM_SSH_AGENT "/dev/ssh-agent"

/* The most that one request reads or writes of a file, and that request with its header. */
#define VM_MAX_IO ((size_t)128 << 10)
#define VM_MAX_PACKET (VM_MAX_IO + 4096)

enum frame_kind {
	/* On the serial port, where number is a stream's. The first four are mux.c's own. */
	FRAME_DATA,
	FRAME_CREDIT, /* a uint32_t: so many more bytes may be sent */
	FRAME_END,    /* no more data comes */
	FRAME_RESET,  /* nor is any taken */
	FRAME_HELLO,
	FRAME_SYSTEM, /* to the guest: the stream serves the VM's own jail; with a struct arrival */
	FRAME_PLACES, /* to the guest: a union ip_socket for each of that jail's listeners */
	FRAME_SESSION, /* to the guest: SESSION_STREAMS from number on; with a struct arrival */
	FRAME_CONNECT, /* to the host: the stream is for this union ip_socket */
	FRAME_DNS,     /* a query, or its answer */

	/* On a session's control stream, where number is a standard stream's. */
	FRAME_JOB,     /* to the guest */
	FRAME_MESSAGE, /* a struct message, between the two launchers */
	FRAME_OUTPUT,  /* to the host */
	FRAME_UNREAD,  /* to the guest: nobody reads that output any more */
	FRAME_MODES,   /* to the host: a struct termios */
	FRAME_SIZE,    /* to the guest: a struct winsize */
};

struct frame {
	uint32_t kind;
	uint32_t number;
	uint32_t len; /* of what follows */
};

enum session_stream {
	SESSION_CONTROL,
	SESSION_INPUT,
	SESSION_VIEW,
	SESSION_STREAMS,
};

struct arrival {
	struct timespec now;
	uint32_t view; /* the same for jails that have the same files; 0 if the guest needs none */
};

/* Text follows it, each ended by a NUL: the guest's policy, the words, and the variables. */
struct job {
	int launcher; /* the client's channel */
	bool hold, join, probe;
	bool kvm;
	int memory_mb, cpus;
	size_t words, variables;
	size_t view_size; /* of a last text, for the hub, that describes the jail's files; or 0 */
	mode_t umask;
	struct rlimit files;
	bool one_output; /* stdout and stderr are the same file */
	bool is_terminal[3];
	int terminal; /* the first of those, or -1 */
	struct termios modes;
	struct winsize size;
};

void frame_append(struct buf *out, enum frame_kind kind, uint32_t number, struct slice payload);
/* Copies the payload, if it has just that size. */
MUST_USE bool frame_payload(struct slice payload, void *out, size_t size);

/* Each of these waits, also on a descriptor that would not. */
bool frame_send(int fd, enum frame_kind kind, uint32_t number, struct slice payload);
MUST_USE bool frame_receive(int fd, struct frame *frame, struct buf *payload);
ssize_t port_read_some(int fd, void *out, size_t size);
MUST_USE bool port_read(int fd, void *out, size_t size);
bool port_write(int fd, struct slice bytes);
/* Until from ends, which gives true, or either fails. */
bool port_copy(int from, int to);
