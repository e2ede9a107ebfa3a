/*
 * The calls that gatelatch has let through, from just before each is sent until a complete look has
 * seen what it did. They are stored, so that a daemon that dies in between raises no false alarm.
 */
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_input.h"
#include "base/json_path.h"
#include "base/random.h"
#include "history/history.h"
#include "history/state.h"

/* How long a call whose answer is unknown may still take effect. */
#define UNANSWERED_MS MINUTE_MS
#define OPEN INT64_MAX

static const char *const kept_effects[] = { "persona", "memory", "cron", "config", "install" };

/* A patch of the theme has the effect prefs, and changes the config all the same. */
#define PATCH "config.patch"

static bool
has_effect(const json_t *what, const char *effect)
{
	return json_has_str(json_object_get(what, "effects"), effect) ||
	       (strcmp(effect, "config") == 0 && json_member_is(what, "method", PATCH));
}

static bool
touches_files(const json_t *what)
{
	return has_effect(what, "persona") || has_effect(what, "memory") ||
	       has_effect(what, "install");
}

static bool
touches_anything(const json_t *what)
{
	for (size_t i = 0; i < COUNT(kept_effects); i++)
		if (has_effect(what, kept_effects[i]))
			return true;
	return false;
}

/* The same without building anything, since every call that is let through comes here. */
static bool
would_touch(const struct verdict *verdict)
{
	for (size_t i = 0; i < COUNT(kept_effects); i++)
		if (verdict_has_effect(verdict, kept_effects[i]))
			return true;
	return false;
}

static void
look_at_claimed(struct history *history, const json_t *what)
{
	const char *resource = json_get_str(what, "resource");
	bool one_file = json_object_get(what, "content") && resource;

	if (one_file && path_is_listed(file_path(resource))) {
		autofree char *workspace =
		    xasprintf(LOOK_WORKSPACE "%.*s", SLICE_ARG(file_agent(resource)));

		look_now(history, workspace);
	} else if (touches_files(what) && (!one_file || path_is_core(file_path(resource)))) {
		look_now(history, one_file ? resource : LOOK_FILES);
	}
	if (has_effect(what, "cron"))
		look_now(history, LOOK_JOBS);
	if (has_effect(what, "config"))
		look_now(history, CONFIG_RESOURCE);
}

static struct claim *
claim_add(struct history *history, json_t *what, int64_t settled)
{
	struct claim *claim = NEW(struct claim);

	*claim = (struct claim){ ++history->tickets, json_incref(what), settled };
	TAILQ_INSERT_TAIL(&history->claims, claim, link);
	return claim;
}

/* file has the `content` that a call gives it. */
static void
note_written(struct claim *claim, const char *resource, const json_t *file)
{
	json_t *content = json_object_get(file, "content");

	if (resource && (json_is_string(content) || json_is_null(content)) &&
	    (path_is_core(file_path(resource)) || path_is_listed(file_path(resource))))
		json_object_set(claim->written, resource, content);
}

/* params are redacted. */
static uint64_t
claim_begin(struct history *history, json_t *what, const json_t *params, int64_t settled)
{
	struct claim *claim = claim_add(history, what, settled);
	struct change change = { 0 };
	json_t *file;
	size_t i;

	explain_prepare(history, what, params);
	claim->written = json_object();
	if (json_object_get(what, "content"))
		note_written(claim, json_get_str(what, "resource"), params);
	json_array_foreach (
	    json_object_get(what, "files") ? json_object_get(params, "files") : NULL, i, file) {
		autofree char *resource = xasprintf("%s/%s", json_get_str(what, "agent"),
		                                    json_get_str(file, "name") ?: "");

		note_written(claim, resource, file);
	}
	claim_save(history, what, &change);
	history_commit(history, &change);
	return claim->ticket;
}

static void
claim_free(struct history *history, struct claim *claim)
{
	TAILQ_REMOVE(&history->claims, claim, link);
	json_decref(claim->what);
	json_decref(claim->written);
	free(claim);
}

static void
claim_drop(struct history *history, struct claim *claim)
{
	struct change change = { 0 };

	claim_forget(claim->what, &change);
	history_commit(history, &change);
	claim_free(history, claim);
}

/* A look could come too late for it, if the file is changed again at once. */
static void
see_written(struct history *history, struct claim *claim)
{
	json_auto_t *written = TAKE(claim->written);
	const char *resource;
	json_t *content;

	json_object_foreach (written, resource, content)
		if (look_is_newest(history, resource, ++history->looks))
			observe(history, (struct sighting){ resource, content });
}

static void
claim_settle(struct history *history, struct claim *claim, int64_t delay)
{
	claim->settled = clock_steady() + delay;
	if (delay == 0)
		see_written(history, claim);
	look_at_claimed(history, claim->what);
}

static struct claim *
claim_named(const struct history *history, const json_t *id)
{
	struct claim *claim;

	TAILQ_FOREACH (claim, &history->claims, link)
		if (json_equal(json_object_get(claim->what, "id"), id))
			return claim;
	return NULL;
}

static json_t *
describe_approval(const json_t *approval)
{
	static const char *const copied[] = {
		"id",    "method",   "effects", "agent",     "resource",  "subject",
		"token", "approver", "run",     "startedBy", "untrusted",
	};
	json_t *what =
	    json_pack("{sssO*}", "origin", "approved", "approval", json_object_get(approval, "id"));

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(what, copied[i], json_object_get(approval, copied[i]));
	return what;
}

