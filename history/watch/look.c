/* Reading one part of the live state from the gateway. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "history/state.h"
#include "policies/merge.h"

#define JOBS_A_PAGE 200
#define MAX_NAME 200

struct look {
	struct history *history;
	struct sweep *sweep; /* or NULL */
	uint64_t number;
	char *target;
	int64_t began;
	const char *method;
	bool (*read)(struct look *look, json_t *payload, struct error *err);
	json_t *jobs; /* the pages so far */
	bool goes_on;
};

bool
look_is_newest(const struct history *history, const char *target, uint64_t number)
{
	if (json_get_int(history->answered, target, 0) > (int64_t)number)
		return false;
	json_object_set_new(history->answered, target, json_integer((json_int_t)number));
	return true;
}

static bool
is_newest(const struct look *look)
{
	return look_is_newest(look->history, look->target, look->number);
}

/* It goes into a resource's name. */
static bool
is_name(const char *name)
{
	return name && *name && strlen(name) <= MAX_NAME && !strpbrk(name, " /");
}

static bool
keep(const struct look *look, const char *resource, const json_t *value, const json_t *job,
     struct error *err)
{
	json_auto_t *content =
	    content_redact(look->history, job || is_file(resource) ? resource : NULL, value);

	if (!content)
		return error_set(err, "%s is nested too deeply to keep", resource);
	observe(look->history, (struct sighting){ resource, content, job });
	return true;
}

static bool
read_file(struct look *look, json_t *payload, struct error *err)
{
	const json_t *text = json_at(payload, "file.content");

	if (!json_is_string(text) && !json_is_true(json_at(payload, "file.missing")))
		return error_set(err, "it holds no file");
	return !is_newest(look) ||
	       keep(look, look->target, json_is_string(text) ? text : json_null(), NULL, err);
}

static bool
read_agents(struct look *look, json_t *payload, struct error *err)
{
	const json_t *agents = json_object_get(payload, "agents"), *agent;
	size_t i;

	json_array_foreach (agents, i, agent) {
		const char *id = json_get_str(agent, "id");

		if (!is_name(id))
			continue;

		autofree char *workspace = xasprintf(LOOK_WORKSPACE "%s", id);

		for (size_t j = 0; core_files[j]; j++) {
			autofree char *resource = xasprintf("%s/%s", id, core_files[j]);

			look_at(look->history, look->sweep, resource);
		}
		if (!look->history->stopped)
			look_at(look->history, look->sweep, workspace);
	}
	return json_is_array(agents) || error_set(err, "it lists no agents");
}

/*
 * In an older config the models are also the allowlist. The gateway spells that out at its first
 * write, which is no change; so it is spelt out from the start.
 */
static void
spell_out_allowlist(json_t *config)
{
	json_t *defaults = json_at(config, "agents.defaults");
	json_t *models = json_object_get(defaults, "models");
	const char *name;
	json_t *model;

	if (json_is_true(json_at(config, "meta.migrations.modelPolicyAllowlist")) ||
	    json_object_get(defaults, "modelPolicy") || json_object_size(models) == 0)
		return;

	json_t *allow = json_array();

	json_object_foreach (models, name, model)
		json_array_append_new(allow, json_string(name));
	json_object_set_new(defaults, "modelPolicy", json_pack("{so}", "allow", allow));
}

static bool
read_config(struct look *look, json_t *payload, struct error *err)
{
	/* Only `parsed` leaves ${NAME} as it is written, but it does not follow an $include. */
	bool split = json_array_size(json_object_get(payload, "includedPaths")) > 0;
	json_t *config = split ? config_of_answer(payload) : json_object_get(payload, "parsed");
	json_auto_t *revision = secrets_revision(payload);

	if (json_is_false(json_object_get(payload, "valid")) || !json_is_object(config))
		return error_set(err,
		                 "the gateway finds its config invalid; see `openclaw doctor`");
	if (!is_newest(look))
		return true;
	free(look->history->config_hash);
	look->history->config_hash = slice_dup(json_slice(json_object_get(payload, "hash")));
	spell_out_allowlist(config);
	/* The gateway's notes on who last wrote the file. */
	json_object_del(config, "meta");
	json_object_del(config, "wizard");
	if (!keep(look, CONFIG_RESOURCE, config, NULL, err))
		return false;
	secrets_look(look->history, look->sweep, config, revision);
	return true;
}

