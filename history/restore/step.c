/* The call that brings an old version back. */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/json_patch.h"
#include "base/json_path.h"
#include "history/history.h"
#include "history/state.h"
#include "policies/merge.h"

#define SHORTEST_MASK "****************"

struct restore {
	const struct history *history;
	const char *resource;
	json_t *now, *wanted;
	json_t *notes;
	struct buf lost; /* where it needs a secret that was not kept */
};

static void
note(struct restore *r, const char *text)
{
	json_array_append_new(r->notes, json_text(slice_of(text)));
}

/* The gateway's own token arrives as asterisks. A line of nothing else is taken for a rule. */
static bool
has_mask(const json_t *value)
{
	struct slice rest = json_slice(value), line;

	while (slice_split(&rest, '\n', &line)) {
		autofree char *text = slice_dup(slice_trim(line));

		if (strstr(text, SHORTEST_MASK) && strspn(text, "*") < strlen(text))
			return true;
	}
	return false;
}

static bool
needs_secret(struct restore *r, const json_t *value, const char *where)
{
	json_auto_t *revealed = content_reveal(r->history, r->resource, value);
	CLEANUP(buf_wipe) struct buf text = { 0 };

	json_append(&text, revealed);
	if (!has_secret_mark(buf_slice(&text)) && !strstr(buf_str(&text), CONFIG_REDACTED) &&
	    !has_mask(value))
		return false;
	buf_printf(&r->lost, "%s%s", r->lost.len ? ", " : "", where);
	return true;
}

/* The gateway wants each array named that a patch shrinks, also inside a deleted object. */
static void
list_arrays(json_t *arrays, const json_t *old, const char *path)
{
	const char *key;
	json_t *value;

	if (json_is_array(old))
		json_array_append_new(arrays, json_string(path));
	json_object_foreach ((json_t *)old, key, value) {
		autofree char *below = xasprintf("%s.%s", path, key);

		list_arrays(arrays, value, below);
	}
}

/* Takes out the leaves that need a secret, and lists in arrays the paths that replace one. */
static void
sift(struct restore *r, json_t *patch, const json_t *now, const char *path, json_t *arrays)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe (patch, next, key, value) {
		autofree char *below = xasprintf("%s%s%s", path, *path ? "." : "", key);
		const json_t *old = json_object_get(now, key);

		if (json_object_size(value) > 0) {
			sift(r, value, old, below, arrays);
			if (json_object_size(value) == 0)
				json_object_del(patch, key);
		} else if (needs_secret(r, value, below)) {
			json_object_del(patch, key);
		} else if (arrays) {
			list_arrays(arrays, old, below);
		}
	}
}

static json_t *
call(const char *method, json_t *params)
{
	return json_pack("{ssso}", "method", method, "params", params);
}

static json_t *
restore_file(struct restore *r, struct error *err)
{
	const struct history_env *env = &r->history->env;
	struct slice path = file_path(r->resource), text = json_slice(r->wanted);
	bool plugin = env->has_plugin(env->ctx), removes = json_is_null(r->wanted);
	bool by_gateway = path_is_core(path) && !(removes && plugin);

	if (slice_starts(text, OMITTED_PREFIX) && slice_ends(text, "]") &&
	    !slice_has(text, SLICE("\n"))) {
		error_set(err, "this version of %s was no text, or too large, and was not kept",
		          r->resource);
		return NULL;
	}
	if (!by_gateway && !plugin) {
		error_set(err,
		          "only gatelatch's plugin can write %s, and it is not active; run "
		          "`gatelatch harden`, or copy the text from `gatelatch history`",
		          r->resource);
		return NULL;
	}
	needs_secret(r, r->wanted, "its text");
	if (removes && by_gateway)
		note(r, "Only gatelatch's plugin can remove a file. It is not active, so this "
		        "empties the file.");
	return call(by_gateway ? "agents.files.set" : METHOD_PLUGIN_WRITE,
	            json_pack("{sososo}", "agentId", json_text(file_agent(r->resource)), "name",
	                      json_text(path), "content",
	                      by_gateway ? json_text(text) : json_incref(r->wanted)));
}

