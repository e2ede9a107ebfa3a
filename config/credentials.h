/* gatelatch.yaml's `credentials`: keys that the egress proxy adds to a jail's requests. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/net/url.h"
#include "config/paths.h"
#include "config/users.h"

#define PLACEHOLDER_PREFIX "gatelatch-placeholder-"

/* Where the jailed gateway writes the placeholder of a key of its own. */
enum swap_place {
	SWAP_NONE,
	SWAP_HEADER,
	SWAP_PATH,
};

/* Of those after the first. */
extern const char *const swap_names[];

/* Its text is borrowed from the config. */
struct credential {
	const char *section; /* of gatelatch.yaml, that it is in */
	const char *name;
	struct destination to; /* the only place that it is sent */
	bool tls;
	const char *header;
	const char *prefix;   /* of the header's value */
	const char *username; /* for HTTP Basic, in which the key is the password; or NULL */
	const char *variable; /* that holds a placeholder in the jail; or NULL */
	const char *file;     /* that holds the key; NULL if `environment` does */
	const char *environment;
	const struct node *agents; /* whose jails may use it; NULL for main alone */
	uid_t *users;              /* who may launch those jails, besides admins */
	size_t user_count;
	enum swap_place swap; /* with one, the key is for the gateway alone */
	const char *frames;   /* a pattern of hosts whose WebSocket takes it too; or NULL */
};

struct credentials {
	struct credential *items;
	size_t count;
	struct node *root; /* holds their text, once they have been read again; or NULL */
};

/* node may be NULL. */
MUST_USE bool config_read_credentials(struct credentials *all, struct config_paths *paths,
                                      const struct node *node, struct error *err);

/* What each entry with a key has: its name, its url, and who may use it. */
MUST_USE bool credential_read_entry(struct credential *credential, const char *section,
                                    const struct node *node, struct error *err);

/* NULL if there is none of that name. */
const struct credential *credential_find(const struct credentials *all, struct slice name);
/* For a jail of that user and, unless it is NULL, that agent. A refusal names the cure. */
MUST_USE bool credential_permits(const struct credential *credential,
                                 const struct config_users *users, uid_t uid, gid_t gid,
                                 const char *agent, struct error *err);
/* Appends the key as it is now, which the caller wipes. A failure never quotes it. */
MUST_USE bool credential_read(const struct credential *credential, struct buf *key,
                              struct error *err);
/* Appends what the header holds after its prefix, which the caller wipes. */
void credential_encode(const struct credential *credential, struct slice key, struct buf *out);
void credentials_free(struct credentials *all);
