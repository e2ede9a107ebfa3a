/* Reads one entry of the catalog. Its caller has checked which keys it may have. */
#include "policies/catalog/catalog.h"

#include "base/alloc.h"

/* In the order of enum native_scope's bits. */
static const char *const native_names[] = { "read", "write", "approvals", "questions", "pairing",
	                                    "talk", "admin", "node",      NULL };

static bool
native_read(const struct node *node, unsigned *native, struct error *err)
{
	int bit = -1;

	if (!node_choice(node, native_names, &bit, err))
		return false;
	*native = bit < 0 ? 0 : 1U << bit;
	return true;
}

unsigned
group_native(const struct group *group, struct slice method, const json_t *release)
{
	const json_t *own =
	    json_object_getn(json_object_get(release, "native"), method.ptr, method.len);

	for (size_t i = 0; own && native_names[i]; i++)
		if (slice_is(json_slice(own), native_names[i]))
			return 1U << i;
	return group->native;
}

static bool
effects_read(const struct catalog *catalog, const struct node *node, struct effect_list *list,
             struct error *err)
{
	if (!list_read(node, &node, err))
		return false;
	if (node_count(node) > GROUP_EFFECTS)
		return node_error(node, err, "list at most %d effects", GROUP_EFFECTS);
	for (size_t i = 0; i < node_count(node); i++) {
		const char *name = list_text(node, i);

		list->items[i] = catalog_effect(catalog, slice_of(name));
		if (!list->items[i])
			return node_unknown(node_item(node, i), "effect", name,
			                    catalog->effect_names, err);
		list->count++;
	}
	return true;
}

bool
effects_have(const struct effect_list *list, const struct effect *effect)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i] == effect)
			return true;
	}
	return false;
}

static bool
shape_can_have(const struct shape *shape, const struct effect *effect)
{
	for (size_t i = 0; shape && i < shape->count; i++) {
		if (effects_have(&shape->cases[i].effects, effect) ||
		    effects_have(&shape->cases[i].instead, effect))
			return true;
	}
	return false;
}

bool
group_can_have(const struct group *group, const struct effect *effect)
{
	return effects_have(&group->effects, effect) || shape_can_have(&group->own, effect) ||
	       shape_can_have(group->shape, effect) || shape_can_have(group->job_shape, effect);
}

/* A condition that is written as a map of one member. */
static bool
pair_read(const struct node *node, const char *form, const struct node **pair, struct error *err)
{
	if (!node_map(node, NULL, err))
		return false;
	if (node && (node->count != 1 || node->children[0].kind != NODE_TEXT))
		return node_error(node, err, "write %s as %s", node->key, form);
	*pair = node ? &node->children[0] : NULL;
	return true;
}

static bool
when_read(const struct catalog *catalog, const struct node *node, struct when *when,
          struct error *err)
{
	static const char *const keys[] = { "param",  "is",        "isNot",    "like",
		                            "orNull", "with",      "without",  "ifConfig",
		                            "effect", "instead",   "native",   "anyAgent",
		                            "turn",   "laterTurn", "ifAnswer", NULL };

	if (!node_map(node, keys, err) || !list_read(node_get(node, "param"), &when->params, err) ||
	    !list_read(node_get(node, "is"), &when->is, err) ||
	    !list_read(node_get(node, "isNot"), &when->is_not, err) ||
	    !list_read(node_get(node, "like"), &when->like, err) ||
	    !list_read(node_get(node, "with"), &when->with, err) ||
	    !list_read(node_get(node, "without"), &when->without, err) ||
	    !node_bool(node_get(node, "orNull"), &when->or_null, err) ||
	    !pair_read(node_get(node, "ifConfig"), "{dotted.path: value}", &when->setting, err) ||
	    !pair_read(node_get(node, "ifAnswer"), "{method: dotted.path}", &when->answer, err) ||
	    !effects_read(catalog, node_get(node, "effect"), &when->effects, err) ||
	    !effects_read(catalog, node_get(node, "instead"), &when->instead, err) ||
	    !native_read(node_get(node, "native"), &when->native, err) ||
	    !node_bool(node_get(node, "anyAgent"), &when->any_agent, err) ||
	    !node_bool(node_get(node, "laterTurn"), &when->later_turn, err) ||
	    !node_bool(node_get(node, "turn"), &when->turn, err))
		return false;
	if (node_count(when->params) == 0)
		return node_error(node, err, "a case needs `param`, the param that it looks at");
	if (when->instead.count > 1 || (when->instead.count > 0 && !when->is))
		return node_error(node, err, "`instead` takes one effect, and needs `is`");
	return true;
}

bool
shape_read(const struct catalog *catalog, const struct node *node, struct shape *shape,
           struct error *err)
{
	const struct node *cases = node_get(node, "when");

	shape->count = node_count(cases);
	shape->cases = shape->count ? xcalloc(shape->count, sizeof(*shape->cases)) : NULL;
	for (size_t i = 0; i < shape->count; i++) {
		if (!when_read(catalog, node_item(cases, i), &shape->cases[i], err))
			return false;
	}
	return list_read(node_get(node, "params"), &shape->params, err);
}

static bool
shape_find(const struct catalog *catalog, const struct node *node, const struct shape **shape,
           struct error *err)
{
	autofree const char **names = xcalloc(catalog->shape_count + 1, sizeof(*names));
	int found = -1;

	for (size_t i = 0; i < catalog->shape_count; i++)
		names[i] = catalog->shapes[i]->name;
	if (!node_choice(node, names, &found, err))
		return false;
	*shape = found < 0 ? NULL : catalog->shapes[found];
	return true;
}