static bool
keep_jobs(struct look *look, struct error *err)
{
	struct history *history = look->history;
	json_auto_t *live = json_copy(history->live);
	const char *resource;
	json_t *each;

	json_object_foreach (live, resource, each)
		if (is_job(resource) && !json_object_get(look->jobs, resource))
			observe(history, (struct sighting){ resource, json_null() });
	json_object_foreach (look->jobs, resource, each) {
		json_auto_t *definition = job_definition(each);
		json_auto_t *head = head_load(history, resource, err);

		if (!head)
			return false;
		/* A pause is no version of the job, so it neither is drift nor hides any. */
		if (job_counts_as_on(head) ||
		    history->env.paused(history->env.ctx, json_get_str(each, "id"), look->began))
			json_object_set_new(definition, "enabled", json_true());
		if (!keep(look, resource, definition, each, err))
			return false;
		job_enforce(history, resource, json_is_true(json_object_get(each, "enabled")));
	}
	listed_save(history, LOOK_JOBS);
	return true;
}

static void ask(struct look *look, json_t *params);

static void
ask_for_jobs(struct look *look)
{
	ask(look, json_pack("{sbsssisI}", "includeDisabled", true, "sortBy", "name", "limit",
	                    JOBS_A_PAGE, "offset", (json_int_t)json_object_size(look->jobs)));
}

static bool
read_jobs(struct look *look, json_t *payload, struct error *err)
{
	const json_t *page = json_object_get(payload, "jobs");
	size_t before = json_object_size(look->jobs), i;
	json_t *job;

	json_array_foreach (page, i, job) {
		const char *id = json_get_str(job, "id");

		if (!is_name(id))
			return error_set(err, "a job has an id that cannot be kept");

		autofree char *resource = xasprintf(JOB_PREFIX "%s", id);

		json_object_set(look->jobs, resource, job);
	}

	size_t count = json_object_size(look->jobs);

	if (json_is_true(json_object_get(payload, "hasMore")) && count > before) {
		look->goes_on = true;
		ask_for_jobs(look);
		return true;
	}
	/* A job that slipped between two pages would pass for a removed one. */
	if (!json_is_array(page) ||
	    json_get_int(payload, "total", (int64_t)count) != (int64_t)count)
		return error_as(err, REASON_NO_UPSTREAM, "the jobs changed while they were read");
	return !is_newest(look) || keep_jobs(look, err);
}

static bool
read_answer(struct look *look, const struct answer *answer, struct error *err)
{
	if (answer->status == ANSWER_NOT_SENT || answer->status == ANSWER_LOST)
		return error_as(err, REASON_NO_UPSTREAM, "%.*s", SLICE_ARG(answer->body));

	json_auto_t *body = json_parse(answer->body, err);

	if (body && answer->status == ANSWER_ERROR)
		error_set(err, "%s", json_get_str(body, "message") ?: "refused");
	else if (body && look->read(look, body, err))
		return true;
	return error_wrap(err, "%s for %s", look->method, look->target);
}

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct look *look = ctx;
	struct error err;

	look->goes_on = false;
	if (!read_answer(look, answer, &err))
		sweep_fail(look->sweep, &err, answer->status != ANSWER_NOT_SENT);
	if (look->goes_on)
		return;
	look->history->looking--;
	sweep_release(look->sweep);
	json_decref(look->jobs);
	free(look->target);
	free(look);
}

/* Takes the reference to params. */
static void
ask(struct look *look, json_t *params)
{
	autobuf struct buf text = { 0 };

	json_append(&text, params);
	json_decref(params);
	caller_call(
	    look->history->env.gateway,
	    (struct outcall){ look->method, buf_slice(&text), NATIVE_READ, on_answer, look },
	    no_obstacle);
}

static void
look_start(struct history *history, struct sweep *sweep, const char *target)
{
	struct look *look = NEW(struct look);
	struct slice name = slice_of(target);

	*look = (struct look){ history, sweep, ++history->looks, xstrdup(target), clock_steady() };
	history->looking++;
	sweep_hold(sweep);
	if (slice_is(name, LOOK_JOBS)) {
		look->method = "cron.list";
		look->read = read_jobs;
		look->jobs = json_object();
		ask_for_jobs(look);
	} else if (slice_is(name, LOOK_FILES)) {
		look->method = "agents.list";
		look->read = read_agents;
		ask(look, json_object());
	} else if (slice_is(name, CONFIG_RESOURCE)) {
		look->method = "config.get";
		look->read = read_config;
		ask(look, json_object());
	} else {
		look->method = "agents.files.get";
		look->read = read_file;
		ask(look, json_pack("{soso}", "agentId", json_text(file_agent(target)), "name",
		                    json_text(file_path(target))));
	}
}

void
look_at(struct history *history, struct sweep *sweep, const char *target)
{
	if (slice_starts(slice_of(target), LOOK_WORKSPACE) ||
	    slice_starts(slice_of(target), LOOK_NOTES))
		walk_start(history, sweep, target);
	else
		look_start(history, sweep, target);
}

void
look_now(struct history *history, const char *target)
{
	if (!history->stopped)
		look_at(history, NULL, target);
}
