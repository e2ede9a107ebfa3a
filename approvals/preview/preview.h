/*
 * What a call would change. The live state that it depends on is read once to make the preview,
 * and again just before the call is sent, to see that the preview is still true.
 */
#pragma once

#include "approvals/preview/live_state.h"

/* The kind of a call whose params are all that can be shown. */
#define PREVIEW_CALL "call"
/* What a node asks for to be paired, and the gateway to send one a command of its own. */
#define METHOD_PAIR "node.pair"
#define METHOD_NODE_COMMAND "node.command"
#define WARNING_NEW_URL "new_url"
#define WARNING_HOST_COMMAND "host_command"

struct store;

/* Calls done once, now or later. */
void preview_read_live(struct live_state *live);

/* "file", "job", "config" or PREVIEW_CALL. */
const char *preview_kind(const char *method);

/* Whether a job has a command or a script. */
bool job_runs_on_host(const json_t *job);

/* The rest take a live state that has been read. */

/* Fails if the client's own guard is out of date already. */
MUST_USE bool preview_check_guard(const struct live_state *live, struct error *err);
/* A new {params, preview}, without secrets. All text in the preview is safe to show. */
MUST_USE json_t *preview_make(const struct live_state *live, const json_t *summary,
                              const char *about, struct store *store, struct error *err);
MUST_USE bool preview_still_true(const struct live_state *live, const json_t *basis,
                                 const json_t *revisions, struct error *err);
/* Appends the params, with the guard as it is now. */
void preview_guarded_params(const struct live_state *live, struct buf *out);
/* Whether the gateway's error says that the guard refused the call, which then did nothing. */
bool preview_is_conflict(const struct live_state *live, struct slice error);
/* The members of such an error's details, for a call that is found stale before it is sent. */
void preview_emit_conflict(const struct live_state *live, struct buf *out);
/*
 * The gateway never shows a config's secrets, so a changed one cannot be seen. revisions, an
 * object, remembers which secrets each of our own writes touched, so that other requests can
 * outlive it.
 */
void preview_note_write(const struct live_state *live, struct slice payload, json_t *revisions);
/* Whether a warning reads the same for different risks, so that accepting one accepts no other. */
bool warning_is_vague(const json_t *warning);
