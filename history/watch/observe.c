/* What follows from seeing a resource: a new version, and perhaps drift or its end. */
#include "base/alloc.h"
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

static void
clip_diff(json_t *members)
{
	struct slice diff = json_slice(json_object_get(members, "diff"));

	if (diff.len <= MAX_RECORDED_DIFF)
		return;
	json_object_set_new(members, "diff", json_text(slice_head(diff, MAX_RECORDED_DIFF)));
	json_object_set_new(members, "truncated", json_true());
}

void
record_drift(struct change *change, const char *event, json_t *drift)
{
	clip_diff(drift);
	json_object_set_new(drift, "event", json_string(event));
	record(change, "drift", drift);
	json_decref(drift);
}

/* A request and drift have their diffs in records of their own. */
static void
record_version(struct change *change, json_t *version, const json_t *before, const json_t *after)
{
	struct slice origin = json_slice(json_object_get(version, "origin"));
	json_auto_t *members = json_copy(version);

	if (!slice_is(origin, "baseline") && !slice_is(origin, "approved") &&
	    !slice_is(origin, "drift"))
		json_object_set_new(members, "diff", content_diff(before, after));
	clip_diff(members);
	record(change, "version", members);
}

/* who is {origin} and whatever else is known of the writer. */
static void
add_version(const struct history *history, json_t *head, const char *resource, json_t *content,
            const json_t *who, struct change *change)
{
	static const char *const copied[] = {
		"origin", "subject", "token", "approval",  "approver",
		"method", "user",    "run",   "startedBy", "untrusted",
	};
	const json_t *before = json_object_get(head, "content");
	const json_t *named = json_is_null(content) ? before : content;
	int64_t number = json_get_int(json_object_get(head, "latest"), "version", 0) + 1;
	json_t *version = json_pack("{sssIss}", "resource", resource, "version", (json_int_t)number,
	                            "time", clock_format(clock_now()).text);

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(version, copied[i], json_object_get(who, copied[i]));
	if (is_job(resource)) {
		json_object_set(version, "name", json_object_get(named, "name"));
		json_object_set(version, "agent", json_object_get(named, "agentId"));
	} else if (is_file(resource)) {
		json_object_set_new(version, "agent", json_text(file_agent(resource)));
	}
	content_save(history, version, before, content, change);
	version_save(history, version, change);
	record_version(change, version, before, content);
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
account_for(struct history *history, json_t *before, const struct sighting *seen)
{
	struct account account = { json_incref(before) };
	json_t *after = seen->content;
	struct claim *claim;

	TAILQ_FOREACH (claim, &history->claims, link) {
		account_add(&account, explain(claim->what, seen->resource, account.reached, after),
		            json_incref(claim->what));
		if (account.who == claim->what)
			json_object_del(claim->written, seen->resource);
	}
	if (json_equal(account.reached, after))
		return account;

	const char *origin = routine_origin(seen->resource, account.reached, after, seen->job);
	autofree char *user =
	    strcmp(seen->resource, CONFIG_RESOURCE) == 0
	        ? note_take(history->env.home, history->env.redactor, account.reached, after)
	        : NULL;

	if (origin && seen->writer && path_is_note(file_path(seen->resource)))
		account_add(&account, json_incref(after), json_incref(seen->writer));
	else if (origin || user)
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
	struct error ignored;
	const char *resource;
	json_t *state;

	json_object_foreach (history->live, resource, state) {
		json_auto_t *head =
		    is_job(resource) && json_is_true(json_object_get(state, "drifted"))
		        ? head_load(history, resource, &ignored)
		        : NULL;

		if (!json_is_null(json_object_get(head, "content")) ||
		    !json_equal(json_object_get(head, "approved"), content))
			continue;
		json_object_del(head, "approved");
		record_drift(change, "cleared", drift_members(head));
		head_save(history, head_name(head), head, change);
		return;
	}
}

/* Whether that is new drift. */
static bool
changed(struct history *history, json_t *head, const struct sighting *seen, struct change *change)
{
	json_auto_t *before = json_incref(json_object_get(head, "content"));
	json_t *after = seen->content;
	CLEANUP(account_free) struct account account = account_for(history, before, seen);
	bool was_drifted = json_object_get(head, "approved") != NULL;
	bool explained = json_equal(account.reached, after);
	json_auto_t *approved =
	    advance(json_object_get(head, "approved") ?: before, before, account.reached);
	bool clean = json_equal(approved, after);
	json_auto_t *nobody = json_pack("{ss}", "origin", clean ? "reverted" : "drift");

	if (account.who)
		add_version(history, head, seen->resource, account.reached, account.who, change);
	if (!explained)
		add_version(history, head, seen->resource, after, nobody, change);
	if (!clean) {
		json_object_set(head, "approved", approved);
		return !explained;
	}
	json_object_del(head, "approved");
	if (was_drifted)
		record_drift(change, "cleared", drift_members(head));
	if (json_is_null(before) && is_job(seen->resource))
		settle_twin(history, after, change);
	return false;
}

static void
tell_drift(struct history *history, const json_t *head, json_t *others, struct change *change)
{
	json_auto_t *all = json_incref(others) ?: json_array();
	json_t *drift = drift_describe(head);

	record_drift(change, "found", json_copy(drift));
	json_object_del(drift, "diff");
	json_array_append_new(all, drift);
	if (!others)
		history->env.drifted(history->env.ctx, all);
}

/* Whether a complete list has lacked it. A core file and the config are asked for by name. */
static bool
was_absent(const struct history *history, const char *resource)
{
	autofree char *workspace =
	    xasprintf(LOOK_WORKSPACE "%.*s", SLICE_ARG(file_agent(resource)));

	if (is_job(resource))
		return json_object_get(history->listed, LOOK_JOBS);
	return path_is_listed(file_path(resource)) && json_object_get(history->listed, workspace);
}

bool
observe(struct history *history, struct sighting seen)
{
	struct error ignored;
	json_auto_t *head = head_load(history, seen.resource, &ignored);
	bool unseen = json_object_size(head) == 0;
	struct change change = { 0 };

	if (!head)
		return false;
	if (unseen)
		json_object_set_new(head, "content", json_null());

	json_t *stamp = json_object_get(head, "stamp");
	bool same = json_equal(json_object_get(head, "content"), seen.content);

	if (same && !unseen && (stamp == seen.stamp || json_equal(stamp, seen.stamp)))
		return false;
	if (!same && unseen && !was_absent(history, seen.resource)) {
		json_auto_t *who = json_pack("{ss}", "origin", "baseline");

		add_version(history, head, seen.resource, seen.content, who, &change);
	} else if (!same && changed(history, head, &seen, &change)) {
		tell_drift(history, head, seen.drift, &change);
	}
	json_object_del(head, "stamp");
	json_object_set(head, "stamp", seen.stamp);
	head_save(history, seen.resource, head, &change);
	history_commit(history, &change);
	return !same;
}

/* The newest version that was drift says from now on who took it. */
static bool
mark_accepted(const struct history *history, json_t *head, json_t *user, struct change *change,
              struct error *err)
{
	json_auto_t *version = json_incref(json_object_get(head, "latest"));

	while (!json_member_is(version, "origin", "drift")) {
		int64_t number = json_get_int(version, "version", 0) - 1;

		if (number == 0)
			return true;
		json_decref(version);
		version = version_load(history, head_name(head), number, err);
		if (!version)
			return false;
	}
	json_object_set_new(version, "origin", json_string("accepted"));
	json_object_set(version, "approver", user);
	version_save(history, version, change);
	return true;
}

json_t *
history_accept(struct history *history, const char *resource, const char *user, struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);
	json_auto_t *approver = json_text(slice_of(user));
	struct change change = { 0 };

	if (head && !json_object_get(head, "approved"))
		error_set(err, "%s has not drifted", head_name(head));
	if (!json_object_get(head, "approved") ||
	    !mark_accepted(history, head, approver, &change, err))
		return NULL;

	json_t *drift = drift_describe(head);

	json_object_set(drift, "approver", approver);
	json_object_del(head, "approved");
	record_drift(&change, "accepted", json_copy(drift));
	head_save(history, head_name(head), head, &change);
	history_commit(history, &change);
	if (job_is_suspended(head))
		look_now(history, LOOK_JOBS);
	return drift;
}
