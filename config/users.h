/* gatelatch.yaml's `users`: what each Unix user may do. */
#pragma once

#include <sys/types.h>

#include "base/yaml.h"

#define NO_GROUP ((gid_t)-1)

/* What the config lets a Unix user do. */
enum right {
	RIGHT_ANY = 0,          /* the handler decides */
	RIGHT_ADMIN = 1 << 0,   /* mint and revoke tokens, stop jails, reload */
	RIGHT_APPROVE = 1 << 1, /* see held requests and decide them */
	RIGHT_AUDIT = 1 << 2,   /* read the log */
	RIGHT_AGENT = 1 << 3,   /* ask and report: the ops of the agent socket, and only those */
};

/* Rights of a user, or of all whose primary group this is. */
struct config_grant {
	bool group;
	id_t id;
	unsigned rights;
};

/* Its owner frees grants. */
struct config_users {
	struct config_grant *grants;
	size_t count;
};

/* node may be NULL. */
MUST_USE bool config_read_users(struct config_users *users, const struct node *node,
                                struct error *err);
/* A socket peer's set of enum right. Never blocks. */
unsigned users_rights(const struct config_users *users, uid_t uid, gid_t gid);

/* A login name or a uid. It may block. */
MUST_USE bool config_find_user(const char *name, uid_t *uid);
/* The same for a group. An error has the place of node. */
MUST_USE bool config_find_group(const struct node *node, const char *name, gid_t *gid,
                                struct error *err);
