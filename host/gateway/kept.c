#include "host/gateway/kept.h"

#include <glob.h>

#include "base/embed.h"
#include "host/gateway/known.h"
#include "host/gateway/needs.h"
#include "jail/policy/path.h"

EMBED(names_text, "plugin/jail/kept.json")

/* The entries of a folder of skills, hooks or plugins, and theirs, may be links to elsewhere. */
static const char *const below_code[] = { "/*", "/*/*" };

/* What the entries that are being added share. */
struct scope {
	json_t *kept;
	const char *folder;
	json_t *agents; /* NULL unless folder is a workspace */
};

static void
add(const struct scope *scope, const char *kind, const char *path)
{
	autofree char *pattern = path_folded(path);
	bool inside = scope->agents && path_within(path, scope->folder);

	json_array_append_new(scope->kept,
	                      json_pack("{so ss so* sO*}", "pattern", json_string_nocheck(pattern),
	                                "kind", kind, "root",
	                                inside ? json_string_nocheck(scope->folder) : NULL,
	                                "agents", inside ? scope->agents : NULL));
}

/* An install may make links, and so must not open what they lead to. */
static void
add_target(const struct scope *scope, const char *kind, const char *path, const char *known)
{
	autofree char *real = realpath(path, NULL);

	if (real && !path_within(real, known))
		add(scope, strcmp(kind, "config") == 0 ? kind : "fixed", real);
}

/* Adds the path and, if it is a link, its target. */
static void
add_name(const struct scope *scope, const char *kind, const char *name)
{
	autofree char *path = path_join(scope->folder, name);
	autofree char *real = realpath(path, NULL);

	add(scope, kind, path);
	add_target(scope, kind, path, path);
	for (size_t i = 0; real && strcmp(kind, "code") == 0 && i < COUNT(below_code); i++) {
		autofree char *pattern = xasprintf("%s%s", real, below_code[i]);
		CLEANUP(globfree) glob_t found = { 0 };

		glob(pattern, GLOB_NOSORT, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			add_target(scope, kind, found.gl_pathv[j], real);
	}
}

static void
add_names(const struct scope *scope, const char *kind, const json_t *names)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		add_name(scope, kind, json_string_value(json_array_get(names, i)));
}

static void
add_state(const struct scope *scope)
{
	CLEANUP(node_cleanup) struct node *known = known_load();
	const struct node *kinds = node_get(known, "state");

	for (const struct node *kind = kinds->children; kind < &kinds->children[kinds->count];
	     kind++)
		for (size_t i = 0; i < node_count(kind); i++)
			add_name(scope, kind->key, node_item(kind, i)->text);
}

/* A new object: the agents of each workspace, by its real path. */
static json_t *
workspaces_of(const struct openclaw *oc)
{
	json_auto_t *ids = needs_agents(oc);
	json_t *all = json_object(), *id, *root;
	size_t i, j;

	json_array_foreach (ids, i, id) {
		json_auto_t *roots = needs_workspaces(oc, json_string_value(id));

		json_array_foreach (roots, j, root) {
			if (!json_object_get(all, json_string_value(root)))
				json_object_set_new(all, json_string_value(root), json_array());
			json_array_append(json_object_get(all, json_string_value(root)), id);
		}
	}
	return all;
}

static void
add_workspaces(json_t *kept, const struct openclaw *oc)
{
	json_auto_t *names = json_parse(names_text(), NULL);
	json_auto_t *workspaces = workspaces_of(oc);
	const char *root;
	json_t *agents;

	json_object_foreach (workspaces, root, agents) {
		const struct scope scope = { kept, root, agents };

		add_names(&scope, "persona", json_object_get(names, "persona"));
		add_name(&scope, "persona", "users");
		add_names(&scope, "code", json_object_get(names, "code"));
		add_names(&scope, "fixed", json_object_get(names, "obeyed"));
	}
}

/* What it has to read stays so inside a writable folder, and no link to a need may be turned. */
static void
add_needs(const struct scope *scope, json_t *needs)
{
	const char *key;
	json_t *spellings, *spelled;
	size_t i;

	json_object_foreach (needs, key, spellings) {
		const char *path = need_of(key, "ro") ?: need_of(key, "link");

		autofree char *writable = xasprintf("rw %s", path ?: "");

		/* A workspace may be on PATH. */
		if (path && needs_cover(needs, "rw", path) && !json_object_get(needs, writable))
			add(scope, "fixed", path);
		json_array_foreach (spellings, i, spelled)
			add(scope, "fixed", json_string_value(spelled));
	}
}

json_t *
kept_find(const struct openclaw *oc, const char *state, json_t *needs, const char *policy)
{
	const struct scope scope = { json_array(), state };
	autofree char *for_undo = xasprintf("%s/*-gatelatch", state); /* harden's two copies */

	add_name(&scope, "config", oc->path);
	add_names(&scope, "config", oc->includes);
	add(&scope, "fixed", for_undo);
	add_name(&scope, "fixed", policy);
	add_workspaces(scope.kept, oc);
	add_state(&scope);
	add_needs(&scope, needs);
	return scope.kept;
}

json_t *
kept_from_agent(const json_t *kept, const char *root)
{
	json_auto_t *names = json_parse(names_text(), NULL);
	json_t *found = json_incref(json_object_get(names, "gateways"));
	autofree char *folded = path_folded(root);

	for (size_t i = 0; i < json_array_size(kept); i++) {
		const char *pattern = json_get_str(json_array_get(kept, i), "pattern");

		if (!path_overlaps(pattern, folded))
			continue;
		/* The workspace itself lies in what is kept. */
		if (!path_within(pattern, folded) || !pattern[strlen(folded)]) {
			json_array_append_new(found, json_string("*"));
			continue;
		}
		const char *name = &pattern[strlen(folded) + 1];

		json_array_append_new(found, json_stringn(name, strcspn(name, "/")));
	}
	return found;
}
