/* The sections about Unix users: who may do what, and where they reach the daemon. */
#include <grp.h>
#include <pwd.h>

#include "base/alloc.h"
#include "config/sections.h"

static const char *const lists[] = { "admins", "approvers", "auditors", "agents", NULL };
static const enum right list_rights[] = { RIGHT_ADMIN, RIGHT_APPROVE, RIGHT_AUDIT, RIGHT_AGENT };

static void
grant(struct config *config, bool group, id_t id, unsigned rights)
{
	config->grants =
	    xreallocarray(config->grants, config->grant_count + 1, sizeof(*config->grants));
	config->grants[config->grant_count++] = (struct config_grant){ group, id, rights };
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

static bool
find_group(const struct node *node, const char *name, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(name);

	if (group)
		*gid = group->gr_gid;
	return group || read_id(name, gid) ||
	       node_error(node, err, "this machine has no group \"%s\"", name);
}

/* A socket tells only its peer's primary group, so the other members are looked up now. */
static void
grant_group(struct config *config, gid_t gid, unsigned rights)
{
	const struct group *group = getgrgid(gid);
	uid_t uid;

	grant(config, true, gid, rights);
	for (size_t i = 0; group && group->gr_mem[i]; i++)
		if (config_find_user(group->gr_mem[i], &uid))
			grant(config, false, uid, rights);
}

static bool
read_member(struct config *config, const struct node *node, unsigned rights, struct error *err)
{
	const char *name = "";
	id_t id;

	if (!node_text(node, &name, err))
		return false;
	if (name[0] == '%') {
		if (!find_group(node, &name[1], &id, err))
			return false;
		grant_group(config, id, rights);
		return true;
	}
	if (!config_find_user(name, &id))
		return node_error(node, err,
		                  "this machine has no user \"%s\"; write a login name, a uid, or "
		                  "\"%%group\"",
		                  name);
	grant(config, false, id, rights);
	return true;
}

bool
config_read_users(struct config *config, const struct node *node, struct error *err)
{
	if (!node_map(node, lists, err))
		return false;
	for (size_t i = 0; lists[i]; i++) {
		const struct node *list = node_get(node, lists[i]);

		for (size_t j = 0; j < node_count(list); j++)
			if (!read_member(config, node_item(list, j), list_rights[i], err))
				return false;
	}
	return true;
}

bool
config_read_sockets(struct config *config, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "folder", "group", NULL };
	const char *group = NULL;

	config->sockets = config->home;
	config->socket_group = NO_GROUP;
	return node_map(node, keys, err) &&
	       config_read_path(config, node_get(node, "folder"), "gatelatch's sockets",
	                        &config->sockets, err) &&
	       node_text(node_get(node, "group"), &group, err) &&
	       (!group || find_group(node_get(node, "group"), group, &config->socket_group, err));
}

unsigned
config_rights(const struct config *config, uid_t uid, gid_t gid)
{
	unsigned rights = 0;

	for (size_t i = 0; i < config->grant_count; i++)
		if (config->grants[i].id == (config->grants[i].group ? gid : uid))
			rights |= config->grants[i].rights;
	return rights;
}
