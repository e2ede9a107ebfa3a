#include "approvals/preview/preview.h"

#include "approvals/approvals.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/emit.h"
#include "base/scan.h"

#define MAX_READS 50

static const struct {
	const char *method;
	const struct previewer *previewer;
} previewers[] = {
	{ "agents.files.set", &file_previewer },
	{ "sessions.files.set", &file_previewer },
	{ "workspace.files.set", &file_previewer },
	{ "config.patch", &config_previewer },
	{ "config.set", &config_previewer },
	{ "config.apply", &config_previewer },
	{ "cron.add", &job_previewer },
	{ "cron.update", &job_previewer },
	{ "cron.remove", &job_previewer },
	{ "cron.run", &job_previewer },
	{ "skills.proposals.apply", &skill_previewer },
	{ METHOD_PAIR, &pairing_previewer },
	{ METHOD_NODE_COMMAND, &command_previewer },
	{ "node.invoke", &command_previewer },
	{ METHOD_RESTORE, &restore_previewer },
};

/* How the gateway says that a guard refused a write. Its clients offer a way out only then. */
static const struct conflict {
	const char *method;
	const char *key, *mark; /* in the error's details */
	const char *echo;       /* a param that they repeat */
	const char *current;    /* what they call the guard's value */
} conflicts[] = {
	{ "agents.files.set", "type", "agent_file_conflict", "name", "currentHash" },
	{ "sessions.files.set", "type", "session_file_conflict", "path", "currentHash" },
	{ "cron.update", "code", "CRON_JOB_CHANGED", "expectedConfigRevision",
	  "actualConfigRevision" },
	{ "skills.proposals.apply", "code", "SKILL_PROPOSAL_REVISION_CHANGED",
	  "expectedRevisionHash", "currentRevisionHash" },
};
/* For the config it has no details, and they look for these words. */
#define CONFIG_CONFLICT "config changed since last load"

static const struct previewer *
previewer_for(const char *method)
{
	for (size_t i = 0; i < COUNT(previewers); i++)
		if (strcmp(previewers[i].method, method) == 0)
			return previewers[i].previewer;
	return &call_previewer;
}

const char *
preview_kind(const char *method)
{
	return previewer_for(method)->kind;
}

static bool
take_answer(struct live_state *live, const struct answer *answer, struct error *err)
{
	autobuf struct buf message = { 0 };

	if (answer->status == ANSWER_OK) {
		json_t *payload = json_parse(answer->body, err);

		return json_array_append_new(live->answers, payload) == 0 ||
		       error_wrap(err, "the current state cannot be read");
	}
	if (answer->status != ANSWER_ERROR)
		return error_as(err, REASON_NO_UPSTREAM, "%.*s", SLICE_ARG(answer->body));
	scan_string(scan_get(answer->body, "message"), &message);
	if (scan_string_is(scan_get(answer->body, "code"), "UNAVAILABLE"))
		return error_as(err, REASON_NO_UPSTREAM, "%s", buf_str(&message));
	buf_add(&live->refusal, answer->body);
	return error_as(err, REASON_BAD_REQUEST, "the current state cannot be read: %s",
	                buf_str(&message));
}

static void look_further(struct live_state *live);

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct live_state *live = ctx;
	struct error err;

	if (take_answer(live, answer, &err))
		look_further(live);
	else
		live->done(live, &err);
}

static void
look_further(struct live_state *live)
{
	const struct previewer *previewer = live->previewer;
	const char *method = NULL;
	json_auto_t *params = previewer->look ? previewer->look(live, &method) : NULL;
	autobuf struct buf text = { 0 };
	struct error err;

	if (!params) {
		live->done(live, !previewer->read || previewer->read(live, &err) ? NULL : &err);
	} else if (json_array_size(live->answers) >= MAX_READS) {
		error_set(&err, "the gateway's answer to %s has too many pages", method);
		live->done(live, &err);
	} else {
		json_append(&text, params);
		caller_call(
		    live->caller,
		    (struct outcall){ method, buf_slice(&text), NATIVE_READ, on_answer, live },
		    no_obstacle);
	}
}

