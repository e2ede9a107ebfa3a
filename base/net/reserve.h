/*
 * Keeps the last descriptors for those who must get in when all else is full. The kernel gives out
 * the lowest free number, so a descriptor's number shows how full the table is, and nothing needs
 * counting. Safe on any thread.
 */
#pragma once

#include "base/attr.h"

/* Whom a descriptor is for. Each leaves a band of the table to those listed before it. */
enum rank {
	RANK_ADMIN,   /* an admin or approver on the control socket, and the daemon's files */
	RANK_DAEMON,  /* the daemon's own calls to the gateway */
	RANK_OTHER,   /* clients, agents and their tunnels */
	RANK_LASTING, /* a new jail or lease, which must leave room for the calls that end it */
};

/* Whether that rank may keep fd. If not, errno is EMFILE and the caller closes it. */
bool reserve_allows(int fd, enum rank rank);
/* most, or less under a low limit: a cap for connections that anyone can open. */
size_t reserve_portion(size_t most);
