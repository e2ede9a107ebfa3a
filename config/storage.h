/* gatelatch.yaml's `storage`: S3-compatible buckets, to which workers get presigned links. */
#pragma once

#include "config/credentials.h"

/* Its text is borrowed from the config. */
struct storage {
	struct credential key; /* its name, its endpoint, the secret key and who may use that */
	const char *key_id;
	const char *bucket;
	const char *region;
};

struct storages {
	struct storage *items;
	size_t count;
};

/* node may be NULL. */
MUST_USE bool config_read_storages(struct storages *all, struct config_paths *paths,
                                   const struct node *node, struct error *err);
/* NULL if there is none of that name. */
const struct storage *storage_find(const struct storages *all, struct slice name);
void storages_free(struct storages *all);
