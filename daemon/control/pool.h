/*
 * Shares out the local sockets' connections and memory. The socket chooses a peer's pool as much as
 * its user does, since one Unix user is often both the admin and the agent.
 */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "base/error.h"

enum pool_kind {
	POOL_ADMINS, /* admins and approvers, on the control socket */
	POOL_AGENTS, /* agents, on the agent socket */
	POOL_OTHERS,
	POOL_KINDS,
};

/* Zeroed but for its kind, it is empty. */
struct pool {
	enum pool_kind kind;
	size_t count;
	LIST_HEAD(, pool_user) users;
};

/* One connection. Lives inside its owner. */
struct pool_member {
	struct pool_user *user;
	size_t bytes;
	TAILQ_ENTRY(pool_member) link;
};

/*
 * Whether the connection fd may join. If that is only in place of another, *victim is the one to
 * close first; otherwise it is NULL.
 */
MUST_USE bool pool_has_room(const struct pool *pool, int fd, struct pool_member **victim);
void pool_join(struct pool *pool, struct pool_member *member, uid_t uid);
void pool_leave(struct pool_member *member);

/* Sets what the connection holds in memory. False while its user is over the pool's limit. */
bool pool_charge(struct pool_member *member, size_t bytes);
/* Whether the room that is left must be kept for short calls. */
bool pool_crowded(const struct pool_member *member, int fd);