static json_t *
restore_config(struct restore *r)
{
	json_auto_t *patch = json_patch_between(r->now, r->wanted);
	json_auto_t *arrays = json_array();
	autobuf struct buf raw = { 0 };

	sift(r, patch, r->now, "", arrays);
	json_append(&raw, patch);
	note(r, "The config's secrets are not kept, so each that stays keeps its current value.");
	return call("config.patch", json_pack("{soss*sO*}", "raw", json_text(buf_slice(&raw)),
	                                      "baseHash", r->history->config_hash, "replacePaths",
	                                      json_array_size(arrays) > 0 ? arrays : NULL));
}

/* cron.update clears most members with null, but switches with false. */
static void
spell_removals(json_t *patch, const json_t *now)
{
	const char *key;
	json_t *value;

	json_object_foreach (patch, key, value) {
		const json_t *old = json_object_get(now, key);

		if (json_is_null(value) && json_is_boolean(old))
			json_object_set_new(patch, key, json_false());
		else if (json_is_null(value) && strcmp(key, "description") == 0)
			json_object_set_new(patch, key, json_string(""));
		else
			spell_removals(value, old);
	}
}

static json_t *
job_patch(struct restore *r)
{
	static const char *const whole[] = { "schedule", "trigger", "pacing" };
	json_t *patch = json_patch_between(r->now, r->wanted);
	json_t *kind = json_at(r->wanted, "payload.kind");

	for (size_t i = 0; i < COUNT(whole); i++)
		if (json_is_object(json_object_get(patch, whole[i])))
			json_object_set_new(patch, whole[i],
			                    json_deep_copy(json_object_get(r->wanted, whole[i])));
	if (json_is_object(json_at(patch, "payload.env")))
		json_object_set_new(json_object_get(patch, "payload"), "env",
		                    json_deep_copy(json_at(r->wanted, "payload.env")));
	if (!json_equal(kind, json_at(r->now, "payload.kind")))
		json_object_set_new(patch, "payload",
		                    json_deep_copy(json_object_get(r->wanted, "payload")));
	json_object_set(json_object_get(patch, "payload"), "kind", kind);
	spell_removals(patch, r->now);
	sift(r, patch, NULL, "", NULL);
	return patch;
}

static json_t *
restore_job(struct restore *r)
{
	const char *id = &r->resource[strlen(JOB_PREFIX)];

	if (json_is_null(r->wanted))
		return call("cron.remove", json_pack("{ss}", "id", id));
	if (!json_is_null(r->now))
		return call("cron.update", json_pack("{ssso}", "id", id, "patch", job_patch(r)));

	json_t *params = json_deep_copy(r->wanted);

	sift(r, params, NULL, "", NULL);
	note(r, "The job comes back under a new id, without its past runs.");
	return call("cron.add", params);
}

static json_t *
plan(struct restore *r, bool partial, struct error *err)
{
	json_auto_t *result = is_job(r->resource)    ? restore_job(r)
	                      : is_file(r->resource) ? restore_file(r, err)
	                                             : restore_config(r);

	if (!result)
		return NULL;
	if (r->lost.len > 0 && !partial) {
		error_set(
		    err,
		    "this version of %s held a secret that was not kept, in %s, so it cannot be "
		    "restored; add --partial to restore the rest, then enter the secret again",
		    r->resource, buf_str(&r->lost));
		return NULL;
	}
	if (r->lost.len > 0) {
		autofree char *text =
		    xasprintf("Not restored in %s: the secret in %s. Enter it again.", r->resource,
		              buf_str(&r->lost));

		note(r, text);
	}
	json_object_set_new(result, "resource", json_string(r->resource));
	json_object_set_new(result, "diff", content_diff(r->now, r->wanted));
	json_object_set(result, "notes", r->notes);
	return TAKE(result);
}

json_t *
step_plan(const struct history *history, const json_t *head, json_t *wanted, bool partial,
          struct error *err)
{
	json_auto_t *notes = json_array();
	struct restore r = { history, head_name(head), json_object_get(head, "content"), wanted,
		             notes };

	if (strcmp(r.resource, SECRETS_RESOURCE) == 0) {
		error_set(err,
		          "the config's secrets are not kept; put the old value back by hand, or "
		          "keep the new one with `gatelatch drift accept " SECRETS_RESOURCE "`");
		return NULL;
	}

	json_t *result = plan(&r, partial, err);

	buf_free(&r.lost);
	json_object_set(result, "name", json_at(head, "latest.name"));
	return result;
}

json_t *
history_reveal(const struct history *history, const json_t *plan)
{
	return content_reveal(history, json_get_str(plan, "resource") ?: "",
	                      json_object_get(plan, "params"));
}
