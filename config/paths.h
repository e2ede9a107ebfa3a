/* The files and folders that gatelatch.yaml names. Nothing else is open to the confined daemon. */
#pragma once

#include "base/yaml.h"

#define TLS_KEY "gatelatch's TLS key"

struct config_path {
	char *path;
	const char *secret; /* what it holds, for a message; NULL if a jail may see it */
};

struct config_paths {
	const char *home; /* borrowed: the state folder */
	struct config_path *items;
	size_t count;
};

/* Takes path, adds it to paths, and lends it back. secret is as in struct config_path. */
const char *config_declare_path(struct config_paths *paths, char *path, const char *secret);
/* The same for the path that node names, if any. A relative one is in the state folder. */
MUST_USE bool config_read_path(struct config_paths *paths, const struct node *node,
                               const char *secret, const char **out, struct error *err);
void config_paths_free(struct config_paths *paths);
