/* Which changes a call accounts for, and which are the gateway's own routine. */
#include "approvals/preview/preview.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/json_patch.h"
#include "base/json_path.h"
#include "config/release.h"
#include "history/state.h"
#include "policies/merge.h"

#define DREAMING_KEY "memory-core:memory-dreaming-promotion"
#define DREAMING_MESSAGE "__openclaw_memory_core_short_term_promotion_dream__"

static bool
is(const json_t *object, const char *path, const char *text)
{
	return slice_is(json_slice(json_at(object, path)), text);
}

/* A patch's keys, with true for each value that is not an object. */
static json_t *
shape_of(const json_t *patch)
{
	json_t *shape = json_is_object(patch) ? json_object() : json_true(), *value;
	const char *key;

	json_object_foreach ((json_t *)patch, key, value)
		json_object_set_new(shape, key, shape_of(value));
	return shape;
}

/* The keys in which a whole new config differs from the last one seen; NULL if that is unknown. */
static json_t *
replacement_shape(const struct history *history, const json_t *params)
{
	struct error ignored;
	json_auto_t *head = head_load(history, CONFIG_RESOURCE, &ignored);
	json_t *known = json_object_get(head, "content");
	json_auto_t *wanted = config_raw(params, &ignored);
	json_auto_t *patch = known && wanted ? json_patch_between(known, wanted) : NULL;

	return patch ? shape_of(patch) : NULL;
}

static json_t *
file_hash(const json_t *content)
{
	return json_is_string(content) ? json_string(sha256_hex(json_slice(content)).text)
	                               : json_null();
}

static json_t *
job_shape(const json_t *patch)
{
	json_t *shape = json_object(), *value;
	const char *key;

	/* The gateway fills in defaults below each key, and fits the delivery to the target. */
	json_object_foreach ((json_t *)patch, key, value)
		json_object_set_new(shape, key, json_true());
	if (json_object_get(patch, "sessionTarget"))
		json_object_set_new(shape, "delivery", json_true());
	if (json_object_get(patch, "schedule"))
		json_object_set_new(shape, "deleteAfterRun", json_true());
	return shape;
}

/* By name, for several files of a skill. */
static json_t *
file_hashes(const json_t *files)
{
	json_t *hashes = json_object(), *file;
	size_t i;

	json_array_foreach (files, i, file)
		json_object_set_new(hashes, json_get_str(file, "name"),
		                    file_hash(json_object_get(file, "content")));
	return hashes;
}

void
explain_prepare(const struct history *history, json_t *what, const json_t *params)
{
	struct error ignored;

	if (is(what, "method", "workspace.files.set") && json_object_get(params, "files")) {
		json_object_set_new(what, "files", file_hashes(json_object_get(params, "files")));
	} else if (is(what, "method", "agents.files.set") ||
	           is(what, "method", "workspace.files.set")) {
		json_object_set_new(what, "content", file_hash(json_object_get(params, "content")));
	} else if (is(what, "method", "sessions.files.set")) {
		json_object_set_new(what, "anyFile", file_hash(json_object_get(params, "content")));
	} else if (is(what, "method", "agents.update") && !json_object_get(params, "workspace")) {
		json_object_set_new(what, "onlyFile", json_string("IDENTITY.md"));
	} else if (is(what, "method", "config.set") || is(what, "method", "config.apply")) {
		json_object_set_new(what, "shape", replacement_shape(history, params));
	} else if (is(what, "method", "config.patch")) {
		json_auto_t *patch = config_raw(params, &ignored);

		json_object_set_new(what, "shape", patch ? shape_of(patch) : json_object());
	} else if (is(what, "method", "cron.update")) {
		json_object_set_new(what, "shape", job_shape(json_object_get(params, "patch")));
	} else if (is(what, "method", "cron.add")) {
		json_object_set_new(
		    what, "name",
		    json_text(slice_trim(json_slice(json_object_get(params, "name")))));
		json_object_set(what, "declarationKey", json_object_get(params, "declarationKey"));
	}
	if (slice_starts(json_slice(json_object_get(what, "method")), "cron."))
		json_object_set(what, "job",
		                json_object_get(params, "id") ?: json_object_get(params, "jobId"));
}

/* A new reference to before, with after's values wherever shape reaches; NULL for absent. */
static json_t *
follow_shape(const json_t *shape, json_t *before, json_t *after)
{
	if (!json_is_object(shape) || !json_is_object(after))
		return json_incref(json_is_object(shape) && !after ? before : after);

	json_t *result = json_is_object(before) ? json_copy(before) : json_object(), *below;
	const char *key;

	json_object_foreach ((json_t *)shape, key, below) {
		json_t *value =
		    follow_shape(below, json_object_get(before, key), json_object_get(after, key));

		if (value)
			json_object_set_new(result, key, value);
		else
			json_object_del(result, key);
	}
	return result;
}

