#include "policies/catalog/catalog.h"

#include "base/alloc.h"
#include "base/embed.h"

EMBED(openclaw_yaml, "policies/openclaw.yaml")
EMBED(older_yaml, "policies/older.yaml")
EMBED(params_yaml, "policies/params.yaml")

static const char *const method_keys[] = {
	"names",       "effect", "native", "turn",    "agent",       "session",   "related",
	"unnamed",     "file",   "job",    "params",  "when",        "shape",     "shapeAt",
	"jobShape",    "config", "model",  "message", "ownerParams", "strip",     "secrets",
	"entries",     "hide",   "owner",  "bulk",    "appended",    "chatOnly",  "hostOnly",
	"search",      "replay", "opens",  "speaker", "speech",      "firstTurn", "whyDenied",
	"acknowledge", "ticket", NULL,
};
static const char *const event_keys[] = { "names", "effect", "native",   "unnamed", "entries",
	                                  "hide",  "owner",  "chatOnly", NULL };
static const char *const command_keys[] = { "names", "effect", "use", "inline", "slashless", NULL };
static const char *const route_keys[] = { "names",   "effect",       "turn", "agent",   "session",
	                                  "related", "unnamed",      "when", "shape",   "shapeAt",
	                                  "ticket",  "ticketParams", "page", "webhook", "port",
	                                  "wrapped", "sessionRoots", "ofUi", "cookie",  "byLink",
	                                  NULL };
static const char *const stop_keys[] = { "names", "only", NULL };
static const char *const sender_keys[] = { "names", "sends", "sendsNamed", "sendsWith",
	                                   "adds",  "times", "trial",      NULL };
static const char *const path_keys[] = { "names", "effect", "when", "instead", NULL };

const struct effect *
catalog_effect(const struct catalog *catalog, struct slice name)
{
	for (size_t i = 0; i < catalog->effect_count; i++) {
		if (slice_eq(catalog->effects[i].name, name))
			return &catalog->effects[i];
	}
	return NULL;
}

static bool
check_effect(const struct catalog *catalog, const struct node *node, const struct effect *effect,
             struct error *err)
{
	struct scope scope;

	if (effect->name.len == 0 || effect->name.len > EFFECT_NAME_MAX ||
	    strspn(node->key, "abcdefghijklmnopqrstuvwxyz0123456789-") != effect->name.len)
		return node_error(node, err, "name an effect with at most %d of a-z, 0-9 and '-'",
		                  EFFECT_NAME_MAX);
	if (catalog_effect(catalog, effect->name))
		return node_error(node, err,
		                  "the effect %s is now shipped with gatelatch; delete your entry, "
		                  "or rename it",
		                  node->key);
	if (!scope_parse(effect->scope, &scope, err) || scope.resource.ptr ||
	    slice_starts(scope.name, "method:"))
		return node_error(node, err, "the effect %s needs `scope`, as area:action",
		                  node->key);
	if (catalog->effect_count == EFFECTS_MAX)
		return node_error(node, err, "more than %d effects: let methods share one",
		                  EFFECTS_MAX);
	return true;
}

static bool
add_effect(struct catalog *catalog, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "scope", "read", "per", "about", NULL };
	static const char *const per_names[] = { "nothing", "agent", "file", "path", NULL };
	struct effect effect = { slice_of(node->key), .about = node->key,
		                 .index = catalog->effect_count };
	const char *scope = "";
	int per = PER_NOTHING;

	if (!node_map(node, keys, err) || !node_text(node_get(node, "scope"), &scope, err) ||
	    !node_text(node_get(node, "about"), &effect.about, err) ||
	    !node_bool(node_get(node, "read"), &effect.read, err) ||
	    !node_choice(node_get(node, "per"), per_names, &per, err))
		return false;
	effect.scope = slice_of(scope);
	effect.per = (enum per)per;
	if (!check_effect(catalog, node, &effect, err))
		return false;
	catalog->effect_names[effect.index] = node->key;
	catalog->effects[catalog->effect_count++] = effect;
	return true;
}

static bool
add_shape(struct catalog *catalog, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "params", "when", NULL };
	struct shape *shape = NEW(struct shape);

	shape->name = node->key;
	catalog->shapes =
	    xreallocarray(catalog->shapes, catalog->shape_count + 1, sizeof(struct shape *));
	catalog->shapes[catalog->shape_count++] = shape;
	return node_map(node, keys, err) && shape_read(catalog, node, shape, err);
}

static bool
add_each(struct catalog *catalog, const struct node *map,
         bool (*add)(struct catalog *, const struct node *, struct error *), struct error *err)
{
	if (!node_map(map, NULL, err))
		return false;
	for (size_t i = 0; map && i < map->count; i++) {
		if (!add(catalog, &map->children[i], err))
			return false;
	}
	return true;
}

static bool
refuse_twin(const struct index *index, const struct node *name, struct error *err)
{
	const struct node *first = index_find(index, slice_of(name->text))->names;

	if (strcmp(first->file, name->file) == 0)
		return node_error(name, err, "%s is in the catalog already, at line %u; keep one",
		                  name->text, first->line);
	return node_error(
	    name, err,
	    "%s is now shipped in gatelatch's catalog; delete your entry, and to treat "
	    "it differently, write a rule",
	    name->text);
}

