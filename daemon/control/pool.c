#include "daemon/control/pool.h"

#include "base/alloc.h"
#include "base/net/reserve.h"

static const struct {
	size_t connections;
	size_t user_bytes;
	enum rank rank;
} limits[] = {
	[POOL_ADMINS] = { 1024, SIZE_MAX, RANK_ADMIN },
	[POOL_AGENTS] = { 1024, (size_t)256 << 20, RANK_OTHER },
	[POOL_OTHERS] = { 256, (size_t)64 << 20, RANK_OTHER },
};

struct pool_user {
	struct pool *pool;
	uid_t uid;
	size_t count;
	size_t bytes;
	TAILQ_HEAD(, pool_member) members; /* the oldest first */
	LIST_ENTRY(pool_user) link;
};

static size_t
capacity(const struct pool *pool)
{
	size_t most = limits[pool->kind].connections;

	return pool->kind == POOL_OTHERS ? reserve_portion(most) : most;
}

static struct pool_member *
oldest_of_busiest_user(const struct pool *pool)
{
	struct pool_user *busiest = LIST_FIRST(&pool->users), *user;

	LIST_FOREACH (user, &pool->users, link)
		if (user->count >= busiest->count)
			busiest = user;
	return TAILQ_FIRST(&busiest->members);
}

bool
pool_has_room(const struct pool *pool, int fd, struct pool_member **victim)
{
	*victim = NULL;
	if (!reserve_allows(fd, limits[pool->kind].rank))
		return false;
	if (pool->count < capacity(pool))
		return true;
	/* To close a launcher's connection would hide its jail from `jail stop`. */
	if (pool->kind != POOL_AGENTS)
		*victim = oldest_of_busiest_user(pool);
	return *victim != NULL;
}

void
pool_join(struct pool *pool, struct pool_member *member, uid_t uid)
{
	struct pool_user *user = LIST_FIRST(&pool->users);

	while (user && user->uid != uid)
		user = LIST_NEXT(user, link);
	if (!user) {
		user = NEW(struct pool_user);
		*user = (struct pool_user){ pool, uid };
		TAILQ_INIT(&user->members);
		LIST_INSERT_HEAD(&pool->users, user, link);
	}
	*member = (struct pool_member){ user };
	TAILQ_INSERT_TAIL(&user->members, member, link);
	user->count++;
	pool->count++;
}

void
pool_leave(struct pool_member *member)
{
	struct pool_user *user = member->user;

	pool_charge(member, 0);
	TAILQ_REMOVE(&user->members, member, link);
	user->pool->count--;
	if (--user->count > 0)
		return;
	LIST_REMOVE(user, link);
	free(user);
}

bool
pool_charge(struct pool_member *member, size_t bytes)
{
	struct pool_user *user = member->user;

	user->bytes = user->bytes - member->bytes + bytes;
	member->bytes = bytes;
	return user->bytes <= limits[user->pool->kind].user_bytes;
}

bool
pool_crowded(const struct pool_member *member, int fd)
{
	const struct pool_user *user = member->user;
	size_t most = capacity(user->pool);

	return user->count > most - most / 8 || !reserve_allows(fd, RANK_LASTING);
}
