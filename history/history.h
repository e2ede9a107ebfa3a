/*
 * Every version of the persona, skills, memory, jobs and config, and whether each is still what was
 * approved. It looks at the gateway, and sets what it sees against what gatelatch let through.
 * It all runs on the event loop. docs/reference/control-api.md describes the JSON.
 */
#pragma once

#include "history/env.h"
#include "policies/tools.h"
#include "policies/write.h"

struct history;

MUST_USE struct history *history_open(const struct history_env *env, struct error *err);
/* Starts no more calls. Close it once the gateway and the store owe no callback. */
void history_stop(struct history *history);
void history_close(struct history *history);

/* Call it a few times a second, while the gateway is there. */
void history_tick(struct history *history);
/* One of the gateway's events, or "connect". */
void history_event(struct history *history, struct slice name, struct slice payload);

/* On whose word a change is made. All is borrowed, and NULL where it does not apply. */
struct author {
	const char *token; /* its id */
	const char *run;   /* an agent's turn */
	const char *started_by;
	const char *untrusted; /* the source of such text that the turn has read */
};

/*
 * Call it before a change that needs no approval is sent, so that it is not taken for drift. Gives
 * a ticket for history_answered, or 0 if the call touches nothing that is kept. Takes NULL.
 */
uint64_t history_allowed(struct history *history, const struct request *request,
                         const struct verdict *verdict, const struct author *author);
void history_answered(struct history *history, uint64_t ticket, bool ok);
/* Whether each write to this path of a workspace becomes a version. Takes NULL. */
bool history_keeps_writes(const struct history *history, struct slice path);
/* Whether the call is such a write, and is allowed. */
bool history_keeps_call(const struct history *history, const struct request *request,
                        const struct verdict *verdict);

/* Around each tool call that runs, so that a note's version can name its turn. They take NULL. */
void history_tool_began(struct history *history, const struct tool_call *call, const char *id,
                        const struct author *author);
void history_tool_ended(struct history *history, const char *agent, const char *id);

/* err, if not NULL, says why the gateway could not be read in full. */
typedef void refreshed_fn(void *ctx, const struct error *err);
/* Looks at everything, and calls done once, later, when what it saw is durable. */
void history_refresh(struct history *history, refreshed_fn *done, void *ctx);

/*
 * Each returns a new reference. A resource may be named loosely: "SOUL.md", or a job's name.
 * `which` is a version's number, a time in RFC 3339, "approved" or "current".
 */

/* The latest version of each resource. */
MUST_USE json_t *history_list(const struct history *history, struct error *err);
/* So many of one resource's versions from that one on, without their content. */
MUST_USE json_t *history_versions(const struct history *history, const char *resource, int64_t from,
                                  int64_t limit, struct error *err);
/* One version, with its content and that as text. */
MUST_USE json_t *history_get(const struct history *history, const char *resource, const char *which,
                             struct error *err);
/* {resource, from, to, diff}. Without from, the last change; without to, up to now. */
MUST_USE json_t *history_diff(const struct history *history, const char *resource, const char *from,
                              const char *to, struct error *err);
/* Each resource that differs from its approved state, with the diff. */
MUST_USE json_t *history_drift(const struct history *history, struct error *err);

/* Fails if the resource has changed since a user saw this version. */
MUST_USE bool history_is_at(const struct history *history, const char *resource, int64_t version,
                            struct error *err);

/* Queues the current state as the approved one. */
MUST_USE json_t *history_accept(struct history *history, const char *resource, const char *user,
                                struct error *err);

/*
 * The call that brings a version back: {resource, method, params, diff, notes}. Without `which`,
 * the approved state if there is drift, else the version before, unless that would bring drift
 * back. It is refused if it needs a secret that was not kept, unless partial is set.
 */
MUST_USE json_t *history_plan_restore(const struct history *history, const char *resource,
                                      const char *which, bool partial, struct error *err);

struct rewind {
	const char *agent;
	bool is_default; /* so the jobs that name no agent are its own */
	const char *time;
	bool partial;
};

/* The same for all of an agent's files and jobs, as one METHOD_RESTORE; it also has `resources`. */
MUST_USE json_t *history_plan_rewind(const struct history *history, const struct rewind *rewind,
                                     struct error *err);
/* A plan's params as they are to be sent: with their secrets. */
MUST_USE json_t *history_reveal(const struct history *history, const json_t *plan);
/* The plans that a METHOD_RESTORE stands for. Fails if one of its resources has changed since. */
MUST_USE json_t *history_restore_steps(const struct history *history, struct slice params,
                                       struct error *err);
/* A caller's function for METHOD_RESTORE and METHOD_RESTORE_PREVIEW. */
void history_serve(struct history *history, const struct outcall *call, obstacle_fn *obstacle);
