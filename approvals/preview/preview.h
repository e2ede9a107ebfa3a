/*
 * What a call would change. A survey reads the live state that the call depends on: once to make
 * the preview, and again just before the call is sent, to see that the preview is still true.
 */
#pragma once

#include "base/caller.h"
#include "base/json.h"

/* The kind of a call whose params are all that can be shown. */
#define PREVIEW_CALL "call"
#define WARNING_HOST_COMMAND "host_command"

struct redactor;
struct store;
struct survey;

/* err has the reason REASON_NO_UPSTREAM if it is worth trying again. */
typedef void survey_done_fn(struct survey *survey, const struct error *err);

/* Set the first group and zero the rest. End it with survey_free, which done may call. */
struct survey {
	struct caller caller;
	struct redactor *redactor;
	json_t *method;      /* owned */
	json_t *params;      /* borrowed, as is secrets; either may be NULL */
	const char *secrets; /* as in a verdict */
	bool plain;          /* it is no gateway call, whatever its name */
	survey_done_fn *done;

	const struct previewer *previewer;
	json_t *answers;    /* the payloads that were fetched, in order */
	struct buf refusal; /* the gateway's error object, if it gave one */
	json_t *before;     /* what the call changes, in its previewer's form */
	json_t *after;
	json_t *basis;         /* {state, ...}: what the preview rests on; NULL if nothing */
	const char *guard_key; /* the param by which the gateway refuses a stale write; or NULL */
	json_t *guard;         /* its current value; NULL if the gateway cannot express it */
};

/* Calls done once, now or later. */
void survey_start(struct survey *survey);
void survey_free(struct survey *survey);

/* "file", "job", "config" or PREVIEW_CALL. */
const char *preview_kind(const char *method);

/* Whether a job has a command or a script. */
bool job_runs_on_host(const json_t *job);

/* The rest take a survey that has succeeded. */

/* Fails if the client's own guard is out of date already. */
MUST_USE bool preview_check_guard(const struct survey *survey, struct error *err);
/* A new {params, preview}, without secrets. All text in the preview is safe to show. */
MUST_USE json_t *preview_make(const struct survey *survey, const json_t *summary,
                              struct store *store, struct error *err);
MUST_USE bool preview_still_true(const struct survey *survey, const json_t *basis,
                                 const json_t *revisions, struct error *err);
/* Appends the params, with the guard as it is now. */
void preview_guarded_params(const struct survey *survey, struct buf *out);
/* Whether the gateway's error says that the guard refused the call, which then did nothing. */
bool preview_is_conflict(const struct survey *survey, struct slice error);
/*
 * The gateway never shows a config's secrets, so a changed one cannot be seen. revisions, an
 * object, remembers which secrets each of our own writes touched, so that other requests can
 * outlive it.
 */
void preview_note_write(const struct survey *survey, struct slice payload, json_t *revisions);
/* Whether a warning reads the same for different risks, so that accepting one accepts no other. */
bool warning_is_vague(const json_t *warning);
