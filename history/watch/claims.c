/*
 * The calls that gatelatch has let through, from just before each is sent until a complete look has
 * seen what it did. They are stored, so that a daemon that dies in between raises no false alarm.
 */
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

static const char *const kept_effects[] = { "persona", "memory", "cron", "config" };

/* A patch of the theme has the effect prefs, and changes the config all the same. */
#define PATCH "config.patch"

static bool
has_effect(const json_t *what, const char *effect)
{
	return json_has_str(json_object_get(what, "effects"), effect) ||
	       (strcmp(effect, "config") == 0 &&
	        slice_is(json_slice(json_object_get(what, "method")), PATCH));
}

static bool
touches_files(const json_t *what)
{
	return has_effect(what, "persona") || has_effect(what, "memory");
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

	if (touches_files(what) && (!one_file || json_object_get(history->heads, resource)))
		look_now(history, one_file ? resource : LOOK_FILES);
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

static void
claim_store(const struct history *history, const struct claim *claim)
{
	struct change change = { 0 };

	claim_save(claim->what, &change);
	history_commit(history, &change);
}

static void
claim_free(struct history *history, struct claim *claim)
{
	TAILQ_REMOVE(&history->claims, claim, link);
	json_decref(claim->what);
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

static void
claim_settle(struct history *history, struct claim *claim, int64_t delay)
{
	claim->settled = clock_steady() + delay;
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
describe_approval(const struct history *history, const json_t *approval)
{
	static const char *const copied[] = {
		"id", "method", "effects", "agent", "resource", "subject", "token", "approver",
	};
	json_t *what =
	    json_pack("{sssO*}", "origin", "approved", "approval", json_object_get(approval, "id"));

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(what, copied[i], json_object_get(approval, copied[i]));
	explain_prepare(history, what, json_object_get(approval, "params"));
	return what;
}

static void
on_approval(struct approvals_watcher *watcher, const json_t *approval)
{
	struct history *history = CONTAINER(watcher, struct history, watcher);
	struct slice state = json_slice(json_object_get(approval, "state"));
	struct claim *claim = claim_named(history, json_object_get(approval, "id"));
	json_auto_t *what = describe_approval(history, approval);

	if (!touches_anything(what))
		return;
	if (slice_is(state, "sending")) {
		if (!claim)
			claim_store(history, claim_add(history, what, OPEN));
	} else if (claim && slice_is(state, "applied")) {
		claim_settle(history, claim, 0);
	} else if (claim && slice_is(state, "unknown")) {
		claim_settle(history, claim, UNANSWERED_MS);
	} else if (claim) {
		claim_drop(history, claim);
	} else if (slice_is(state, "pending") || slice_is(state, "approved")) {
		/* So that drift from before the request is not put down to it. */
		look_at_claimed(history, what);
	}
}

static json_t *
describe_allowed(const struct request *request, const struct verdict *verdict, const char *token)
{
	struct slice rest = slice_of(verdict->effects), effect;
	json_t *effects = json_array();
	char id[17];

	while (slice_split(&rest, ' ', &effect))
		json_array_append_new(effects, json_text(effect));
	random_name(id, sizeof(id));
	return json_pack("{sssssososs*ss*ss*ss*}", "origin", "allowed", "id", id, "effects",
	                 effects, "method", json_text(request->method), "subject", request->subject,
	                 "token", token, "agent", *verdict->agent ? verdict->agent : NULL,
	                 "resource", *verdict->resource ? verdict->resource : NULL);
}

uint64_t
history_allowed(struct history *history, const struct request *request,
                const struct verdict *verdict, const char *token)
{
	struct error ignored;

	if (!history || request->params.len > APPROVAL_MAX_PARAMS ||
	    !(would_touch(verdict) || slice_is(request->method, PATCH)))
		return 0;

	json_auto_t *what = describe_allowed(request, verdict, token);
	json_auto_t *params = json_parse_input(request->params, &ignored);
	json_auto_t *redacted = params ? content_redact(history, params) : NULL;

	explain_prepare(history, what, redacted);

	struct claim *claim = claim_add(history, what, clock_steady() + UNANSWERED_MS);

	claim_store(history, claim);
	return claim->ticket;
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