static bool
lists_read(const struct node *node, struct group *group, struct error *err)
{
	const struct {
		const char *key;
		const struct node **list;
	} lists[] = {
		{ "names", &group->names },
		{ "agent", &group->agent },
		{ "session", &group->session },
		{ "related", &group->related },
		{ "file", &group->file },
		{ "job", &group->job },
		{ "model", &group->model },
		{ "message", &group->message },
		{ "strip", &group->strip },
		{ "ownerParams", &group->owner_params },
		{ "secrets", &group->secrets },
		{ "entries", &group->entries },
		{ "hide", &group->hide },
		{ "bulk", &group->bulk },
		{ "ticketParams", &group->ticket_params },
		{ "chatOnly", &group->chat_only },
		{ "hostOnly", &group->host_only },
		{ "search", &group->search },
		{ "replay", &group->replay },
		{ "speech", &group->speech },
		{ "firstTurn", &group->first_turn },
		{ "sends", &group->sends },
		{ "sendsNamed", &group->sends_named },
		{ "sendsWith", &group->sends_with },
		{ "adds", &group->adds },
	};

	for (size_t i = 0; i < COUNT(lists); i++) {
		if (!list_read(node_get(node, lists[i].key), lists[i].list, err))
			return false;
	}
	return true;
}

/* A verdict carries them, and one that it had no room for would go into the log. */
static bool
check_secrets(const struct node *secrets, struct error *err)
{
	size_t size = 0;

	for (size_t i = 0; i < node_count(secrets); i++)
		size += strlen(list_text(secrets, i)) + 1;
	return size <= SECRETS_SIZE ||
	       node_error(secrets, err,
	                  "`secrets` is longer than %d bytes; name a param that holds several",
	                  SECRETS_SIZE);
}

bool
group_read(const struct catalog *catalog, const struct node *node, struct group *group,
           struct error *err)
{
	static const char *const unnamed_names[] = { "any", "default", NULL };
	static const char *const config_names[] = { "none", "patch", "replace", NULL };
	static const char *const cookie_names[] = { "none", "given", "taken", NULL };
	int unnamed = 0;
	int cookie = COOKIE_NONE;
	int config = WRITES_NO_CONFIG;

	group->times = 1;
	if (!lists_read(node, group, err) || !shape_read(catalog, node, &group->own, err) ||
	    !effects_read(catalog, node_get(node, "effect"), &group->effects, err) ||
	    !effects_read(catalog, node_get(node, "instead"), &group->instead, err) ||
	    !native_read(node_get(node, "native"), &group->native, err) ||
	    !node_bool(node_get(node, "turn"), &group->turn, err) ||
	    !node_bool(node_get(node, "inline"), &group->inline_too, err) ||
	    !node_bool(node_get(node, "slashless"), &group->slashless, err) ||
	    !node_bool(node_get(node, "page"), &group->page, err) ||
	    !node_bool(node_get(node, "ofUi"), &group->of_ui, err) ||
	    !node_choice(node_get(node, "cookie"), cookie_names, &cookie, err) ||
	    !node_int(node_get(node, "times"), 1, 100, &group->times, err) ||
	    !node_text(node_get(node, "trial"), &group->trial, err) ||
	    !node_bool(node_get(node, "byLink"), &group->by_link, err) ||
	    !node_bool(node_get(node, "webhook"), &group->webhook, err) ||
	    !node_int(node_get(node, "port"), 1, UINT16_MAX, &group->port, err) ||
	    !node_bool(node_get(node, "opens"), &group->opens, err) ||
	    !node_bool(node_get(node, "wrapped"), &group->wrapped, err) ||
	    !node_bool(node_get(node, "sessionRoots"), &group->session_roots, err) ||
	    !node_text(node_get(node, "speaker"), &group->speaker, err) ||
	    !node_choice(node_get(node, "unnamed"), unnamed_names, &unnamed, err) ||
	    !node_choice(node_get(node, "config"), config_names, &config, err) ||
	    !shape_find(catalog, node_get(node, "shape"), &group->shape, err) ||
	    !shape_find(catalog, node_get(node, "jobShape"), &group->job_shape, err) ||
	    !node_text(node_get(node, "shapeAt"), &group->shape_at, err) ||
	    !node_text(node_get(node, "appended"), &group->appended, err) ||
	    !node_text(node_get(node, "owner"), &group->owner, err) ||
	    !node_map(node_get(node, "only"), NULL, err) ||
	    !node_bool(node_get(node, "acknowledge"), &group->acknowledge, err) ||
	    !node_text(node_get(node, "whyDenied"), &group->why_denied, err) ||
	    !node_text(node_get(node, "use"), &group->use, err) ||
	    !node_text(node_get(node, "ticket"), &group->ticket, err))
		return false;
	group->only = node_get(node, "only");
	group->default_agent = unnamed != 0;
	group->config = (enum config_write)config;
	group->of_ui |= group->page;
	group->cookie = (enum cookie_use)cookie;
	group->filtered = group->entries != NULL;
	if (node_count(group->names) == 0)
		return node_error(node, err, "an entry of the catalog needs `names`");
	if ((group->port && !group->webhook) ||
	    (group->webhook && (group->page || group->effects.count > 0)))
		return node_error(
		    node, err,
		    "a webhook has `names`, `webhook: true` and perhaps `port`, and no more");
	if (group->page && group->effects.count > 0)
		return node_error(node, err, "a `page` is public; leave out `page` or `effect`");
	if (group->instead.count > 1)
		return node_error(node, err, "`instead` takes one effect");
	if (!group->speaker != !group->speech)
		return node_error(node, err, "`speaker` and `speech` go together");
	if (group->ticket && strlen(group->ticket) >= TICKET_NAME_SIZE)
		return node_error(node, err, "`ticket` is longer than %d bytes",
		                  TICKET_NAME_SIZE - 1);
	return check_secrets(group->secrets, err);
}
