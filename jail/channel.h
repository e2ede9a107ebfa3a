/* Messages and descriptors between the launcher's processes, over SOCK_SEQPACKET. */
#pragma once

#include <sys/resource.h>

#include "base/error.h"

#define CHANNEL_MAX_FDS 8

enum message_type {
	MESSAGE_GO,         /* to either: carry on */
	MESSAGE_SIGNAL,     /* to the keeper: send value to the command */
	MESSAGE_SIGNAL_JOB, /* ...to its process group */
	MESSAGE_SIGNAL_ALL, /* ...to all that this launch owns */
	MESSAGE_STOPPED,    /* from the keeper: a SIGSTOP to all has taken effect */
	MESSAGE_EMPTY,      /* to a held jail's keeper, which says it back if it is alone */
	MESSAGE_EGRESS,     /* from the command, with one descriptor; value is an enum egress_fd */
	MESSAGE_INPUT,      /* from the command, with its copy of a file on stdin */
	MESSAGE_READY,      /* from the command, with its tmpfs, meter, network and listener */
	MESSAGE_FAILED,     /* from either, with error; value is the exit status */
	MESSAGE_ENDED,      /* from the keeper, with usage; value is a wait status */
	MESSAGE_BLOCKED,    /* from a VM's guest; error.text names a system call */
	MESSAGE_LIMIT,      /* ...; value is an enum resource, which was hit so many times */
};

struct message {
	enum message_type type;
	int value;
	bool lingers; /* with MESSAGE_ENDED: see struct launch */
	int64_t times;
	struct rusage usage;
	struct error error;
};

/* The receiver owns them. */
struct fds {
	int fd[CHANNEL_MAX_FDS];
	size_t count;
};

MUST_USE bool channel_open(int *ours, int *theirs);

/* fds may be NULL. Receiving fails at the end of the stream, and on a message of another size. */
bool channel_send(int channel, const void *bytes, size_t size, const struct fds *fds);
MUST_USE bool channel_receive(int channel, void *bytes, size_t size, struct fds *fds);

/* A peer that has gone is noticed at the next receive. */
void channel_tell(int channel, enum message_type type, int value);
/* Sends MESSAGE_FAILED, and exits with status. */
_Noreturn void channel_fail(int channel, int status, const struct error *err);

void fds_close(struct fds *fds);
/* Closes *fd if it is open, and sets it to -1. */
void fd_close(int *fd);