static bool
add_group(struct catalog *catalog, struct index *index, const struct node *node, struct error *err)
{
	struct group *group = NEW(struct group);

	catalog->groups =
	    xreallocarray(catalog->groups, catalog->group_count + 1, sizeof(struct group *));
	catalog->groups[catalog->group_count++] = group;
	if (!group_read(catalog, node, group, err))
		return false;
	if (index == &catalog->methods && (group->effects.count == 0 || !group->native))
		return node_error(node, err,
		                  "a method needs `effect`, and `native`: the scope that OpenClaw "
		                  "asks for, such as read, write or admin");
	for (size_t i = 0; i < node_count(group->names); i++) {
		if (!index_add(index, list_text(group->names, i), group))
			return refuse_twin(index, node_item(group->names, i), err);
	}
	return true;
}

static bool
add_groups(struct catalog *catalog, struct index *index, const struct node *list,
           const char *const *keys, struct error *err)
{
	for (size_t i = 0; i < node_count(list); i++) {
		if (!node_map(node_item(list, i), keys, err) ||
		    !add_group(catalog, index, node_item(list, i), err))
			return false;
	}
	return true;
}

bool
catalog_extend(struct catalog *catalog, const struct node *node, struct error *err)
{
	static const char *const keys[] = { "effects",  "runtimes",     "shapes",
		                            "methods",  "configPaths",  "shortPrompts",
		                            "commands", "events",       "routes",
		                            "stops",    "nodeCommands", "params",
		                            NULL };
	const struct node *runtimes = node_get(node, "runtimes");
	const struct node *short_prompts = node_get(node, "shortPrompts");

	return node_map(node, keys, err) &&
	       (!runtimes || list_read(runtimes, &catalog->runtimes, err)) &&
	       (!short_prompts || list_read(short_prompts, &catalog->short_prompts, err)) &&
	       add_each(catalog, node_get(node, "effects"), add_effect, err) &&
	       add_each(catalog, node_get(node, "shapes"), add_shape, err) &&
	       add_groups(catalog, &catalog->methods, node_get(node, "methods"), method_keys,
	                  err) &&
	       add_groups(catalog, &catalog->events, node_get(node, "events"), event_keys, err) &&
	       add_groups(catalog, &catalog->commands, node_get(node, "commands"), command_keys,
	                  err) &&
	       add_groups(catalog, &catalog->stops, node_get(node, "stops"), stop_keys, err) &&
	       add_groups(catalog, &catalog->node_commands, node_get(node, "nodeCommands"),
	                  sender_keys, err) &&
	       add_groups(catalog, &catalog->routes, node_get(node, "routes"), route_keys, err) &&
	       add_groups(catalog, &catalog->config_paths, node_get(node, "configPaths"), path_keys,
	                  err) &&
	       catalog_read_params(catalog, node_get(node, "params"), err);
}

struct catalog *
catalog_open(struct error *err)
{
	static const char *const names[] = { "openclaw.yaml", "older.yaml", "params.yaml" };
	const struct slice texts[] = { openclaw_yaml(), older_yaml(), params_yaml() };
	struct catalog *catalog = NEW(struct catalog);

	for (size_t i = 0; i < COUNT(texts); i++) {
		catalog->shipped[i] = node_parse(names[i], texts[i], err);
		if (!catalog->shipped[i] || !catalog_extend(catalog, catalog->shipped[i], err)) {
			catalog_free(catalog);
			return NULL;
		}
	}
	catalog->owner = catalog_effect(catalog, SLICE("owner"));
	catalog->escape = catalog_effect(catalog, SLICE("escape"));
	catalog->secrets = catalog_effect(catalog, SLICE("secrets"));
	catalog->unguard = catalog_effect(catalog, SLICE("unguard"));
	catalog->chat_read = catalog_effect(catalog, SLICE("chat-read"));
	catalog->persona = catalog_effect(catalog, SLICE("persona"));
	catalog->shell = catalog_effect(catalog, SLICE("shell"));
	catalog->host_read = catalog_effect(catalog, SLICE("host-read"));
	return catalog;
}

void
catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->group_count; i++) {
		free(catalog->groups[i]->own.cases);
		free(catalog->groups[i]);
	}
	for (size_t i = 0; i < catalog->shape_count; i++) {
		free(catalog->shapes[i]->cases);
		free(catalog->shapes[i]);
	}
	free(catalog->groups);
	free(catalog->shapes);
	index_free(&catalog->methods);
	index_free(&catalog->events);
	index_free(&catalog->commands);
	index_free(&catalog->routes);
	index_free(&catalog->stops);
	index_free(&catalog->node_commands);
	index_free(&catalog->config_paths);
	for (size_t i = 0; i < COUNT(catalog->shipped); i++)
		node_free(catalog->shipped[i]);
	free(catalog);
}
