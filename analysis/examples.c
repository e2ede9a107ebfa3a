#include "analysis/examples.h"

#include "base/alloc.h"
#include "base/encode.h"
#include "policies/catalog/catalog.h"

struct maker {
	const struct named *entry;
	const struct witnesses *witnesses;
	const char *agent;
	example_fn *visit;
	void *ctx;
};

/* Sets a value at one of the catalog's paths, and takes its reference. */
static void
set_at(json_t *object, struct slice path, json_t *value)
{
	struct slice step;

	(void)slice_split(&path, '.', &step);

	bool each = slice_ends(step, "[]");
	struct slice key = slice_head(step, step.len - (each ? 2 : 0));

	if (path.len > 0) {
		json_t *old = json_object_getn(object, key.ptr, key.len);
		json_t *inner = json_is_object(old) ? json_incref(old) : json_object();

		set_at(inner, path, value);
		value = inner;
	}
	json_object_setn_new(object, key.ptr, key.len, each ? json_pack("[o]", value) : value);
}

static void
set_first(json_t *object, const struct node *paths, const char *text)
{
	if (node_count(paths) > 0)
		set_at(object, slice_of(list_text(paths, 0)), json_text(slice_of(text)));
}

/* Methods that share an entry may each spell a param their own way, and refuse any other. */
static void
set_known(const struct maker *maker, json_t *params, const struct node *paths, const char *text)
{
	for (size_t i = 0; i < node_count(paths); i++) {
		struct slice path = slice_of(list_text(paths, i));

		if (catalog_knows_param(maker->witnesses->catalog, maker->entry->name, path)) {
			set_at(params, path, json_text(slice_of(text)));
			return;
		}
	}
}

/* A route's params are what policies/route.c makes of a request, so this undoes that. */
static bool
offer_route(const struct maker *maker, json_t *params)
{
	autobuf struct buf line = { 0 };
	struct slice after = maker->entry->name;
	struct slice before;
	const char *path = json_get_str(params, "path");
	json_auto_t *body = json_deep_copy(json_object_get(params, "body"));

	(void)slice_split(&after, '*', &before);
	buf_add(&line, before);
	if (before.len < maker->entry->name.len)
		buf_printf(&line, "%s%.*s", path ? path : "example", SLICE_ARG(after));
	if (json_object_get(params, "agentId") && !path) {
		body = body ? body : json_object();
		json_object_set_new(body, "model", json_sprintf("openclaw/%s", maker->agent));
	}
	return maker->visit(maker->ctx,
	                    &(struct example){ buf_str(&line), body, .agent = maker->agent });
}

static bool
offer(const struct maker *maker, json_t *params, const json_t *job, const json_t *config)
{
	if (slice_has(maker->entry->name, SLICE(" /")))
		return offer_route(maker, params);
	return maker->visit(maker->ctx, &(struct example){ maker->entry->name.ptr, params, job,
	                                                   config, maker->agent });
}

static json_t *
value_for(const struct when *when, size_t choice)
{
	autobuf struct buf text = { 0 };

	if (when->is && strcmp(list_text(when->is, choice), "null") == 0)
		return json_null();
	if (when->is)
		return json_text(slice_of(list_text(when->is, choice)));
	if (list_has(when->is_not, SLICE("false")))
		return json_true();
	if (node_count(when->like) == 0)
		return json_string("example");
	witness_of(&text,
	           &(struct slice){ list_text(when->like, 0), strlen(list_text(when->like, 0)) },
	           1);
	return json_text(buf_slice(&text));
}

/* Meets the case in the params, beneath `at` unless that is NULL; or else in the stored job. */
static bool
offer_case(const struct maker *maker, json_t *params, json_t *job, const struct when *when,
           const char *at, bool in_job)
{
	size_t choices = when->is ? node_count(when->is) : 1;

	for (size_t i = 0; i < node_count(when->params) * choices; i++) {
		json_auto_t *changed = json_deep_copy(in_job ? job : params);
		json_auto_t *config = when->setting ? json_object() : NULL;
		json_t *root = changed;

		if (at && !json_object_get(changed, at))
			json_object_set_new(changed, at, json_object());
		root = at ? json_object_get(changed, at) : root;
		set_first(root, when->with, "example");
		set_at(root, slice_of(list_text(when->params, i / choices)),
		       value_for(when, i % choices));
		for (size_t w = 0; w < node_count(when->without); w++)
			json_object_del(root, list_text(when->without, w));
		if (config)
			set_at(config, slice_of(when->setting->key),
			       json_string(when->setting->text));
		if (offer(maker, in_job ? params : changed, in_job ? changed : job, config))
			return true;
	}
	return false;
}

