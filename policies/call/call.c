#include "policies/call/call.h"

#include "base/emit.h"
#include "base/text.h"

#define SHOWN_MAX 64
/* Params are searched once for each case, so only a group's `bulk` may make them larger. */
#define SEARCHED_MAX ((size_t)1 << 20)

void
call_add(struct call *call, const struct effect *effect)
{
	for (size_t i = 0; i < call->effect_count; i++) {
		if (call->effects[i] == effect)
			return;
	}
	call->effects[call->effect_count++] = effect;
}

void
call_add_all(struct call *call, const struct effect_list *effects)
{
	for (size_t i = 0; i < effects->count; i++)
		call_add(call, effects->items[i]);
}

bool
call_malformed(struct call *call, const char *before, struct slice value, const char *after)
{
	autobuf struct buf shown = { 0 };

	text_show(&shown, slice_head(value, SHOWN_MAX));
	return verdict_deny(call->verdict, REASON_BAD_REQUEST, "catalog", "%.*s: %s%s%s",
	                    SLICE_ARG(call->request->method), before, buf_str(&shown), after);
}

/* A shape keeps back some of the params that OpenClaw has. root is the one at `at`, or all. */
static bool
check_params(struct call *call, const struct shape *shape, struct slice root, const char *at)
{
	autobuf struct buf scratch = { 0 };
	enum scan_type type = scan_type(root);
	struct slice key, value;

	if (type > SCAN_NULL && type != SCAN_OBJECT)
		return call_malformed(call, "expected an object, not ", root, "");
	while (shape->params && type == SCAN_OBJECT && scan_member(&root, &key, &value)) {
		struct slice name = value_text(key, &scratch);

		if (!list_has(shape->params, name) &&
		    !catalog_adds_param(call->policy->catalog, call->request->method, at, name))
			return call_malformed(call, "gatelatch does not let the param ", key,
			                      " through; leave it out");
	}
	return true;
}

/* A later release may give a new param any effect. */
static bool
check_known(struct call *call)
{
	autobuf struct buf path = { 0 };

	return !group_changes(call->group) || call->http ||
	       !catalog_unknown_param(call->policy->catalog, call->request->method,
	                              call->request->params, &path) ||
	       call_malformed(call, "gatelatch does not know the param \"", buf_slice(&path),
	                      "\"; leave it out, or list it in the policy with the help of "
	                      "`gatelatch policy compare`");
}

static bool
fetch_answer_has(struct call *call, const struct node *pair, bool *has)
{
	struct slice payload = NO_SLICE;

	if (call_plausible(call) && !call_fetch(call, pair->key, SLICE("{}"), &payload))
		return false;
	*has = params_first(payload, pair).ptr != NULL;
	return true;
}

bool
call_read_cases(struct call *call, const struct shape *shape, struct slice root)
{
	for (size_t i = 0; i < shape->count; i++) {
		const struct when *when = &shape->cases[i];
		bool applies = when_applies(when, root);

		if (applies && when->setting &&
		    !call_fetch_setting(call, when->setting->key, when->setting->text, &applies))
			return false;
		if (applies && when->answer && !fetch_answer_has(call, when->answer, &applies))
			return false;
		if (!applies)
			continue;
		if (when->instead.count > 0)
			call->effects[0] = when->instead.items[0];
		call_add_all(call, &when->effects);
		call->native = when->native > call->native ? when->native : call->native;
		call->any_agent |= when->any_agent;
		call->turn |= when->turn;
		call->later_turn |= when->later_turn;
	}
	return true;
}

static bool
read_shapes(struct call *call)
{
	const struct group *group = call->group;
	struct slice params = call->request->params;
	struct slice shaped = group->shape_at ? scan_get(params, group->shape_at) : params;

	return check_known(call) && check_params(call, &group->own, params, NULL) &&
	       call_read_cases(call, &group->own, params) &&
	       (!group->shape || (check_params(call, group->shape, shaped, group->shape_at) &&
	                          call_read_cases(call, group->shape, shaped)));
}

struct model_search {
	struct call *call;
	struct slice models;
};

static bool
is_model(struct slice entry, struct slice name)
{
	struct slice id = scan_plain(scan_get(entry, "id"));
	struct slice provider = scan_plain(scan_get(entry, "provider"));

	return slice_eq(name, id) || slice_eq(name, scan_plain(scan_get(entry, "alias"))) ||
	       (slice_eq(slice_head(name, provider.len), provider) &&
	        slice_starts(slice_skip(name, provider.len), "/") &&
	        slice_eq(slice_skip(name, provider.len + 1), id));
}