void
preview_read_live(struct live_state *live)
{
	live->previewer = previewer_for(json_string_value(live->method));
	if (live->plain && live->previewer->look)
		live->previewer = &call_previewer;
	live->answers = json_array();

	struct error err;

	if (preview_can_show(live->params, &err))
		look_further(live);
	else
		live->done(live, &err);
}

static const char *
conflict_words(const struct live_state *live)
{
	return live->previewer == &config_previewer ? " (" CONFIG_CONFLICT ")" : "";
}

void
preview_emit_conflict(const struct live_state *live, struct buf *out)
{
	for (const struct conflict *each = conflicts; each < &conflicts[COUNT(conflicts)]; each++) {
		if (!live_state_is_for(live, each->method))
			continue;
		emit_str(out, each->key, each->mark);
		emit_str(out, each->echo, json_get_str(live->params, each->echo));
		emit_str(out, each->current, json_string_value(live->guard));
	}
}

bool
preview_check_guard(const struct live_state *live, struct error *err)
{
	const char *given = live->guard_key ? json_get_str(live->params, live->guard_key) : NULL;

	if (!given || (live->guard && slice_is_nocase(json_slice(live->guard), given)))
		return true;
	return error_as(
	    err, REASON_APPROVAL_STALE,
	    "%s since it was read, so its %s is out of date%s; read it again, and retry",
	    live->previewer->changed, live->guard_key, conflict_words(live));
}

json_t *
preview_make(const struct live_state *live, const json_t *summary, const char *about,
             struct store *store, struct error *err)
{
	const struct previewer *previewer = live->previewer;
	size_t hidden = redactor_hidden(live->redactor);
	struct page page = {
		.redactor = live->redactor,
		.request = summary,
		.about = about,
		.params = page_redact(live->redactor, live->params, live->secrets),
	};

	if (live->params && !page.params) {
		error_as(err, REASON_BAD_REQUEST, "its params cannot be shown to an approver");
		return NULL;
	}
	page.hidden = redactor_hidden(live->redactor) - hidden;
	page.warnings = json_array();
	page.sections = json_array();
	previewer->show(live, &page);
	warn_of_effects(&page, summary);

	json_t *recent = recent_calls_read(store, summary, &page);

	return json_pack("{so* s{ss so so so so}}", "params", page.params, "preview", "kind",
	                 previewer->kind, "summary", page.summary, "warnings", page.warnings,
	                 "sections", page.sections, "recent", recent);
}

bool
preview_still_true(const struct live_state *live, const json_t *basis, const json_t *revisions,
                   struct error *err)
{
	if (!basis && !live->basis)
		return true;
	if (!json_equal(json_object_get(basis, "state"), json_object_get(live->basis, "state")))
		return error_set(err, "%s after the preview was made%s", live->previewer->changed,
		                 conflict_words(live));
	if (live->previewer == &config_previewer &&
	    !config_secrets_unchanged(live, basis, revisions))
		return error_set(err,
		                 "the config was written after the preview was made, and a "
		                 "secret that this replaces may have changed%s",
		                 conflict_words(live));
	return true;
}

void
preview_guarded_params(const struct live_state *live, struct buf *out)
{
	json_auto_t *params = json_copy(live->params);

	if (live->guard_key && live->guard)
		json_object_set(params, live->guard_key, live->guard);
	if (params)
		json_append(out, params);
}

bool
preview_is_conflict(const struct live_state *live, struct slice error)
{
	struct slice details = scan_get(error, "details");

	/* Any other call may fail in the same words after it has done part of its work. */
	if (!live->guard_key)
		return false;
	for (size_t i = 0; i < COUNT(conflicts); i++)
		if (scan_string_is(scan_get(details, conflicts[i].key), conflicts[i].mark))
			return true;
	return slice_starts(scan_plain(scan_get(error, "message")), CONFIG_CONFLICT);
}
