#include "config/users.h"

#include <grp.h>
#include <pwd.h>

#include "base/alloc.h"

static const char *const lists[] = { "admins", "approvers", "auditors", "agents", NULL };
static const enum right list_rights[] = { RIGHT_ADMIN, RIGHT_APPROVE, RIGHT_AUDIT, RIGHT_AGENT };

static void
grant(struct config_users *users, bool group, id_t id, unsigned rights)
{
	users->grants = xreallocarray(users->grants, users->count + 1, sizeof(*users->grants));
	users->grants[users->count++] = (struct config_grant){ group, id, rights };
}

static bool
read_id(const char *text, id_t *id)
{
	uint64_t number;

	if (!slice_to_u64(slice_of(text), &number) || number >= UINT32_MAX)
		return false;
	*id = (id_t)number;
	return true;
}

bool
config_find_user(const char *name, uid_t *uid)
{
	const struct passwd *user = getpwnam(name);

	if (user)
		*uid = user->pw_uid;
	return user || read_id(name, uid);
}

bool
config_find_group(const struct node *node, const char *name, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(name);

	if (group)
		*gid = group->gr_gid;
	return group || read_id(name, gid) ||
	       node_error(node, err, "this machine has no group \"%s\"", name);
}

/* A socket tells only its peer's primary group, so the other members are looked up now. */
static void
grant_group(struct config_users *users, gid_t gid, unsigned rights)
{
	const struct group *group = getgrgid(gid);
	uid_t uid;

	grant(users, true, gid, rights);
	for (size_t i = 0; group && group->gr_mem[i]; i++)
		if (config_find_user(group->gr_mem[i], &uid))
			grant(users, false, uid, rights);
}

static bool
read_member(struct config_users *users, const struct node *node, unsigned rights, struct error *err)
{
	const char *name = "";
	id_t id;

	if (!node_text(node, &name, err))
		return false;
	if (name[0] == '%') {
		if (!config_find_group(node, &name[1], &id, err))
			return false;
		grant_group(users, id, rights);
		return true;
	}
	if (!config_find_user(name, &id))
		return node_error(node, err,
		                  "this machine has no user \"%s\"; write a login name, a uid, or "
		                  "\"%%group\"",
		                  name);
	grant(users, false, id, rights);
	return true;
}

bool
config_read_users(struct config_users *users, const struct node *node, struct error *err)
{
	if (!node_map(node, lists, err))
		return false;
	for (size_t i = 0; lists[i]; i++) {
		const struct node *list = node_get(node, lists[i]);

		for (size_t j = 0; j < node_count(list); j++)
			if (!read_member(users, node_item(list, j), list_rights[i], err))
				return false;
	}
	return true;
}

unsigned
users_rights(const struct config_users *users, uid_t uid, gid_t gid)
{
	unsigned rights = 0;

	for (size_t i = 0; i < users->count; i++)
		if (users->grants[i].id == (users->grants[i].group ? gid : uid))
			rights |= users->grants[i].rights;
	return rights;
}