/* True, which ends the search, for a model that the gateway does not list. */
static bool
check_model(void *ctx, struct slice value)
{
	const struct model_search *search = ctx;
	const struct catalog *catalog = search->call->policy->catalog;
	autobuf struct buf scratch = { 0 };
	struct slice name = value_text(value, &scratch);
	struct slice models = search->models;
	struct slice entry;
	bool listed = scan_type(value) == SCAN_NULL || name.len == 0;

	while (name.len > 0 && scan_type(search->models) == SCAN_ARRAY &&
	       scan_item(&models, &entry)) {
		struct slice runtime = scan_plain(scan_get(scan_get(entry, "agentRuntime"), "id"));

		if (!is_model(entry, name))
			continue;
		listed = true;
		if (runtime.ptr && !list_has(catalog->runtimes, runtime))
			call_add(search->call, catalog->escape);
	}
	return !listed &&
	       !call_malformed(search->call, "the gateway does not list the model ", value,
	                       ", so its runtime may be unjailed; name one from "
	                       "models.list, as provider/id");
}

static bool
has_effect(const struct call *call, const struct effect *effect)
{
	for (size_t i = 0; i < call->effect_count; i++) {
		if (call->effects[i] == effect)
			return true;
	}
	return false;
}

/* A model can bring a runtime of its own, whose shell is not in the jail. */
static bool
read_model(struct call *call)
{
	struct slice params = call->request->params;
	struct model_search search = { .call = call };
	autobuf struct buf question = { 0 };

	if (!call->facts->hardened || !params_first(params, call->group->model).ptr ||
	    has_effect(call, call->policy->catalog->escape) || !call_plausible(call))
		return true;
	buf_putc(&question, '{');
	emit_str(&question, "agentId", call->verdict->agent[0] ? call->verdict->agent : NULL);
	buf_putc(&question, '}');
	if (!call_fetch(call, "models.list", buf_slice(&question), &search.models))
		return false;
	search.models = scan_get(search.models, "models");
	return !params_any(params, call->group->model, check_model, &search);
}

static bool
check_size(struct call *call)
{
	const struct group *group = call->group;
	bool searched = group->config || group->shape || group->own.count > 0;

	return call->request->params.len <= SEARCHED_MAX || !searched || call->http ||
	       call_malformed(call, "its params are larger than 1 MiB", NO_SLICE,
	                      "; send less at once");
}

/* All that does not depend on a message's text. */
static bool
read_params(struct call *call)
{
	const struct group *group = call->group;
	const struct request *whole = call->request;
	struct request slim = *whole;
	autobuf struct buf params = { 0 };

	if (whole->params.len > SEARCHED_MAX && group->bulk &&
	    scan_type(whole->params) == SCAN_OBJECT) {
		params_slim(&params, whole->params, group->bulk);
		slim.params = buf_slice(&params);
	}
	call->request = &slim;

	bool read = check_size(call) && read_shapes(call) && call_read_target(call) &&
	            (!group->config || call_read_config(call)) &&
	            (!group->model || read_model(call)) && call_read_new_sessions(call);

	call->request = whole;
	return read;
}

bool
call_read(struct call *call)
{
	const struct group *group = call->group;

	call_add_all(call, &group->effects);
	call->native = group_native(group, call->request->method, call->facts->release);
	call->turn = group->turn;
	call->filtered = group->filtered && !params_first(call->request->params, group->search).ptr;
	if (group->speaker)
		call_read_speech(call);
	/* It will be refused for its scope, and is not worth the search. */
	if (call->request->params.len > SEARCHED_MAX && !call_plausible(call)) {
		call->any_agent = true;
		return true;
	}
	return read_params(call) && (!group->message || call_read_message(call));
}

bool
call_next(const struct call *call, struct need_cursor *cursor, struct need *need)
{
	if (cursor->effect == call->effect_count)
		return false;
	*need = (struct need){ .effect = call->effects[cursor->effect] };

	enum per per = need->effect->per;

	if (per == PER_PATH && call->paths.len > 0) {
		struct slice rest = slice_skip(buf_slice(&call->paths), cursor->offset);

		(void)slice_split(&rest, ' ', &need->resource);
		cursor->offset += need->resource.len + 1;
		if (cursor->offset < call->paths.len)
			return true;
	} else if ((per == PER_AGENT || per == PER_FILE) && !call->any_agent) {
		need->agent = slice_of(call->verdict->agent);
		need->resource = per == PER_FILE && call->agent_file[0] ? slice_of(call->agent_file)
		                                                        : need->agent;
	}
	*cursor = (struct need_cursor){ .effect = cursor->effect + 1 };
	return true;
}