static void
on_approval(struct approvals_watcher *watcher, const json_t *approval)
{
	struct history *history = CONTAINER(watcher, struct history, watcher);
	struct slice state = json_slice(json_object_get(approval, "state"));
	struct claim *claim = claim_named(history, json_object_get(approval, "id"));
	json_auto_t *what = describe_approval(approval);
	const json_t *params = json_object_get(approval, "params");

	/* Each of its steps makes a claim of its own. */
	if (json_member_is(what, "method", METHOD_RESTORE)) {
		if (slice_is(state, "sending")) {
			json_decref(history->restoring);
			history->restoring = json_incref(what);
		}
		return;
	}
	if (!touches_anything(what))
		return;
	if (slice_is(state, "sending")) {
		if (!claim)
			claim_begin(history, what, params, OPEN);
	} else if (claim && slice_is(state, "applied")) {
		claim_settle(history, claim, 0);
	} else if (claim && slice_is(state, "unknown")) {
		claim_settle(history, claim, UNANSWERED_MS);
	} else if (claim) {
		claim_drop(history, claim);
	} else if (slice_is(state, "pending") || slice_is(state, "approved")) {
		/* So that drift from before the request is not put down to it. */
		explain_prepare(history, what, params);
		look_at_claimed(history, what);
	}
}

uint64_t
claim_step(struct history *history, const json_t *step)
{
	json_auto_t *what = json_copy(history->restoring);
	json_t *resource = json_object_get(step, "resource");
	char id[17];

	random_name(id, sizeof(id));
	json_object_update_new(what,
	                       json_pack("{ss sO sO s[s]}", "id", id, "resource", resource,
	                                 "method", json_object_get(step, "method"), "effects",
	                                 is_job(json_string_value(resource)) ? "cron" : "persona"));
	return claim_begin(history, what, json_object_get(step, "params"),
	                   clock_steady() + UNANSWERED_MS);
}

void
author_describe(const struct history *history, const struct author *author, json_t *object)
{
	autobuf struct buf run = { 0 };

	/* A client chooses a run's id. */
	redact_text(history->env.redactor, &run, slice_of(author->run ?: ""));
	json_object_update_new(
	    object,
	    json_pack("{ss* ss* ss* so*}", "token", author->token, "run", run.len ? run.data : NULL,
	              "startedBy", author->started_by, "untrusted",
	              author->untrusted ? json_text(slice_of(author->untrusted)) : NULL));
}

static json_t *
describe_allowed(const struct request *request, const struct verdict *verdict)
{
	struct slice rest = slice_of(verdict->effects), effect;
	json_t *effects = json_array();
	char id[17];

	while (slice_split(&rest, ' ', &effect))
		json_array_append_new(effects, json_text(effect));
	random_name(id, sizeof(id));
	return json_pack("{sssssososs*ss*ss*}", "origin", "allowed", "id", id, "effects", effects,
	                 "method", json_text(request->method), "subject", request->subject, "agent",
	                 *verdict->agent ? verdict->agent : NULL, "resource",
	                 *verdict->resource ? verdict->resource : NULL);
}

uint64_t
history_allowed(struct history *history, const struct request *request,
                const struct verdict *verdict, const struct author *author)
{
	struct error ignored;

	if (!history || request->params.len > APPROVAL_MAX_PARAMS ||
	    !(would_touch(verdict) || slice_is(request->method, PATCH)))
		return 0;

	json_auto_t *what = describe_allowed(request, verdict);
	json_auto_t *params = json_parse_input(request->params, &ignored);
	const char *file = slice_ends(request->method, ".files.set") && is_file(verdict->resource)
	                       ? verdict->resource
	                       : NULL;
	json_auto_t *redacted = params ? content_redact(history, file, params) : NULL;

	author_describe(history, author, what);
	return claim_begin(history, what, redacted, clock_steady() + UNANSWERED_MS);
}

bool
history_keeps_writes(const struct history *history, struct slice path)
{
	return history && (path_is_core(path) || (path_is_listed(path) && !path_is_note(path)));
}

bool
history_keeps_call(const struct history *history, const struct request *request,
                   const struct verdict *verdict)
{
	return verdict->change && verdict->decision == DECISION_ALLOW &&
	       request->params.len <= APPROVAL_MAX_PARAMS &&
	       (slice_is(request->method, "agents.files.set") ||
	        slice_is(request->method, METHOD_PLUGIN_WRITE)) &&
	       history_keeps_writes(history, file_path(verdict->resource));
}

void
history_answered(struct history *history, uint64_t ticket, bool ok)
{
	struct claim *claim = ticket ? TAILQ_FIRST(&history->claims) : NULL;

	while (claim && claim->ticket != ticket)
		claim = TAILQ_NEXT(claim, link);
	if (claim && ok)
		claim_settle(history, claim, 0);
	else if (claim)
		claim_drop(history, claim);
}

void
claims_expire(struct history *history, int64_t began)
{
	for (struct claim *claim = TAILQ_FIRST(&history->claims), *next; claim; claim = next) {
		next = TAILQ_NEXT(claim, link);
		if (claim->settled < began)
			claim_drop(history, claim);
	}
}

bool
claims_open(struct history *history, struct error *err)
{
	json_auto_t *stored = claims_load(history, err);
	json_t *what;
	size_t i;

	if (!stored)
		return false;
	json_array_foreach (stored, i, what)
		claim_add(history, what, clock_steady());
	history->watcher.changed = on_approval;
	approvals_watch(history->env.approvals, &history->watcher);
	return true;
}

void
claims_close(struct history *history)
{
	if (history->watcher.changed)
		approvals_unwatch(history->env.approvals, &history->watcher);
	for (struct claim *claim = TAILQ_FIRST(&history->claims), *next; claim; claim = next) {
		next = TAILQ_NEXT(claim, link);
		claim_free(history, claim);
	}
}
