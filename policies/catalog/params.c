/* The catalog's `params` section: all that a method which changes something may be given. */
#include "policies/catalog/catalog.h"

#include "base/alloc.h"
#include "base/scan.h"

#define LAYERS 2

/* Of a method's list in each layer, the stretch that holds every path beneath some param. */
struct paths {
	struct {
		const struct node *list;
		size_t from, to;
	} layer[LAYERS];
	bool listed;   /* that param is */
	bool branches; /* and so are members of it, which are then all that it may have */
};

static struct paths
paths_of(const struct catalog *catalog, struct slice method)
{
	const struct node *maps[LAYERS] = { catalog->params, catalog->added_params };
	autofree char *name = slice_dup(method);
	struct paths paths = { 0 };

	for (size_t i = 0; i < LAYERS; i++) {
		paths.layer[i].list = node_get(maps[i], name);
		paths.layer[i].to = node_count(paths.layer[i].list);
		paths.branches |= paths.layer[i].list != NULL;
	}
	return paths;
}

static bool
starts_step(char c)
{
	return c == '.' || c == '[';
}

static struct paths
narrow(const struct paths *wider, struct slice path)
{
	struct paths paths = { 0 };

	for (size_t i = 0; i < LAYERS; i++) {
		paths.layer[i].list = wider->layer[i].list;
		for (size_t at = wider->layer[i].from; at < wider->layer[i].to; at++) {
			const char *text = list_text(wider->layer[i].list, at);

			if (!slice_eq(slice_at(text, strnlen(text, path.len)), path) ||
			    (text[path.len] && !starts_step(text[path.len])))
				continue;
			if (paths.layer[i].to == 0)
				paths.layer[i].from = at;
			paths.layer[i].to = at + 1;
			paths.listed = true;
			paths.branches |= text[path.len] != '\0';
		}
	}
	return paths;
}

/* path is value's own. If this is true, it has become that of the unknown param. */
static bool
find_unknown(const struct paths *paths, struct slice value, struct buf *path)
{
	autobuf struct buf scratch = { 0 };
	enum scan_type type = scan_type(value);
	size_t len = path->len;
	struct slice key, inner;

	while (type == SCAN_ARRAY && scan_item(&value, &inner)) {
		buf_puts(path, "[]");
		if (find_unknown(paths, inner, path))
			return true;
		buf_truncate(path, len);
	}
	while (type == SCAN_OBJECT && scan_member(&value, &key, &inner)) {
		key = scan_text(key, &scratch);
		buf_puts(path, len > 0 ? "." : "");
		buf_add(path, key);
		if (key.len == 0 || slice_has(key, SLICE(".")) || slice_has(key, SLICE("[")))
			return true;

		struct paths beneath = narrow(paths, buf_slice(path));

		if (!beneath.listed || (beneath.branches && find_unknown(&beneath, inner, path)))
			return true;
		buf_truncate(path, len);
	}
	return false;
}

bool
catalog_unknown_param(const struct catalog *catalog, struct slice method, struct slice params,
                      struct buf *path)
{
	struct paths paths = paths_of(catalog, method);

	return paths.branches && find_unknown(&paths, params, path);
}

bool
catalog_knows_param(const struct catalog *catalog, struct slice method, struct slice path)
{
	struct paths paths = paths_of(catalog, method);

	for (size_t end = 1; end <= path.len && paths.branches; end++) {
		if (end < path.len && !starts_step(path.ptr[end]))
			continue;
		paths = narrow(&paths, slice_head(path, end));
		if (!paths.listed)
			return false;
	}
	return true;
}

bool
catalog_adds_param(const struct catalog *catalog, struct slice method, const char *at,
                   struct slice key)
{
	struct paths added = paths_of(catalog, method), shipped = added;
	autofree char *text = xasprintf("%s%s%.*s", at ?: "", at ? "." : "", SLICE_ARG(key));
	struct slice path = slice_of(text);

	added.layer[0].to = shipped.layer[1].to = 0;
	return narrow(&added, path).listed && !narrow(&shipped, path).listed;
}

static bool
read_list(struct catalog *catalog, const struct node *entry, struct error *err)
{
	const struct group *group = index_find(&catalog->methods, slice_of(entry->key));
	const struct node *list;

	if (!group)
		return node_error(entry, err,
		                  "`params` names %s, which is no method; list it under `methods`",
		                  entry->key);
	if (!group_changes(group))
		return node_error(entry, err, "%s only reads, so it takes any param; leave it out",
		                  entry->key);
	return list_read(entry, &list, err);
}

bool
catalog_read_params(struct catalog *catalog, const struct node *node, struct error *err)
{
	if (!node_map(node, NULL, err))
		return false;
	for (size_t i = 0; node && i < node->count; i++)
		if (!read_list(catalog, &node->children[i], err))
			return false;
	if (node)
		*(catalog->params ? &catalog->added_params : &catalog->params) = node;
	return true;
}

bool
group_changes(const struct group *group)
{
	for (size_t i = 0; i < group->effects.count; i++)
		if (!group->effects.items[i]->read)
			return true;
	return group->turn || group->model;
}