static bool
offer_shape(const struct maker *maker, json_t *params, json_t *job, const struct shape *shape,
            const char *at, bool in_job)
{
	for (size_t i = 0; shape && i < shape->count; i++) {
		const struct when *when = &shape->cases[i];
		bool matters = when->instead.count > 0 || when->any_agent ||
		               claim_names(maker->witnesses->claim, &when->effects);

		if (matters && offer_case(maker, params, job, when, at, in_job))
			return true;
	}
	return false;
}

static bool
offer_messages(const struct maker *maker, const json_t *params)
{
	const struct node *message = maker->entry->group->message;
	json_t *texts = message ? maker->witnesses->messages : NULL;
	const char *text;
	json_t *unused;

	json_object_foreach (texts, text, unused) {
		json_auto_t *changed = json_deep_copy(params);

		set_known(maker, changed, message, text);
		if (offer(maker, changed, NULL, NULL))
			return true;
	}
	return false;
}

/* The config that has value at a path as scopes spell it. Takes value's reference. */
static json_t *
config_with(struct slice path, json_t *value)
{
	autobuf struct buf key = { 0 };
	struct slice step;

	if (!slice_split(&path, '.', &step))
		return value;
	percent_decode(&key, step);
	return json_pack("{so}", buf_str(&key), config_with(path, value));
}

static bool
offer_configs(const struct maker *maker)
{
	static const char *const values[] = { "\"example\"", "\"${EXAMPLE}\"",
		                              "{\"$include\":\"example.json\"}" };
	const char *path;
	json_t *unused;

	json_object_foreach (maker->witnesses->paths, path, unused) {
		for (size_t i = 0; i < COUNT(values); i++) {
			json_auto_t *config = config_with(
			    slice_of(path), json_loads(values[i], JSON_DECODE_ANY, NULL));
			autobuf struct buf raw = { 0 };

			if (config)
				json_append(&raw, config);

			json_auto_t *params = json_pack("{ss}", "raw", buf_str(&raw));

			if (offer(maker, params, NULL, NULL))
				return true;
		}
	}
	return false;
}

static bool
offer_variants(const struct maker *maker, const char *file)
{
	const struct group *group = maker->entry->group;
	autofree char *session = xasprintf("agent:%s:main", maker->agent);
	json_auto_t *params = json_object();
	json_auto_t *job = group->job ? json_pack("{ss}", "agentId", maker->agent) : NULL;

	set_known(maker, params, group->job, "example");
	if (!group->job)
		set_known(maker, params, group->agent, maker->agent);
	set_known(maker, params, group->session, session);
	set_known(maker, params, group->file, file);
	return offer(maker, params, job, NULL) ||
	       offer_shape(maker, params, job, &group->own, NULL, false) ||
	       offer_shape(maker, params, job, group->shape, group->shape_at, false) ||
	       offer_shape(maker, params, job, group->job_shape, NULL, true) ||
	       offer_messages(maker, params);
}

bool
examples_any(const struct named *entry, const struct witnesses *witnesses, example_fn *visit,
             void *ctx)
{
	const struct group *group = entry->group;
	struct maker maker = { entry, witnesses, "main", visit, ctx };
	const char *file;
	json_t *unused;

	if (group->config)
		return offer_configs(&maker);
	json_object_foreach (witnesses->agents, maker.agent, unused) {
		json_object_foreach (witnesses->files, file, unused) {
			if (offer_variants(&maker, file))
				return true;
			if (!group->file)
				break;
		}
		if (!group->agent && !group->session && !group->job && !group->filtered)
			break;
	}
	return false;
}