static bool
explains_file(const json_t *what, const char *resource, const json_t *after)
{
	const char *agent = json_get_str(what, "agent");
	struct slice method = json_slice(json_object_get(what, "method"));
	struct slice name = file_path(resource), owner = file_agent(resource);
	const json_t *effects = json_object_get(what, "effects");
	json_auto_t *hash = file_hash(after);

	if (json_object_get(what, "content"))
		return is(what, "resource", resource) &&
		       json_equal(json_object_get(what, "content"), hash);
	if (agent && !slice_is(owner, agent))
		return false;
	if (slice_starts(method, "skills."))
		return path_is_skill(name);
	if (!json_has_str(effects, "persona"))
		return false;
	if (json_object_get(what, "files"))
		return json_equal(
		    json_object_getn(json_object_get(what, "files"), name.ptr, name.len), hash);
	if (json_object_get(what, "anyFile"))
		return json_equal(json_object_get(what, "anyFile"), hash);
	if (json_object_get(what, "onlyFile"))
		return slice_is(name, json_get_str(what, "onlyFile") ?: "");
	/* These can make, move or remove a workspace. The rest write only memory. */
	return slice_starts(method, "agents.") || slice_starts(method, "config.") ||
	       slice_is(name, "MEMORY.md");
}

static bool
explains_addition(json_t *what, const json_t *before, const json_t *after)
{
	const json_t *key = json_object_get(what, "declarationKey");

	if (!json_equal(json_object_get(what, "name"), json_object_get(after, "name")) ||
	    !(json_is_null(before) || json_equal(key, json_object_get(before, "declarationKey"))))
		return false;
	/* One call adds one job. */
	json_object_del(what, "name");
	return true;
}

static json_t *
explain_job(json_t *what, const char *resource, json_t *before, json_t *after)
{
	struct slice id = slice_skip(slice_of(resource), strlen(JOB_PREFIX));
	bool named = slice_eq(slice_trim(json_slice(json_object_get(what, "job"))), id);
	bool whole;

	if (named && is(what, "method", "cron.update") && json_is_object(before) &&
	    json_is_object(after))
		return follow_shape(json_object_get(what, "shape"), before, after);
	if (is(what, "method", "cron.add"))
		whole = explains_addition(what, before, after);
	else if (json_object_get(what, "job"))
		whole = named && is(what, "method", "cron.remove") && json_is_null(after);
	else /* An agent's jobs go with it. */
		whole =
		    is(what, "method", "agents.delete") && json_is_null(after) &&
		    json_equal(json_object_get(what, "agent"), json_object_get(before, "agentId"));
	return json_incref(whole ? after : before);
}

json_t *
explain(json_t *what, const char *resource, json_t *before, json_t *after)
{
	if (is_job(resource))
		return explain_job(what, resource, before, after);
	if (is_file(resource))
		return json_incref(explains_file(what, resource, after) ? after : before);
	if (!json_has_str(json_object_get(what, "effects"), "config") &&
	    !is(what, "method", "config.patch"))
		return json_incref(before);
	return follow_shape(json_object_get(what, "shape"), before, after);
}

/* No client can use the first two prefixes. The last key anyone can, so its text is checked. */
bool
is_gateways_job(const json_t *job)
{
	struct slice key = json_slice(json_object_get(job, "declarationKey"));

	if (job_runs_on_host(job))
		return false;
	return json_is_null(job) || slice_starts(key, "heartbeat:") ||
	       slice_starts(key, "skill-collection-review:") ||
	       (slice_is(key, DREAMING_KEY) && is(job, "payload.message", DREAMING_MESSAGE) &&
	        is(job, "schedule.kind", "cron") && is(job, "delivery.mode", "none") &&
	        !json_object_get(job, "trigger"));
}

/* A job that runs once then goes, or is switched off; and so is one that keeps failing. */
static bool
has_run_out(json_t *before, json_t *after, const json_t *job)
{
	int64_t at;
	bool over =
	    is(before, "schedule.kind", "on-exit") ||
	    json_is_true(json_at(before, "trigger.once")) ||
	    (clock_parse(json_slice(json_at(before, "schedule.at")), &at) && at <= clock_now());

	if (!json_is_object(before) || json_is_null(after))
		return over;

	json_auto_t *patch = json_patch_between(before, after);

	return json_object_size(patch) == 1 && json_is_false(json_object_get(patch, "enabled")) &&
	       (over || json_at(job, "state.autoDisabled"));
}

static bool
is_template(const json_t *content)
{
	return release_has_template(sha256_hex(json_slice(content)).text);
}

/* Whether after has each value of before. */
static bool
only_adds(json_t *before, json_t *after)
{
	json_auto_t *both = json_deep_copy(after);

	return json_object_update_recursive(both, before) == 0 && json_equal(both, after);
}

const char *
routine_origin(const char *resource, json_t *before, json_t *after, const json_t *job)
{
	struct slice name = file_path(resource);

	/* A new secret is a change to the config as well, and is judged there. */
	if (strcmp(resource, SECRETS_RESOURCE) == 0)
		return only_adds(before, after) ? "gateway" : NULL;
	if (is_job(resource))
		return (is_gateways_job(before) && is_gateways_job(after)) ||
		               has_run_out(before, after, job)
		           ? "gateway"
		           : NULL;
	if ((!slice_has(name, SLICE("/")) && json_is_null(before) && is_template(after)) ||
	    (slice_is(name, "BOOTSTRAP.md") && json_is_null(after)))
		return "gateway";
	return slice_is(name, "MEMORY.md") || slice_is(name, "USER.md") || path_is_note(name)
	           ? "memory"
	           : NULL;
}
