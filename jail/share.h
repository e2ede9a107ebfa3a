/*
 * A held jail, whose user, network, pid and IPC namespaces later commands join. Its launcher hands
 * them out on an abstract socket, which no jail can reach, and only to its own user.
 */
#pragma once

#include <sys/types.h>

#include "jail/channel.h"
#include "jail/limits/limits.h"

struct share {
	int listener;          /* the holder's */
	int holder;            /* a joiner's connection */
	bool egress;           /* the held jail has a way out */
	bool vm;               /* its commands run in a VM */
	struct fds namespaces; /* in the order that they are entered */
};

#define SHARE_NONE ((struct share){ .listener = -1, .holder = -1 })

/* The holder: takes the name, then the namespaces of its keeper, and last its network's. */
MUST_USE bool share_listen(struct share *share, const char *name, struct error *err);
MUST_USE bool share_adopt(struct share *share, pid_t keeper, struct error *err);
void share_add(struct share *share, int fd);
/* Serves one joiner, and returns its connection; or -1. */
MUST_USE int share_accept(const struct share *share, const struct limits *limits);
/* The seccomp listener that a joiner leaves behind for its background processes; or -1. */
MUST_USE int share_inherit(int joiner);

/* A joiner: gets the namespaces, and the holder's limits. */
MUST_USE bool share_join(struct share *share, const char *name, struct limits *limits,
                         struct error *err);
/* In its keeper. Only that one's children will be in the pid namespace. */
MUST_USE bool share_enter(const struct share *share, struct error *err);
/* Leaves the seccomp listener to the holder; if it waits, until the holder has caught up. */
void share_bequeath(const struct share *share, int calls, bool waits);

void share_close(struct share *share);
