#include "approvals/approvals.h"
#include "approvals/preview/previewer.h"
#include "audit/redact.h"
#include "base/crypto.h"
#include "base/scan.h"

#define MAX_READS 50
/* A preview has a line for each value, with its whole path. */
#define MAX_VALUES 20000
#define MAX_PATH 1024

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
};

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

bool
survey_is(const struct survey *survey, const char *method)
{
	return slice_is(json_slice(survey->method), method);
}

void
survey_rest_on(struct survey *survey, json_t *state)
{
	autofree char *text = json_dumps(state, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);

	if (!text)
		abort();
	survey->basis = json_pack("{ss}", "state", sha256_hex(slice_of(text)).text);
	json_decref(state);
}

static bool
fits(const json_t *value, size_t path, size_t *count)
{
	const char *key;
	json_t *member;
	size_t at;

	json_object_foreach ((json_t *)value, key, member)
		if (!fits(member, path + 1 + strlen(key), count))
			return false;
	json_array_foreach (value, at, member)
		if (!fits(member, path + 1 + json_string_length(json_object_get(member, "id")),
		          count))
			return false;
	return ++*count <= MAX_VALUES && path <= MAX_PATH;
}

bool
survey_can_show(const json_t *value, struct error *err)
{
	size_t count = 0;

	return fits(value, 0, &count) ||
	       error_as(err, REASON_BAD_REQUEST,
	                "this change needs approval, and with over %d values or a path of over %d "
	                "bytes it is too intricate to review; split it up",
	                MAX_VALUES, MAX_PATH);
}

static bool
take_answer(struct survey *survey, const struct answer *answer, struct error *err)
{
	autobuf struct buf message = { 0 };

	if (answer->status == ANSWER_OK) {
		json_t *payload = json_parse(answer->body, err);

		return json_array_append_new(survey->answers, payload) == 0 ||
		       error_wrap(err, "the current state cannot be read");
	}
	if (answer->status != ANSWER_ERROR)
		return error_as(err, REASON_NO_UPSTREAM, "%.*s", SLICE_ARG(answer->body));
	scan_string(scan_get(answer->body, "message"), &message);
	if (scan_string_is(scan_get(answer->body, "code"), "UNAVAILABLE"))
		return error_as(err, REASON_NO_UPSTREAM, "%s", buf_str(&message));
	buf_add(&survey->refusal, answer->body);
	return error_as(err, REASON_BAD_REQUEST, "the current state cannot be read: %s",
	                buf_str(&message));
}

static void look_further(struct survey *survey);

static void
on_answer(void *ctx, const struct answer *answer)
{
	struct survey *survey = ctx;
	struct error err;

	if (take_answer(survey, answer, &err))
		look_further(survey);
	else
		survey->done(survey, &err);
}

static void
look_further(struct survey *survey)
{
	const struct previewer *previewer = survey->previewer;
	const char *method = NULL;
	json_auto_t *params = previewer->look ? previewer->look(survey, &method) : NULL;
	autobuf struct buf text = { 0 };
	struct error err;

	if (!params) {
		survey->done(survey,
		             !previewer->read || previewer->read(survey, &err) ? NULL : &err);
	} else if (json_array_size(survey->answers) >= MAX_READS) {
		error_set(&err, "the gateway's answer to %s has too many pages", method);
		survey->done(survey, &err);
	} else {
		json_append(&text, params);
		caller_call(survey->caller, (struct outcall){ method, buf_slice(&text), NATIVE_READ,
		                                              on_answer, survey });
	}
}

void
survey_start(struct survey *survey)
{
	survey->previewer =
	    survey->plain ? &call_previewer : previewer_for(json_string_value(survey->method));
	survey->answers = json_array();

	struct error err;

	if (survey_can_show(survey->params, &err))
		look_further(survey);
	else
		survey->done(survey, &err);
}

void
survey_free(struct survey *survey)
{
	json_decref(survey->method);
	json_decref(survey->answers);
	json_decref(survey->before);
	json_decref(survey->after);
	json_decref(survey->basis);
	json_decref(survey->guard);
	buf_free(&survey->refusal);
	*survey = (struct survey){ 0 };
}

bool
preview_check_guard(const struct survey *survey, struct error *err)
{
	const char *given =
	    survey->guard_key ? json_get_str(survey->params, survey->guard_key) : NULL;

	if (!given || (survey->guard && slice_is_nocase(json_slice(survey->guard), given)))
		return true;
	return error_as(err, REASON_APPROVAL_STALE,
	                "%s since it was read, so its %s is out of date; read it again, and retry",
	                survey->previewer->changed, survey->guard_key);
}

json_t *
preview_make(const struct survey *survey, const json_t *summary, struct store *store,
             struct error *err)
{
	const struct previewer *previewer = survey->previewer;
	size_t hidden = redactor_hidden(survey->redactor);
	struct page page = {
		.redactor = survey->redactor,
		.params = page_redact(survey->redactor, survey->params, survey->secrets),
	};

	if (survey->params && !page.params) {
		error_as(err, REASON_BAD_REQUEST, "its params cannot be shown to an approver");
		return NULL;
	}
	page.hidden = redactor_hidden(survey->redactor) - hidden;
	page.warnings = json_array();
	page.sections = json_array();
	previewer->show(survey, &page);
	warn_of_effects(&page, summary);

	json_t *recent = trail_read(store, summary, &page);

	return json_pack("{so* s{ss so so so so}}", "params", page.params, "preview", "kind",
	                 previewer->kind, "summary", page.summary, "warnings", page.warnings,
	                 "sections", page.sections, "recent", recent);
}

bool
preview_still_true(const struct survey *survey, const json_t *basis, const json_t *revisions,
                   struct error *err)
{
	if (!basis && !survey->basis)
		return true;
	if (!json_equal(json_object_get(basis, "state"), json_object_get(survey->basis, "state")))
		return error_set(err, "%s after the preview was made", survey->previewer->changed);
	if (survey->previewer == &config_previewer &&
	    !config_secrets_unchanged(survey, basis, revisions))
		return error_set(err, "the config was written after the preview was made, and a "
		                      "secret that this replaces may have changed");
	return true;
}

void
preview_guarded_params(const struct survey *survey, struct buf *out)
{
	json_auto_t *params = json_copy(survey->params);

	if (survey->guard_key && survey->guard)
		json_object_set(params, survey->guard_key, survey->guard);
	if (params)
		json_append(out, params);
}

bool
preview_is_conflict(const struct survey *survey, struct slice error)
{
	struct slice details = scan_get(error, "details");

	/* Any other call may fail in the same words after it has done part of its work. */
	if (!survey->guard_key)
		return false;

	return scan_string_is(scan_get(details, "type"), "agent_file_conflict") ||
	       scan_string_is(scan_get(details, "type"), "session_file_conflict") ||
	       scan_string_is(scan_get(details, "code"), "CRON_JOB_CHANGED") ||
	       slice_starts(scan_plain(scan_get(error, "message")),
	                    "config changed since last load");
}

static void
show_call(const struct survey *survey, struct page *page)
{
	page_summary(page, "Call %s", json_string_value(survey->method));
	if (page->params && !(json_is_object(page->params) && json_object_size(page->params) == 0))
		page_leaves(page_fields(page, "Parameters"), "", page->params);
	warn_of_text(page, NULL, page->params);
}

const struct previewer call_previewer = { .kind = PREVIEW_CALL, .show = show_call };
