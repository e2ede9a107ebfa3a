#include "config/storage.h"

#include "base/alloc.h"
#include "base/text.h"

/* These go into links as they are. */
static bool
read_name(const struct node *storage, const char *key, const char **out, struct error *err)
{
	const struct node *node = node_get(storage, key);

	if (!node_text(node, out, err))
		return false;
	if (!*out)
		return node_error(storage, err, "%s needs its %s", storage->key, key);
	return (text_is_word(slice_of(*out), "._-") && !strstr(*out, "..") && **out != '.') ||
	       node_error(node, err, "%s is a name of letters, digits, and . _ -; not \"%s\"", key,
	                  *out);
}

static bool
read_one(struct config_paths *paths, struct storage *storage, const struct node *node,
         struct error *err)
{
	static const char *const keys[] = {
		"url", "bucket", "region", "accessKeyId", "secretFile", "agents", "users", NULL,
	};

	storage->region = "us-east-1";
	return node_map(node, keys, err) &&
	       credential_read_entry(&storage->key, "storage", node, err) &&
	       read_name(node, "bucket", &storage->bucket, err) &&
	       read_name(node, "region", &storage->region, err) &&
	       read_name(node, "accessKeyId", &storage->key_id, err) &&
	       config_read_path(paths, node_get(node, "secretFile"), "a storage key",
	                        &storage->key.file, err) &&
	       (storage->key.file ||
	        node_error(node, err, "%s needs secretFile, which holds its secret key alone",
	                   node->key));
}

bool
config_read_storages(struct storages *all, struct config_paths *paths, const struct node *node,
                     struct error *err)
{
	if (!node_map(node, NULL, err))
		return false;
	all->items = xcalloc(node ? node->count + 1 : 1, sizeof(*all->items));
	for (size_t i = 0; node && i < node->count; i++)
		if (!read_one(paths, &all->items[all->count++], &node->children[i], err))
			return false;
	return true;
}

const struct storage *
storage_find(const struct storages *all, struct slice name)
{
	for (size_t i = 0; i < all->count; i++)
		if (slice_is(name, all->items[i].key.name))
			return &all->items[i];
	return NULL;
}

void
storages_free(struct storages *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(all->items[i].key.users);
	free(all->items);
}
