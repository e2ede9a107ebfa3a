/* What follows from seeing a resource: a new version, and perhaps drift or its end. */
#include "base/clock.h"
#include "base/json_patch.h"
#include "history/history.h"
#include "history/note.h"
#include "history/state.h"

/* A record shows this much of a diff; `gatelatch diff` shows it all. */
#define MAX_RECORDED_DIFF ((size_t)64 << 10)

static void
record(struct change *change, const char *kind, const json_t *members)
{
	json_auto_t *copy = json_copy((json_t *)members);
	autobuf struct buf text = { 0 };

	/* The store gives each record its own. */
	json_object_del(copy, "time");
	json_append(&text, copy);
	change_record(change, kind, slice_head(slice_skip(buf_slice(&text), 1), text.len - 2));
}

void
record_drift(struct change *change, const char *event, json_t *drift)
{
	struct slice diff = json_slice(json_object_get(drift, "diff"));

	if (diff.len > MAX_RECORDED_DIFF) {
		json_object_set_new(drift, "diff", json_text(slice_head(diff, MAX_RECORDED_DIFF)));
		json_object_set_new(drift, "truncated", json_true());
	}
	json_object_set_new(drift, "event", json_string(event));
	record(change, "drift", drift);
	json_decref(drift);
}

/* who is {origin} and whatever else is known of the writer. */
static void
add_version(json_t *head, const char *resource, json_t *content, const json_t *who,
            struct change *change)
{
	static const char *const copied[] = {
		"origin", "subject", "token", "approval", "approver", "method", "user",
	};
	const json_t *named = json_is_null(content) ? json_object_get(head, "content") : content;
	int64_t number = json_get_int(json_object_get(head, "latest"), "version", 0) + 1;
	json_t *version = json_pack("{sssIss}", "resource", resource, "version", (json_int_t)number,
	                            "time", clock_format(clock_now()).text);
	struct slice rest = slice_of(resource), agent;

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(version, copied[i], json_object_get(who, copied[i]));
	if (is_job(resource)) {
		json_object_set(version, "name", json_object_get(named, "name"));
		json_object_set(version, "agent", json_object_get(named, "agentId"));
	} else if (slice_has(rest, SLICE("/")) && slice_split(&rest, '/', &agent)) {
		json_object_set_new(version, "agent", json_text(agent));
	}
	version_save(version, content, change);
	record(change, "version", version);
	json_object_set_new(head, "latest", version);
	json_object_set(head, "content", content);
}

/* How far what is known accounts for a change. */
struct account {
	json_t *reached; /* the state that it leads to */
	json_t *who;     /* the last to contribute, or NULL */
};

static void
account_free(struct account *account)
{
	json_decref(account->reached);
	json_decref(account->who);
}

/* Takes the references to reached and who. */
static void
account_add(struct account *account, json_t *reached, json_t *who)
{
	struct account next = { reached, who };

	if (json_equal(reached, account->reached)) {
		account_free(&next);
		return;
	}
	account_free(account);
	*account = next;
}

static struct account
account_for(struct history *history, const char *resource, json_t *before, json_t *after,
            const json_t *job)
{
	struct account account = { json_incref(before) };
	struct claim *claim;

	TAILQ_FOREACH (claim, &history->claims, link)
		account_add(&account, explain(claim->what, resource, account.reached, after),
		            json_incref(claim->what));
	if (json_equal(account.reached, after))
		return account;

	const char *origin = routine_origin(resource, account.reached, after, job);
	autofree char *user = strcmp(resource, CONFIG_RESOURCE) == 0
	                          ? note_take(history->env.home, account.reached, after)
	                          : NULL;

	if (origin || user)
		account_add(&account, json_incref(after),
		            json_pack("{ssss*}", "origin", origin ?: "harden", "user", user));
	return account;
}

/* A new reference to the approved state, moved as before was moved to reached. */
static json_t *
advance(json_t *approved, json_t *before, json_t *reached)
{
	if (json_equal(before, reached))
		return json_incref(approved);
	if (!json_is_object(before) || !json_is_object(reached))
		return json_incref(reached);
	/* Approving an edit of a job that was added unapproved does not approve the job. */
	return json_is_object(approved) ? json_replay(approved, before, reached)
	                                : json_incref(approved);
}

/* A removed job comes back under a new id, which ends the drift of the old one. */
static void
settle_twin(struct history *history, const json_t *content, struct change *change)
{
	const char *resource;
	json_t *head;

	json_object_foreach (history->heads, resource, head) {
		if (!is_job(resource) || !json_is_null(json_object_get(head, "content")) ||
		    !json_equal(json_object_get(head, "approved"), content))
			continue;
		json_object_del(head, "approved");
		record_drift(change, "cleared", drift_members(head));
		head_save(history, resource, change);
		return;
	}
}

static void
changed(struct history *history, json_t *head, const char *resource, json_t *after,
        const json_t *job, struct change *change)
{
	json_auto_t *before = json_incref(json_object_get(head, "content"));
	CLEANUP(account_free)
	struct account account = account_for(history, resource, before, after, job);
	bool was_drifted = json_object_get(head, "approved") != NULL;
	bool explained = json_equal(account.reached, after);
	json_auto_t *approved =
	    advance(json_object_get(head, "approved") ?: before, before, account.reached);
	json_auto_t *nobody = json_pack("{ss}", "origin", "drift");

	if (account.who)
		add_version(head, resource, account.reached, account.who, change);
	if (!explained)
		add_version(head, resource, after, nobody, change);
	if (json_equal(approved, after)) {
		json_object_del(head, "approved");
		if (was_drifted)
			record_drift(change, "cleared", drift_members(head));
		if (json_is_null(before) && is_job(resource))
			settle_twin(history, after, change);
		return;
	}
	json_object_set(head, "approved", approved);
	if (!explained) {
		json_auto_t *drift = drift_describe(head);

		record_drift(change, "found", json_copy(drift));
		history->env.drifted(history->env.ctx, drift);
	}
}

void
observe(struct history *history, const char *resource, json_t *content, const json_t *job)
{
	json_t *head = json_object_get(history->heads, resource);
	bool first = !head && !(is_job(resource) && history->jobs_known);
	struct change change = { 0 };

	if (json_equal(json_object_get(head, "content"), content))
		return;
	if (!head) {
		head = json_pack("{sn}", "content");
		json_object_set_new(history->heads, resource, head);
	}
	if (!first) {
		changed(history, head, resource, content, job, &change);
	} else if (!json_is_null(content)) {
		json_auto_t *who = json_pack("{ss}", "origin", "baseline");

		add_version(head, resource, content, who, &change);
	}
	head_save(history, resource, &change);
	history_commit(history, &change);
}

json_t *
history_accept(struct history *history, const char *resource, const char *user, struct error *err)
{
	resource = resource_find(history, resource, err);
	if (!resource)
		return NULL;

	json_t *head = json_object_get(history->heads, resource);
	struct change change = { 0 };

	if (!json_object_get(head, "approved")) {
		error_set(err, "%s has not drifted", resource);
		return NULL;
	}

	json_t *drift = drift_describe(head);

	json_object_set_new(drift, "approver", json_text(slice_of(user)));
	json_object_del(head, "approved");
	record_drift(&change, "accepted", json_copy(drift));
	head_save(history, resource, &change);
	history_commit(history, &change);
	if (job_is_suspended(history, resource))
		look_now(history, LOOK_JOBS);
	return drift;
}
